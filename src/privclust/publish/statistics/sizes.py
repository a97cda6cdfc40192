"""Each segment's size, and the share of it that has a value in each numeric column."""

import math

import numpy as np

from privclust.curator.curator import Question
from privclust.curator.queries.counts import Recorded
from privclust.model.figures import APART, SIZES_PURPOSE, Figures, Headcount, Reason
from privclust.publish.statistics.base import Ask, Counts, Measured, Measuring, Statistic
from privclust.publish.statistics.intervals import Interval, Noisy, ratio

WEIGHT = 0.25
"""Good denominators for every figure, against good numerators."""


class Sizes(Statistic):
    def weights(self) -> dict[str, float]:
        return {SIZES_PURPOSE: WEIGHT}

    def measure(self, budgets: dict[str, float]) -> Measuring:
        context, positions = self.context, self.context.numbers.positions
        # The size is scaled up to take about half of the query's L2 sensitivity.
        factor = max(1, round(math.sqrt(len(positions))))
        query = Recorded(labeller=context.rule, positions=positions, size=factor, apart=True)
        ((values, deviation),) = yield Ask([Question(query, budgets[SIZES_PURPOSE], SIZES_PURPOSE)])
        inside, outside = np.split(values, [context.rule.segments])
        sizes, apart = (
            Noisy(each[:, 0] / factor, deviation / factor) for each in (inside, outside)
        )
        context.counts = Counts(sizes, Noisy(inside[:, 1:], deviation))
        context.apart = self._apart(apart)
        return Measured([self._sizes(sizes), *map(self._recorded, range(len(positions)))])

    def _apart(self, counts: Noisy) -> dict[Reason, Headcount]:
        """Nobody is far from all segments, unless they have a reach."""
        figures = self._sizes(counts)
        return {
            reason: Headcount.model_validate(figures[at]._asdict())
            for at, reason in enumerate(APART)
            if reason != "far" or self.context.release.reach
        }

    def _sizes(self, counts: Noisy) -> Figures:
        sizes, deviation = counts
        margin = self.context.z * deviation
        interval = Interval(np.rint(sizes), np.floor(sizes - margin), np.ceil(sizes + margin))
        return interval.figures(0, math.inf, statistic="size")

    def _recorded(self, at: int) -> Figures:
        context, counts = self.context, self.context.counts
        covariance = counts.sizes.deviation**2 / 2
        share = ratio(counts.recorded(at), counts.sizes, context.z, context.threshold, covariance)
        return share.share_figures(statistic="recorded", column=context.numbers.names[at])
