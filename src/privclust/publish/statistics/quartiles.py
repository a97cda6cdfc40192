"""Quartiles, from a few histograms whose bins close in on them."""

import math
from collections.abc import Generator, Iterator
from typing import NamedTuple, Self

import numpy as np

from privclust.curator.curator import Answer, Question
from privclust.curator.queries.counts import Ranks
from privclust.model.figures import Figures
from privclust.publish.statistics.base import Ask, Counts, Measured, Measuring, Stage, Statistic
from privclust.publish.statistics.columns import Numbers
from privclust.publish.statistics.intervals import Interval, Noisy
from privclust.support.arrays import Floats, Mask

QUANTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}
WEIGHT = 0.8
"""Times the root of the number of columns: narrow quartiles, against narrow means."""
FIRST_EDGES, NEW_EDGES = 13, 4
"""From bound to bound, and then in each round for each quartile: fine bins, against noisy sums."""
SIGNAL_PER_ROUND, MOST_ROUNDS = 4, 5
"""The factor in a segment's size over the noise that earns a round: fine bins, against noise."""
EXTRA_Z = 0.15
"""Added to the critical value, as many edges are tested: coverage, against width."""
MIDPOINT_WEIGHT = 0.01
"""Of the interval's middle in the estimate, beside 1 for an edge that fits perfectly."""


class Quartiles(Statistic):
    def weights(self) -> dict[str, float]:
        return {"Quartiles": WEIGHT * math.sqrt(len(self.context.described_by("median")))}

    def measure(self, budgets: dict[str, float]) -> Measuring:
        yield Ask([], Stage.LAST)  # the sizes decide the number of rounds
        context, budget = self.context, self.context.budget_left
        which = [context.numbers.names.index(name) for name in context.described_by("median")]
        signal = float(np.median(context.counts.sizes.values)) / context.noise(budget / len(which))
        rounds = int(np.clip(math.log(max(signal, 1), SIGNAL_PER_ROUND), 1, MOST_ROUNDS))
        numbers = context.numbers.only(which)
        own, overall = yield from self._search(numbers, rounds, budget / rounds)
        figures = (
            self._figures(which, own, context.counts),
            self._figures(which, overall, context.everyone),
        )
        return Measured(list(map(Figures.beside, *figures)))

    def _search(
        self, numbers: Numbers, rounds: int, budget: float
    ) -> Generator[Ask, list[Answer], tuple["_Tests", "_Tests"]]:
        """For the segments; and for everyone, by the first round, whose edges they share."""
        context, grid = self.context, numbers.edges(FIRST_EDGES)
        # An estimated lower bound is tested too, as many values may lie right at it, at 0.
        doubted = (numbers.possible[0] < numbers.lower)[:, None]
        first = np.where(doubted, numbers.edges(FIRST_EDGES - 1)[:, :-1], grid[:, 1:-1])
        edges, whole = np.tile(first, (context.rule.segments, 1, 1)), numbers.whole[:, None]
        done: list[_Tests] = []
        for number in range(1, rounds + 1):
            edges = np.where(whole, np.ceil(edges) - 0.5, edges)
            query = Ranks(
                labeller=context.rule,
                positions=numbers.positions,
                edges=edges,
                survey=context.survey,
            )
            (answer,) = yield Ask(
                [Question(query, budget, f"Quartiles, round {number}")], Stage.LAST
            )
            if not done:
                overall = _Tests.of(edges[:1], Noisy(*answer).pooled, context.everyone.inflation)
            done.append(_Tests.of(edges, Noisy(*answer), context.counts.inflation))
            tests = _Tests(*(np.concatenate(each, axis=3) for each in zip(*done, strict=True)))
            low, high = _sides(tests.edges, tests.scores, context.z + EXTRA_Z)
            start, end = np.maximum(low, grid[:, :1]), np.minimum(high, grid[:, -1:])
            inner = np.linspace(start, end, NEW_EDGES + 2, axis=3)[..., 1:-1]
            inner[..., 0] = np.where(doubted & np.isinf(low), start, inner[..., 0])
            edges = np.sort(inner.reshape(*edges.shape[:2], -1))
        return tests, overall

    def _intervals(self, numbers: Numbers, tests: "_Tests") -> tuple[Interval, Interval]:
        """About the table, and about the population."""
        (tried, scores, sampled), z = tests, self.context.z + EXTRA_Z
        (low, high), whole = _sides(tried, scores, z), numbers.whole[:, None]
        start, end = (
            np.maximum(low, numbers.lower[:, None]),
            np.minimum(high, numbers.upper[:, None]),
        )
        # The mean of the edges within the interval, weighted by their likelihood.
        fits = np.exp(-(scores**2) / 2) * (tried > start[..., None]) * (tried < end[..., None])
        likelier = tried - whole[..., None] * np.sign(scores) / 2  # of two whole numbers
        # With none, it lies between the sides, nearer to the one that it is less sure to be past.
        below = np.where(tried == low[..., None], -scores, np.inf).min(axis=3).clip(z, 1e9)
        above = np.where(tried == high[..., None], scores, np.inf).min(axis=3).clip(z, 1e9)
        part = np.where(np.isinf(low) | np.isinf(high), 0.5, below / (below + above))
        total = (fits * likelier).sum(axis=3) + MIDPOINT_WEIGHT * (start + part * (end - start))
        estimate = np.clip(np.sort(total / (fits.sum(axis=3) + MIDPOINT_WEIGHT)), start, end)
        own, wide = (Interval(estimate, *_sides(tried, each, z)) for each in (scores, sampled))
        return _rounded(own, whole), _rounded(wide, whole)

    def _figures(self, which: list[int], tests: "_Tests", counts: Counts) -> Iterator[Figures]:
        numbers = self.context.numbers
        found = self._intervals(numbers.only(which), tests)
        for column, at in enumerate(which):
            lower, upper = numbers.possible[:, at]
            for quartile, kind in enumerate(QUANTILES):
                own, wide = (
                    Interval(*(part[:, column, quartile] for part in each)) for each in found
                )
                blank = self.context.unmeasurable(at, counts) | (
                    np.isinf(own.low) & np.isinf(own.high)
                )
                figures = own.blank(blank).figures(
                    lower, upper, statistic=kind, column=numbers.names[at]
                )
                yield wide.as_population(figures, lower, upper)


