"""Every question that the rows can be asked: an exact tally, beside how far one unit can move it.

A query holds public or already noisy values only. Its sensitivity holds whatever those values are.
"""

import math
from abc import ABC, abstractmethod
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from privclust.arrays import Floats, Ints
from privclust.clustering.labeller import Labeller, Matrix, Vector
from privclust.clustering.space import Category, Space
from privclust.clustering.tiles import Tiles
from privclust.curator import histograms
from privclust.curator.offsets import ONE, cut_offsets
from privclust.privacy.allowance import Sensitivity


class Block(NamedTuple):
    """Some units, in the forms that a query reads."""

    values: Floats
    points: Tiles


class Query(BaseModel, ABC):
    model_config = ConfigDict(frozen=True, extra="forbid")
    reads_values: ClassVar[bool] = True

    @property
    def scaled_to(self) -> Space | None:
        """The space of the points that it reads, if it reads any."""
        return getattr(self, "space", None)

    @property
    @abstractmethod
    def sensitivity(self) -> Sensitivity: ...

    @abstractmethod
    def tally(self, block: Block) -> Ints:
        """The sum over the block's units of what each adds, which depends on that unit alone."""


class Count(Query):
    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(1)

    def tally(self, block: Block) -> Ints:
        return np.array([len(block.values)])


class _OfColumns(Query):
    """A histogram for each column. A unit adds one to at most one bin of each."""

    positions: tuple[NonNegativeInt, ...]

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(len(self.positions))

    def _columns(self, block: Block) -> Floats:
        whole = self.positions == tuple(range(block.values.shape[1]))
        return block.values if whole else block.values[:, self.positions]


class Magnitudes(_OfColumns):
    """In bins of signed powers of two."""

    def tally(self, block: Block) -> Ints:
        return histograms.by_magnitude(self._columns(block))


class Histogram(_OfColumns):
    """In equal bins. Values beyond the range count in the end bins."""

    lower: Vector
    upper: Vector
    bins: PositiveInt

    def tally(self, block: Block) -> Ints:
        return histograms.in_equal_bins(self._columns(block), self.lower, self.upper, self.bins)

    @model_validator(mode="after")
    def _one_range_each(self) -> Self:
        if not len(self.lower) == len(self.upper) == len(self.positions):
            raise ValueError("each column needs one range")
        return self


class Grid(Query):
    """A unit adds one to its bin in a grid over the coordinates that vary, unless it lacks one."""

    reads_values = False
    space: Space
    side: Annotated[int, Field(ge=1, le=1024)]

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(1)

    def tally(self, block: Block) -> Ints:
        return histograms.in_grid(block.points, np.flatnonzero(self.space.extent), self.side)


class Offsets(Query):
    """For each centre, the sums of its nearest units' offsets, of their slack, and of their weight.

    An offset is the step from the centre to the unit, in reaches, cut to length ONE: in L1 if
    `pure`, otherwise in L2. The slack is what the offset leaves of that length, so it measures the
    spread without adding to the sensitivity.
    """

    reads_values = False
    space: Space
    centres: Matrix
    reaches: Vector
    pure: bool
    count_weight: Annotated[int, Field(ge=0, le=ONE)]

    @staticmethod
    def bound(width: int, pure: bool, count_weight: int) -> Sensitivity:
        length = ONE if pure else math.ceil(ONE * math.sqrt(width + 1))
        return Sensitivity(l1=length + count_weight, l2_squared=ONE**2 + count_weight**2)

    @property
    def sensitivity(self) -> Sensitivity:
        return self.bound(self.centres.shape[1], self.pure, self.count_weight)

    def tally(self, block: Block) -> Ints:
        sums = cut_offsets(block.points, self.centres, self.reaches, self.pure)
        sums[:, -1] *= self.count_weight
        return sums

    @model_validator(mode="after")
    def _one_reach_each(self) -> Self:
        if self.centres.shape != (len(self.reaches), len(self.space.extent)):
            raise ValueError("each centre needs a reach, and a place in the space")
        return self


class Levels(Query):
    """In its own segment, a unit adds one to the size and to at most one level of each category."""

    labeller: Labeller
    categories: tuple[Category, ...]

    @property
    def scaled_to(self) -> Space:
        return self.labeller.space

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(1 + len(self.categories))

    def tally(self, block: Block) -> Ints:
        labels, segments = self.labeller.of_points(block.points), self.labeller.segments
        counts: list[Ints] = [np.bincount(labels + 1, minlength=segments + 1)[1:, None]]
        for category in self.categories:
            codes = block.values[:, category.position]
            counts.append(histograms.by_segment(labels, segments, codes, category.levels))
        return np.hstack(counts)
