"""Sizes, recorded shares and the shares of levels, from noisy counts."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from privclust.curator.curator import Answer
from privclust.curator.kernels.histograms import PARTS
from privclust.model.figures import Figures
from privclust.publish.statistics.intervals import Interval, Noisy, ratio
from privclust.support.arrays import Floats


class Counts(NamedTuple):
    sizes: Noisy
    balances: Noisy
    """For each segment and numeric column, the units with a value less those without."""

    @classmethod
    def of(cls, answer: Answer, size_weight: int) -> Self:
        values, deviation = answer
        return cls(
            Noisy(values[:, 0] / size_weight, deviation / size_weight),
            Noisy(values[:, 1:], deviation),
        )

    def recorded(self, at: int) -> Noisy:
        sizes, balances = self
        deviation = math.hypot(sizes.deviation, balances.deviation) / 2
        return Noisy((sizes.values + balances.values[:, at]) / 2, deviation)

    def size_figures(self, z: float) -> Figures:
        sizes, margin = self.sizes.values, z * self.sizes.deviation
        interval = Interval(np.rint(sizes), np.floor(sizes - margin), np.ceil(sizes + margin))
        return interval.figures(0, math.inf, statistic="size")

    def recorded_figures(self, at: int, name: str, z: float, sure: float) -> Figures:
        share = ratio(self.recorded(at), self.sizes, z, sure, self.sizes.deviation**2 / 2)
        return share.if_within(0, 1, 1).figures(0, 1, statistic="recorded", column=name)


def share_figures(
    name: str, levels: Sequence[str], answer: Answer, sizes: Noisy, z: float, sure: float
) -> Iterator[Figures]:
    """`answer` has a count for each level, and then one of the units that have none."""
    counts, deviation = answer.values / PARTS, answer.deviation / PARTS
    # The recorded units are the levels' sum, and also the size less the missing. Weigh the two.
    by_sum, by_size = len(levels) * deviation**2, sizes.deviation**2 + deviation**2
    weight = by_size / (by_sum + by_size)
    totals = weight * counts[:, :-1].sum(axis=1) + (1 - weight) * (sizes.values - counts[:, -1])
    recorded = Noisy(totals, math.sqrt(weight * by_sum))
    even = np.array([_onto_simplex(row) for row in counts[:, :-1] / np.maximum(totals, 1)[:, None]])
    for level, count, tidy in zip(levels, counts.T, even.T, strict=False):
        share = ratio(Noisy(count, deviation), recorded, z, sure, weight * deviation**2)
        share = share._replace(estimate=np.clip(tidy, share.low, share.high))
        yield share.if_within(0, 1, 1).figures(0, 1, statistic="share", column=name, level=level)


def _onto_simplex(values: Floats) -> Floats:
    """The nearest shares that are not negative and add up to one.

    Clipping alone would hand every empty level some of the noise, at the large levels' expense.
    """
    falling = np.sort(values)[::-1]
    excess = (falling.cumsum() - 1) / np.arange(1, len(values) + 1)
    return np.asarray(np.maximum(values - excess.max(), 0))
