"""Quartiles, from a few histograms whose bins close in on them."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from privclust.curator.curator import Answer, Question
from privclust.curator.queries.counts import Ranks
from privclust.model.figures import Figures
from privclust.publish.statistics.base import Ask, Measured, Measuring, Stage, Statistic
from privclust.publish.statistics.columns import Numbers
from privclust.publish.statistics.intervals import Interval
from privclust.support.arrays import Floats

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
        found = yield from self._search(context.numbers.only(which), rounds, budget / rounds)
        return Measured(list(self._figures(which, found)))

    def _search(
        self, numbers: Numbers, rounds: int, budget: float
    ) -> Generator[Ask, list[Answer], Interval]:
        """Arrays of (segments, columns, quartiles).

        An edge is below a quartile if the count under it is significantly short of that quantile.
        The interval runs from the last such edge to the first that is above, over all rounds.
        """
        rule, z, grid = self.context.rule, self.context.z + EXTRA_Z, numbers.edges(FIRST_EDGES)
        # An estimated lower bound is tested too, as many values may lie right at it, at 0.
        doubted = (numbers.possible[0] < numbers.lower)[:, None]
        first = np.where(doubted, numbers.edges(FIRST_EDGES - 1)[:, :-1], grid[:, 1:-1])
        edges, whole = np.tile(first, (rule.segments, 1, 1)), numbers.whole[:, None]
        shape = (*edges.shape[:2], len(QUANTILES))
        tried, scores = np.empty((*shape, 0)), np.empty((*shape, 0))
        for number in range(1, rounds + 1):
            edges = np.where(whole, np.ceil(edges) - 0.5, edges)
            query = Ranks(labeller=rule, positions=numbers.positions, edges=edges)
            (answer,) = yield Ask(
                [Question(query, budget, f"Quartiles, round {number}")], Stage.LAST
            )
            tried = np.concatenate([tried, np.repeat(edges[:, :, None], len(QUANTILES), 2)], axis=3)
            scores = np.concatenate([scores, _z_scores(*answer)], axis=3)
            low = np.where(scores < -z, tried, -np.inf).max(axis=3)
            high = np.where(scores > z, tried, np.inf).min(axis=3)
            low, high = np.minimum(low, high), np.maximum(low, high)
            start, end = np.maximum(low, grid[:, :1]), np.minimum(high, grid[:, -1:])
            inner = np.linspace(start, end, NEW_EDGES + 2, axis=3)[..., 1:-1]
            inner[..., 0] = np.where(doubted & np.isinf(low), start, inner[..., 0])
            edges = np.sort(inner.reshape(*shape[:2], -1))
        # The mean of the edges within the interval, weighted by their likelihood.
        fits = np.exp(-(scores**2) / 2) * (tried > start[..., None]) * (tried < end[..., None])
        likelier = tried - whole[..., None] * np.sign(scores) / 2  # of two whole numbers
        total = (fits * likelier).sum(axis=3) + MIDPOINT_WEIGHT * (start + end) / 2
        estimate = total / (fits.sum(axis=3) + MIDPOINT_WEIGHT)
        found = Interval(np.clip(np.sort(estimate), start, end), low, high)
        return Interval(*np.where(whole, _whole_numbers(found), found))

    def _figures(self, which: list[int], found: Interval) -> Iterator[Figures]:
        numbers = self.context.numbers
        for column, at in enumerate(which):
            lower, upper = numbers.possible[:, at]
            for quartile, kind in enumerate(QUANTILES):
                own = Interval(*(part[:, column, quartile] for part in found))
                blank = self.context.unmeasurable(at) | (np.isinf(own.low) & np.isinf(own.high))
                yield own.blank(blank).figures(
                    lower, upper, statistic=kind, column=numbers.names[at]
                )


def _whole_numbers(found: Interval) -> Interval:
    """Those within an interval whose sides lie midway between whole numbers."""
    low, high = np.sort([found.low + 0.5, found.high - 0.5], axis=0)
    return Interval(np.clip(np.rint(found.estimate), low, high), low, high)


def _z_scores(counts: Floats, deviation: float) -> Floats:
    """By how many deviations the count under each edge passes each quantile."""
    bins, quantiles = counts.shape[2], np.array([*QUANTILES.values()])[:, None]
    under, before = counts.cumsum(axis=2)[:, :, None, :-1], np.arange(1, bins)
    spread = deviation * np.sqrt((1 - quantiles) ** 2 * before + quantiles**2 * (bins - before))
    return np.asarray((under - quantiles * counts.sum(axis=2)[:, :, None, None]) / spread)
