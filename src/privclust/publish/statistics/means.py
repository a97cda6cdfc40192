"""Each segment's means, from noisy sums of clipped residuals."""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from privclust.curator.curator import Answer, Question
from privclust.curator.kernels.histograms import PARTS
from privclust.curator.queries.counts import Beyond
from privclust.curator.queries.sums import Lengths, Residuals, Tails
from privclust.model.figures import Figures
from privclust.publish.statistics.base import Ask, Counts, Measured, Measuring, Stage, Statistic
from privclust.publish.statistics.clipping import MOST_ROOM, ROOM, Clipping
from privclust.publish.statistics.intervals import Interval
from privclust.support.arrays import Floats, Mask

# The purposes of its draws, as releases store them.
CLUSTERED, OUTCOMES = "Means", "Means of outcomes"
RADIUS, OUTLIERS = "Means, their reach", "Values beyond the bounds"

OUTCOMES_WEIGHT = 0.5
"""Times the root of their number: narrow means of outcomes, against those of the other columns."""
RADIUS_WEIGHT = 0.2
"""A well chosen clipping radius, against the sums that it is for."""
OUTLIERS_WEIGHT = 0.04
"""Noticing a few values beyond the limits, against narrow means. It is tripled where an outcome's
bounds are estimated, as its few far values may be much of its mean."""
OUTLIERS_CAUTION = 0.3
"""Deviations added to the threshold for those: few false alarms, against few missed outliers."""
SKEWED, HINT = 0.1, 1.3
"""Where the mean lies within this part of an estimated span, so many deviations will do."""
MOST_UNSEEN = 0.05 / 3
"""The noise on the residuals' histogram, as a share of all units, above which no radius is chosen
from it: narrow means, against safe ones."""
UNSEEN, UNSEEN_BY_COLUMN = 2, 3
"""In deviations, the units that an interval allows to be clipped unseen. More can hide where each
column's tail is sought apart."""
MOST_CLIPPED = 0.03
"""The most units that an interval allows to be clipped unseen: coverage, against width."""
UNCLIPPED_ROOM = 0.5
"""In spans past estimated bounds, where no radius is chosen: less bias, against less noise."""
LONG_TAIL = 3
"""The radius, over the bulk's, from which each column gets its own: noise, against the cost."""
SURELY_NEGATIVE = 1.5
"""How many times its margin a mean lies below 0 to show that there are negative values."""
BEYOND_SHARE, FEW_VALUES = 0.03, 6
"""About this share of the budget counts the values beyond estimated bounds. Of fewer values than so
many deviations of that count, half could lie there unseen."""