class _Tests(NamedTuple):
    """Arrays of (segments, columns, quartiles, edges)."""

    edges: Floats
    scores: Floats
    """By how many deviations of the noise the count under each edge passes each quantile."""
    sampled: Floats
    """The same, in deviations of the noise and the sampling together."""

    @classmethod
    def of(cls, edges: Floats, histograms: Noisy, inflation: Floats) -> Self:
        counts, deviation = histograms
        bins, quantiles = counts.shape[2], np.array([*QUANTILES.values()])[:, None]
        under, before = counts.cumsum(axis=2)[:, :, None, :-1], np.arange(1, bins)
        totals = counts.sum(axis=2)[:, :, None, None]
        noise = deviation**2 * ((1 - quantiles) ** 2 * before + quantiles**2 * (bins - before))
        sampling = quantiles * (1 - quantiles) * totals.clip(0) * inflation[:, None, None, None]
        gaps, tried = under - quantiles * totals, np.repeat(edges[:, :, None], len(QUANTILES), 2)
        return cls(tried, gaps / np.sqrt(noise), gaps / np.sqrt(noise + sampling))


def _sides(edges: Floats, scores: Floats, z: float) -> tuple[Floats, Floats]:
    """From the last edge that is significantly below each quartile, to the first that is above."""
    low = np.where(scores < -z, edges, -np.inf).max(axis=3)
    high = np.where(scores > z, edges, np.inf).min(axis=3)
    return np.minimum(low, high), np.maximum(low, high)


def _rounded(found: Interval, whole: Mask) -> Interval:
    """For whole numbers, those within an interval whose sides lie midway between two."""
    low, high = np.sort([found.low + 0.5, found.high - 0.5], axis=0)
    return Interval(
        *np.where(whole, [np.clip(np.rint(found.estimate), low, high), low, high], found)
    )
