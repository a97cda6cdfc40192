"""Outcomes standardised to everyone's shares of a few strata, so that contrasts can be adjusted."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from privclust.curator.curator import Answer, Question
from privclust.curator.queries.counts import Places
from privclust.curator.queries.strata import ONE, Curves, CurveSums
from privclust.model.contrasts import outcomes_of
from privclust.model.figures import SAMPLING_Z, Adjusted, Figures
from privclust.model.survival import Endings
from privclust.publish.statistics.base import Ask, Measured, Measuring, Statistic
from privclust.publish.statistics.intervals import Interval
from privclust.publish.statistics.sampling import ROOM, binomial, largest_deviation
from privclust.publish.statistics.survival import times_of
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats, Mask
from privclust.support.follow_up import packed
from privclust.support.names import listed
from privclust.support.numbers import format_value

PURPOSE, STRATA = "Adjusted outcomes", "Adjusted outcomes, strata"
WEIGHT, STRATA_WEIGHT = 1.3, 0.03
"""The first is times the root of the outcomes' number: narrow contrasts, against other figures."""
MOST_LEVELS = 8
"""Of an outcome, and that are told apart in a column that is adjusted for."""
SIGNAL_A_STRATUM, MOST_STRATA = 9, 60
"""The smallest segment's size over the noise: less confounding left, against more noise."""
LEAST_SHARE = 0.1
"""Of a stratum that is standardised to, over an even share. Smaller ones are left out."""
PRESENT = 3  # in deviations, for a segment to be in a stratum
MOST_TRIMMED = 0.35
"""Of everyone, in strata that are left out as some segment lacks them: more segments adjusted,
against a standard that is like the whole table."""
LEAST_GROUPS = 5
"""Of a single number, which removes nine tenths of its confounding."""
_FINE_EDGES = 65


class _Outcome(NamedTuple):
    """Its first curve is a denominator, and each other over that is a figure, less `middle`."""

    name: str
    statistic: str
    levels: tuple[str | None, ...]
    curves: Curves
    middle: float = 0
    scale: float = 1