class Means(Statistic):
    def weights(self) -> dict[str, float]:
        clustered, outcomes = self._split_columns()
        is_guessed = not all(self.context.numbers.declared[at] for at in outcomes)
        return {
            OUTLIERS: OUTLIERS_WEIGHT * bool(clustered or outcomes) * (1 + 2 * is_guessed),
            OUTCOMES: OUTCOMES_WEIGHT * math.sqrt(len(outcomes)),
            RADIUS: RADIUS_WEIGHT * bool(clustered),
            CLUSTERED: float(bool(clustered)),
        }

    def measure(self, budgets: dict[str, float]) -> Measuring:
        context, numbers = self.context, self.context.numbers
        (clustered, outcomes), limits = self._split_columns(), numbers.limits(0)
        clippings: dict[str, Clipping] = {}
        if clustered:
            first = Clipping.at_centres(context, numbers.only(clustered))
            clippings[CLUSTERED], spare = yield from self._choose_radii(first, budgets)
            budgets = budgets | {CLUSTERED: budgets[CLUSTERED] + spare}
            limits[:, clustered] = clippings[CLUSTERED].limits
        if outcomes:
            noise = context.noise(budgets[OUTCOMES]) / max(context.rough_sizes.min(), 1)
            clippings[OUTCOMES] = Clipping.at_limits(context, numbers.only(outcomes), noise)
            limits[:, outcomes] = clippings[OUTCOMES].limits

        queries = {
            OUTLIERS: Beyond(positions=numbers.positions, limits=limits, pure=context.pure),
            **{
                purpose: Residuals(**each.query_fields, survey=context.survey)
                for purpose, each in clippings.items()
            },
        }
        beyond, *sums = yield Ask([Question(q, budgets[why], why) for why, q in queries.items()])
        outliers, figures = self._significant(beyond), []
        notes, is_open = list(self._notes(outliers)), outliers > 0
        for clipping, answer in zip(clippings.values(), sums, strict=True):
            for name in clipping.numbers.names:
                at = numbers.names.index(name)
                recorded = context.counts.recorded(at)
                overall = clipping.overall_mean(answer, name, recorded)
                if not is_open[1, at] and self._may_have_far_values(at, overall, beyond):
                    is_open[1, at] = True
                    notes.append(
                        f"A few values of {name!r} may lie far above its estimated bounds, so its "
                        "means are open on that side. Declare its bounds."
                    )
                own = self._shown(
                    at, clipping.means(answer, name, recorded), context.counts, is_open
                )
                figures.append(own.beside(self._shown(at, overall, context.everyone, is_open)))
        return Measured(figures, notes)

    def _split_columns(self) -> tuple[list[int], list[int]]:
        """The numeric columns that were clustered on, and the others."""
        names, clustered = self.context.numbers.names, self.context.release.clustered
        return (
            [at for at, name in enumerate(names) if name in clustered],
            [at for at, name in enumerate(names) if name not in clustered],
        )

    def _choose_radii(
        self, clipping: Clipping, budgets: dict[str, float]
    ) -> Generator[Ask, list[Answer], tuple[Clipping, float]]:
        """The shortest radii that clip little, and the budget that was saved or overrun."""
        context, sizes, budget = self.context, self.context.rough_sizes, budgets[RADIUS]
        free = clipping.free_radii(context.noise(budgets[CLUSTERED]))
        room = float(np.clip(free.min(), ROOM, MOST_ROOM))
        clipping = replace(clipping, limits=clipping.numbers.limits(room))
        noise, counts = context.noise(budget) / max(sizes.sum(), 1), 0
        if (free >= clipping.covering_radii(ROOM)).all():
            radii = free[:, None]
        elif noise > MOST_UNSEEN:
            clipping = clipping.covering(UNCLIPPED_ROOM)
            radii = clipping.radii[:, None]
        else:
            radii, counts = yield from self._measure_radii(clipping, free, budget)
            radii = np.minimum(radii, clipping.covering_radii(ROOM)[:, None])
            radii = np.maximum(radii, free[:, None])
        clipping = clipping.with_radii(
            np.minimum(radii, clipping.covering_radii(MOST_ROOM)[:, None])
        )
        unseen = noise * (UNSEEN_BY_COLUMN if counts > 1 else UNSEEN)
        return replace(clipping, unseen=min(unseen, MOST_CLIPPED)), budget * (1 - counts)

    def _measure_radii(
        self, clipping: Clipping, free: Floats, budget: float
    ) -> Generator[Ask, list[Answer], tuple[Floats, int]]:
        """Each segment's radii, and how many times the budget was spent to find them."""
        query = Lengths(**clipping.query_fields)
        (norms,) = yield Ask([Question(query, budget, RADIUS)], Stage.PILOT)
        radii, bulk = clipping.radii_from(norms), clipping.around_bulk(norms)
        if (radii / bulk.radii).min() < LONG_TAIL or (radii <= free).all():
            return radii[:, None], 1
        # A long tail, or a fluke that looks like one, would add to every mean's noise. So count
        # it again, by the columns that it lies in.
        question = Question(Tails(**bulk.query_fields), budget, f"{RADIUS} again")
        (tails,) = yield Ask([question], Stage.PILOT)
        return clipping.radii_by_column(norms, tails), 2

    def _significant(self, beyond: Answer) -> Floats:
        """For each side and column, the fewest units past the limits, or 0 if not significant."""
        values, deviation = beyond
        fewest = np.floor((values - self.context.z * deviation) / PARTS)
        significant = values > (self.context.threshold + OUTLIERS_CAUTION) * deviation
        return np.where(significant, np.maximum(fewest, 0), 0)

    def _may_have_far_values(self, at: int, overall: Interval, beyond: Answer) -> bool:
        """Where most values are small, too few far ones to be sure of would still move a mean."""
        numbers = self.context.numbers
        is_skewed = overall.estimate[0] - numbers.lower[at] < SKEWED * numbers.spans[at]
        is_hinted = beyond.values[1, at] > HINT * beyond.deviation
        return bool(is_skewed and is_hinted and not numbers.declared[at])

    def _shown(self, at: int, mean: Interval, counts: Counts, is_open: Mask) -> Figures:
        context, numbers, name = self.context, self.context.numbers, self.context.numbers.names[at]
        mean = mean.blank_if_wide(-np.inf, np.inf, numbers.spans[at] or np.inf)
        mean, (lower, upper) = mean.blank(context.unmeasurable(at, counts)), numbers.possible[:, at]
        if numbers.declared[at]:
            return mean.figures(lower, upper, statistic="mean", column=name)

        below, above = is_open[:, at]
        negative = mean.estimate + SURELY_NEGATIVE * (mean.high - mean.estimate) < 0
        shown = mean if numbers.lower[at] < 0 or below or negative.any() else mean.cut(0, np.inf)
        # Where a segment has few values, most could lie past a bound and have gone unseen.
        few = counts.recorded(at).values < FEW_VALUES * context.noise(BEYOND_SHARE)
        shown = shown.opened(
            below | (few & (mean.low < numbers.lower[at])),
            above | (few & (mean.high > numbers.upper[at])),
        )
        figures = shown.figures(lower, upper, statistic="mean", column=name)
        return figures.model_copy(update={"margins": mean.margins})

    def _notes(self, outliers: Floats) -> Iterator[str]:
        numbers, counts = self.context.numbers, outliers.sum(axis=0)
        for name, declared, count in zip(numbers.names, numbers.declared, counts, strict=True):
            if count and declared:
                yield (
                    f"At least {count:,.0f} values of {name!r} lie beyond its declared bounds, "
                    "and were clipped to them."
                )
            elif count:
                yield (
                    f"At least {count:,.0f} values of {name!r} lie far beyond its estimated "
                    "bounds, so its means are open on that side. Declare its bounds, or list "
                    "such values as missing if they are codes."
                )
