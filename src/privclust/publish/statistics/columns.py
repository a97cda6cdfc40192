"""The numeric columns to describe, and how far their values are followed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from privclust.clustering.scaling import bent, unbent
from privclust.model.space import Bounds
from privclust.schema.columns import Columns, by_kind
from privclust.support.arrays import Floats, Mask

_HUGE = 1e150  # squares stay finite
CONSTANT = 500
"""Bounds that are this many times their distance apart are taken for those of a constant."""
_BY_DEFINITION = {"any": (0, 1), "count": (0, math.inf), "distinct": (0, math.inf)}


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
    whole: Mask
    possible: Floats
    """The least and the most that each can be, by its declared bounds and by its definition."""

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
        own = [column for name, column in by_kind(columns).numbers.items() if name in places]
        whole = np.array([column.is_whole for column in own], bool)
        ends = [_BY_DEFINITION.get(column.aggregate, (-math.inf, math.inf)) for column in own]
        defined = np.reshape(ends, (-1, 2)).T
        possible = np.where(declared, np.clip(defined, lower, upper), defined)
        names, positions = list(places), tuple(places.values())
        return cls(names, positions, lower, upper, declared, spans, knees, whole, possible)

    def only(self, which: list[int]) -> Self:
        return type(self)(
            [self.names[at] for at in which],
            tuple(self.positions[at] for at in which),
            self.lower[which],
            self.upper[which],
            self.declared[which],
            self.spans[which],
            self.knees[which],
            self.whole[which],
            self.possible[:, which],
        )

    def limits(self, room: float) -> Floats:
        """Where values are clipped: at declared bounds, and `room` spans past estimated ones."""
        past = room * self.spans
        return np.asarray(np.clip([self.lower - past, self.upper + past], *self.possible))

    def edges(self, count: int) -> Floats:
        """For each column, so many values from bound to bound, evenly on its scale."""
        ends = bent(np.array([self.lower, self.upper]), self.knees)
        return unbent(np.linspace(ends[0], ends[1], count), self.knees).T