class Adjusting(Statistic):
    def weights(self) -> dict[str, float]:
        count = len(self._names) if self.context.schema.contrasts else 0
        has_numbers = count and set(self._adjust) & set(self.context.numbers.names)
        return {PURPOSE: WEIGHT * math.sqrt(count), STRATA: STRATA_WEIGHT * bool(has_numbers)}

    @property
    def _adjust(self) -> tuple[str, ...]:
        contrasts = self.context.schema.contrasts
        return tuple(dict.fromkeys(contrasts.adjust)) if contrasts else ()

    @property
    def _names(self) -> list[str]:
        kinds, numbers = by_kind(self.context.columns), self.context.numbers
        few = [name for name, c in kinds.categories.items() if len(c.categories) <= MOST_LEVELS]
        usable = {*np.compress(numbers.spans > 0, numbers.names), *few, *kinds.times}
        return [name for name in outcomes_of(self.context.schema) if name in usable]

    def measure(self, budgets: dict[str, float]) -> Measuring:
        context, numbers = self.context, self.context.numbers
        which = [numbers.names.index(name) for name in self._adjust if name in numbers.names]
        fine, questions = numbers.only(which).edges(_FINE_EDGES)[:, 1:-1], []
        if which:
            query = Places(
                positions=numbers.only(which).positions, cuts=tuple(map(tuple, fine.tolist()))
            )
            questions.append(Question(query, budgets[STRATA], STRATA))
        histograms = yield Ask(questions)
        outcomes = list(map(self._outcome, self._names))
        noise = context.noise(budgets[PURPOSE] / (2 * len(outcomes)))
        cuts = self._cuts(
            fine, histograms, float(np.quantile(context.counts.sizes.values, 0.25)) / noise
        )
        sums = CurveSums(
            labeller=context.rule,
            positions=tuple(map(list(context.columns).index, cuts)),
            cuts=tuple(cuts.values()),
            curves=tuple(each.curves for each in outcomes),
            survey=context.survey,
        )
        ((values, deviation),) = yield Ask([Question(sums, budgets[PURPOSE], PURPOSE)])
        parts = np.split(
            values / ONE, np.cumsum([len(each.levels) + 1 for each in outcomes]), axis=2
        )
        figures = [
            each
            for outcome, own in zip(outcomes, parts, strict=False)
            for each in self._standardised(outcome, own, deviation / ONE)
        ]
        strata = {name: self._described(name, own) for name, own in cuts.items()}
        context.details["adjusted"] = Adjusted(strata=strata, figures=figures)
        return Measured([], list(self._notes(figures)))

    def _cuts(
        self, fine: Floats, histograms: list[Answer], signal: float
    ) -> dict[str, tuple[float, ...]]:
        """A category's levels, and for a number equal groups, as many as the noise allows."""
        categories = by_kind(self.context.columns).categories
        cuts = {
            name: tuple(map(float, range(1, min(len(categories[name].categories), MOST_LEVELS))))
            for name in self._adjust
            if name in categories
        }
        numbers = [name for name in self._adjust if name not in categories]
        strata = min(signal / SIGNAL_A_STRATUM, MOST_STRATA) / math.prod(
            len(c) + 1 for c in cuts.values()
        )
        for at, name in enumerate(numbers):
            groups = max(
                round(max(strata, 1) ** (1 / len(numbers))),
                LEAST_GROUPS if len(numbers) == 1 else 3,
            )
            counts = histograms[0].values.reshape(len(numbers), -1)[at, :-1]
            below = np.maximum.accumulate(counts.cumsum())[:-1] / max(counts.sum(), 1)
            nearest = abs(below[:, None] - np.arange(1, groups) / groups).argmin(axis=0)
            cuts[name] = tuple(np.unique(fine[at, nearest]).tolist())
        return cuts

    def _described(self, name: str, cuts: tuple[float, ...]) -> str:
        if column := by_kind(self.context.columns).categories.get(name):
            whole = len(column.categories) <= MOST_LEVELS
            return "by level" if whole else f"by its first {MOST_LEVELS - 1} levels, and the rest"
        span = self.context.numbers.spans[self.context.numbers.names.index(name)]
        return f"cut at {', '.join(format_value(cut, span) for cut in cuts)}"

    def _outcome(self, name: str) -> _Outcome:
        context, kinds = self.context, by_kind(self.context.columns)
        curves = partial(Curves, position=list(context.columns).index(name))
        if name in kinds.categories:
            levels = kinds.categories[name].categories
            knots = np.add.outer(np.arange(len(levels)), [0, 1 - 1e-9]).ravel()
            scores = np.c_[np.ones(len(levels)), np.eye(len(levels))].repeat(2, axis=0)
            return _Outcome(name, "share", levels, curves(knots=knots, scores=scores))
        if name in kinds.numbers:
            knots = context.numbers.limits(ROOM)[:, context.numbers.names.index(name)]
            own = curves(knots=knots, scores=np.array([[1, -1], [1, 1]]))
            return _Outcome(name, "mean", (None,), own, knots.mean(), float(np.ptp(knots)) / 2)
        # Events over those expected at everyone's hazard, as the log-rank test has them.
        pooled = Endings(*np.sum(Endings.of(context.details["life_tables"][name]), axis=1))
        expected = np.append(
            0, (pooled.events[:-1].clip(1) / pooled.exposure.clip(1)).clip(0, 1).cumsum()
        )
        times, expected = (
            times_of((kinds.times[name].bounds or (0, 1))[1], len(expected) - 1),
            expected / expected[-1],
        )
        events = packed(times[::-1], True)
        knots = np.hstack([np.nextafter(events[0], -np.inf), events, times])
        scores = np.c_[
            np.hstack([1, expected[::-1], expected]),
            np.repeat([0, 1, 0], [1, len(times), len(times)]),
        ]
        return _Outcome(name, "survival", (None,), curves(knots=knots, scores=scores))

    def _standardised(self, outcome: _Outcome, sums: Floats, deviation: float) -> Iterator[Figures]:
        context, totals = self.context, sums[..., 0].sum(axis=0)
        real = totals > PRESENT * deviation * math.sqrt(len(sums))
        kept = real & (totals >= LEAST_SHARE * totals[real].sum() / max(real.sum(), 1))
        kept[kept] = _in_common(sums[:, kept, 0] > PRESENT * deviation, totals[kept])
        shares, bottoms = totals[kept] / totals[kept].sum(), sums[:, kept, 0]
        present = (bottoms > PRESENT * deviation).all(axis=1) & kept.any()
        bottoms = bottoms.clip(PRESENT * deviation)
        for level, tops in zip(outcome.levels, np.moveaxis(sums[:, kept, 1:], 2, 0), strict=True):
            rates = tops / bottoms
            estimate = np.where(present, outcome.middle + outcome.scale * rates @ shares, np.nan)
            # Each stratum's own rate is too noisy to set its error by.
            usual = (tops.sum(axis=1) / bottoms.sum(axis=1).clip(1e-9))[:, None]
            noise = np.linalg.norm(shares * deviation * np.hypot(1, usual) / bottoms, axis=1)
            margin = context.z * outcome.scale * noise
            own = Interval(estimate, estimate - margin, estimate + margin)
            sizes = 1 / ((shares**2 / bottoms).sum(axis=1) * context.counts.inflation).clip(1e-18)
            yield self._sampled(outcome, level, own, sizes)

    def _sampled(
        self, outcome: _Outcome, level: str | None, own: Interval, sizes: Floats
    ) -> Figures:
        context, names = (
            self.context,
            {"statistic": outcome.statistic, "column": outcome.name, "level": level},
        )
        number = by_kind(context.columns).numbers.get(outcome.name)
        if outcome.statistic == "share" or (number and number.is_flag):
            return binomial(own, sizes).as_population(own.share_figures(**names), 0, 1)
        if number:
            lower, upper = context.numbers.possible[:, context.numbers.names.index(outcome.name)]
            deviations = np.fmin(
                largest_deviation(context, outcome.name, own),
                context.counts.deviations[outcome.name],
            )
            below = above = SAMPLING_Z * deviations / np.sqrt(sizes)
        else:  # a count of events, by the score interval
            lower, upper, shift = 0, math.inf, SAMPLING_Z**2 / (2 * sizes)
            error = np.sqrt(2 * shift * own.estimate.clip(0) + shift**2)
            below, above = error - shift, error + shift
        return own.widened(below, above).as_population(
            own.figures(lower, upper, **names), lower, upper
        )

    def _notes(self, figures: list[Figures]) -> Iterator[str]:
        if None in (estimate for each in figures for estimate in each.estimates):
            yield (
                f"Where an adjusted contrast is blank, the segment or the reference cannot be "
                f"adjusted for {listed(self._adjust)}: it has too few in some stratum, as when it "
                "was clustered on that column."
            )
        if skipped := [
            name for name in outcomes_of(self.context.schema) if name not in self._names
        ]:
            yield (
                f"No contrast of {listed(skipped)} is adjusted. That takes a number with bounds, a "
                f"time to an event, or a category of up to {MOST_LEVELS} levels."
            )


def _in_common(present: Mask, totals: Floats) -> Mask:
    """The strata to standardise to: those that as many segments as may be are all present in."""
    common = np.ones(len(totals), bool)
    for own in sorted(present, key=lambda own: -totals[own].sum()):
        if totals[common & own].sum() >= (1 - MOST_TRIMMED) * totals.sum():
            common &= own
    return common
