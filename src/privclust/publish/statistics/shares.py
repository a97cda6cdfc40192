"""The share of each segment that has each level of a category, and that has any."""

import math
from collections.abc import Iterator

import numpy as np

from privclust.curator.curator import Question
from privclust.curator.kernels.histograms import PARTS
from privclust.curator.queries.counts import Levels
from privclust.model.figures import LEVELS_PURPOSE, Figures
from privclust.model.space import categories_of
from privclust.publish.statistics.base import Ask, Measured, Measuring, Statistic
from privclust.publish.statistics.intervals import Noisy, ratio
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats

WEIGHT = 0.2
"""Times the root of the number of categories: narrow shares, against narrow means."""


class Shares(Statistic):
    def weights(self) -> dict[str, float]:
        return {LEVELS_PURPOSE: WEIGHT * math.sqrt(len(categories_of(self.context.columns)))}

    def measure(self, budgets: dict[str, float]) -> Measuring:
        context, columns = self.context, self.context.columns
        categories = tuple(categories_of(columns))
        query = Levels(labeller=context.rule, categories=categories, survey=context.survey)
        (answer,) = yield Ask([Question(query, budgets[LEVELS_PURPOSE], LEVELS_PURPOSE)])
        figures: list[Figures] = []
        counts, deviation = answer.values / PARTS, answer.deviation / PARTS
        for name, column in by_kind(columns).categories.items():
            own, counts = np.hsplit(counts, [len(column.categories) + 1])
            tallies = Noisy(own, deviation)
            figures += map(
                Figures.beside,
                self._figures(name, column.categories, tallies, context.counts.sizes),
                self._figures(name, column.categories, tallies.pooled, context.everyone.sizes),
            )
        return Measured(figures)

    def _figures(
        self, name: str, levels: tuple[str, ...], tallies: Noisy, sizes: Noisy
    ) -> Iterator[Figures]:
        """`tallies` are of each level, and then of the units that have none."""
        context, deviation = self.context, tallies.deviation
        counts, missing = tallies.values[:, :-1], tallies.values[:, -1]
        # The denominator is the levels' sum, and also the size less the missing: weight the two
        # by their inverse variances.
        by_sum, by_size = len(levels) * deviation**2, sizes.deviation**2 + deviation**2
        weight = by_size / (by_sum + by_size)
        totals = weight * counts.sum(axis=1) + (1 - weight) * (sizes.values - missing)
        recorded, covariance = Noisy(totals, math.sqrt(weight * by_sum)), weight * deviation**2
        shares = np.array([_onto_simplex(row) for row in counts / np.maximum(totals, 1)[:, None]])
        for level, count, projected in zip(levels, counts.T, shares.T, strict=True):
            top = Noisy(count, deviation)
            share = ratio(top, recorded, context.z, context.threshold, covariance)
            share = share._replace(estimate=np.clip(projected, share.low, share.high))
            yield share.share_figures(statistic="share", column=name, level=level)

        # The size is also the sum of all these counts, and is weighted in the same way.
        by_all = by_sum + deviation**2
        own = by_all / (by_all + sizes.deviation**2)
        everyone = own * sizes.values + (1 - own) * (counts.sum(axis=1) + missing)
        whole = Noisy(everyone, math.sqrt(own) * sizes.deviation)
        covariance = (1 - own) * by_sum
        share = ratio(recorded, whole, context.z, context.threshold, covariance)
        yield share.share_figures(statistic="recorded", column=name)


def _onto_simplex(values: Floats) -> Floats:
    """The nearest shares that are not negative and add up to one.

    Clipping alone would hand every empty level some of the noise, at the large levels' expense.
    """
    falling = np.sort(values)[::-1]
    excess = (falling.cumsum() - 1) / np.arange(1, len(values) + 1)
    return np.asarray(np.maximum(values - excess.max(), 0))
