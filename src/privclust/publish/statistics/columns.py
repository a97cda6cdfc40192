"""The numeric columns to describe, and how far their values are followed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from privclust.clustering.scaling import bent, unbent
from privclust.model.space import Bounds
from privclust.schema.columns import Columns
from privclust.support.arrays import Floats, Mask

_HUGE = 1e150  # squares stay finite
CONSTANT = 500
"""Bounds that are this many times their distance apart are taken for those of a constant."""


@dataclass(frozen=True)
class Numbers:
    names: list[str]
    positions: tuple[int, ...]
    lower: Floats
    upper: Floats
    declared: Mask
    spans: Floats
    """The unit in which each column is measured. It is 0 where nothing is known of its scale."""
    knees: Floats
    """Where each log scale turns linear, as in symlog; 0 for a linear scale."""

    @classmethod
    def of(cls, columns: Columns, bounds: Mapping[str, Bounds]) -> Self:
        places = {name: at for at, name in enumerate(columns) if name in bounds}
        each = [bounds[name] for name in places]
        lower, upper = np.clip([[b.lower for b in each], [b.upper for b in each]], -_HUGE, _HUGE)
        declared = np.array([b.source == "declared" for b in each], bool)
        # A column that looks constant may hide a few other values, as far off as zero.
        constant = ~declared & (upper - lower < abs(upper) / CONSTANT)
        spans = np.where(constant, abs(upper), upper - lower)
        knees = np.array([b.knee or 0 for b in each], np.float64)
        return cls(list(places), tuple(places.values()), lower, upper, declared, spans, knees)

    def only(self, which: list[int]) -> Self:
        return type(self)(
            [self.names[at] for at in which],
            tuple(self.positions[at] for at in which),
            self.lower[which],
            self.upper[which],
            self.declared[which],
            self.spans[which],
            self.knees[which],
        )

    def limits(self, room: float) -> Floats:
        """Where values are clipped: at declared bounds, and `room` spans past estimated ones."""
        past = np.where(self.declared, 0, room * self.spans)
        return np.array([self.lower - past, self.upper + past])

    def edges(self, count: int) -> Floats:
        """For each column, so many values from bound to bound, evenly on its scale."""
        ends = bent(np.array([self.lower, self.upper]), self.knees)
        return unbent(np.linspace(ends[0], ends[1], count), self.knees).T

    def possible(self, at: int) -> tuple[float, float]:
        """What a figure of this column can be. Estimated bounds rule nothing out, not even at 0."""
        if self.declared[at]:
            return self.lower[at], self.upper[at]
        return -math.inf, math.inf
