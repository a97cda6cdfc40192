"""Every question that the rows can be asked: an exact tally, beside how far one unit can move it.

A query holds public or already noisy values only. Its sensitivity holds whatever those values are.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from privclust.clustering.sample import hashes
from privclust.clustering.tiles import Tiles
from privclust.curator.queries import histograms, moments, residuals
from privclust.curator.queries.histograms import PARTS
from privclust.curator.queries.offsets import ONE, cut_offsets
from privclust.model.rules import Labeller, Matrix, Tensor, Vector
from privclust.model.space import Category, Space
from privclust.privacy.allowance import Sensitivity
from privclust.support.arrays import Floats, Ints


class Block(NamedTuple):
    """Some units, in the forms that a query reads."""

    values: Floats
    points: Tiles
    """In the query's `space`, if it has one."""
    labels: Ints
    """By the query's `labeller`, if it has one."""

    def segments(self, labeller: Labeller | None) -> tuple[Ints, int]:
        """The labels, and how many segments there are. With no labeller, the table is one."""
        if labeller is None:
            return np.zeros(len(self.values), np.int32), 1
        return self.labels, labeller.segments


class Query(BaseModel, ABC):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @property
    @abstractmethod
    def sensitivity(self) -> Sensitivity: ...

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """Of the tally, which can so be refused before any memory is taken for it."""

    @abstractmethod
    def tally(self, block: Block) -> Ints:
        """The sum over the block's units of what each adds, which depends on that unit alone."""


class Count(Query):
    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(1)

    @property
    def shape(self) -> tuple[int, ...]:
        return (1,)

    def tally(self, block: Block) -> Ints:
        return np.array([len(block.values)])


class Hashes(Query):
    """The units in 64 bins by a hash of their values. Uneven bins show that many are equal."""

    key: Annotated[int, Field(ge=0, lt=2**64)]

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(1)

    @property
    def shape(self) -> tuple[int, ...]:
        return (64,)

    def tally(self, block: Block) -> Ints:
        return np.bincount(hashes(block.values, np.uint64(self.key)) >> 26, minlength=64)


class _OfColumns(Query):
    positions: tuple[NonNegativeInt, ...]

    @property
    def sensitivity(self) -> Sensitivity:
        """Of a histogram for each column, where a unit adds one to at most one bin of each."""
        return Sensitivity.of_counts(len(self.positions))

    def _columns(self, block: Block) -> Floats:
        whole = self.positions == tuple(range(block.values.shape[1]))
        return block.values if whole else block.values.take(self.positions, axis=1)

    @model_validator(mode="after")
    def _limits_for_each(self) -> Self:
        limits = getattr(self, "limits", None)
        if limits is not None and limits.shape != (2, len(self.positions)):
            raise ValueError("each column needs a lower and an upper limit")
        return self


class Magnitudes(_OfColumns):
    """In bins of signed powers of two. With `limits`, of how far values lie beyond them."""

    limits: Matrix | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.positions), 2 * histograms.OCTAVES + 1

    def tally(self, block: Block) -> Ints:
        return histograms.by_magnitude(self._columns(block), self.limits)


class Histogram(_OfColumns):
    """In equal bins. Values beyond the range count in the end bins."""

    limits: Matrix
    bins: PositiveInt

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.positions), self.bins

    def tally(self, block: Block) -> Ints:
        lower, upper = self.limits
        return histograms.in_equal_bins(self._columns(block), lower, upper, self.bins)


class Beyond(_OfColumns):
    """The units below and above each column's limits. A unit is divided among those it is past."""

    limits: Matrix
    pure: bool

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_length(PARTS, len(self.positions), self.pure)

    @property
    def shape(self) -> tuple[int, ...]:
        return 2, len(self.positions)

    def tally(self, block: Block) -> Ints:
        return histograms.beyond(self._columns(block), self.limits, self.pure)


class Grid(Query):
    """A unit adds one to its bin in a grid over the coordinates that vary, unless it lacks one."""

    space: Space
    side: Annotated[int, Field(ge=1, le=1024)]

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(1)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.side,) * int(np.count_nonzero(self.space.extent))

    def tally(self, block: Block) -> Ints:
        return histograms.in_grid(block.points, self.space.extent, self.side)

    @model_validator(mode="after")
    def _of_all_coordinates(self) -> Self:
        if self.space.projection:
            raise ValueError("a grid takes no projection")
        return self


class Moments(Query):
    """A unit adds the products of its direction from the centre, which has length LENGTH."""

    space: Space
    centre: Vector

    @staticmethod
    def bound(width: int) -> Sensitivity:
        square = moments.LENGTH**2
        spread = moments.DIAGONAL * square + moments.OFF_DIAGONAL * (width - 1) * square // 2
        return Sensitivity(spread, (moments.DIAGONAL * square) ** 2)

    @property
    def sensitivity(self) -> Sensitivity:
        return self.bound(len(self.centre))

    @property
    def shape(self) -> tuple[int, ...]:
        return (math.comb(len(self.centre) + 1, 2),)

    def tally(self, block: Block) -> Ints:
        rows = block.points.values.transpose(0, 2, 1).reshape(-1, len(self.centre))
        return moments.products(rows[: block.points.rows], self.centre)

    @model_validator(mode="after")
    def _in_the_space(self) -> Self:
        if len(self.centre) != self.space.coordinates:
            raise ValueError("the centre needs a place in the space")
        return self


class Offsets(Query):
    """For each centre, the sums of its nearest units' offsets, of their slack, and of their weight.

    An offset is the step from the centre to the unit, in reaches, cut to length ONE: in L1 if
    `pure`, otherwise in L2. The slack is what the offset leaves of that length, so it measures the
    spread without adding to the sensitivity.
    """

    space: Space
    centres: Matrix
    reaches: Vector
    pure: bool
    count_weight: Annotated[int, Field(ge=0, le=ONE)]

    @staticmethod
    def bound(width: int, pure: bool, count_weight: int) -> Sensitivity:
        return Sensitivity.of_length(ONE, width + 1, pure) + Sensitivity.of_length(count_weight)

    @property
    def sensitivity(self) -> Sensitivity:
        return self.bound(self.centres.shape[1], self.pure, self.count_weight)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.centres), self.centres.shape[1] + 2

    def tally(self, block: Block) -> Ints:
        sums = cut_offsets(block.points, self.centres, self.reaches, self.pure)
        sums[:, -1] *= self.count_weight
        return sums

    @model_validator(mode="after")
    def _one_reach_each(self) -> Self:
        if self.centres.shape != (len(self.reaches), self.space.coordinates):
            raise ValueError("each centre needs a reach, and a place in the space")
        return self


class Recorded(_OfColumns):
    """In its segment, a unit adds `size` to the size, and to each column 1, or -1 with no value."""

    labeller: Labeller | None = None
    size: Annotated[int, Field(ge=1, le=1000)]

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_length(self.size) + Sensitivity.of_counts(len(self.positions))

    @property
    def shape(self) -> tuple[int, ...]:
        return _segments(self.labeller), 1 + len(self.positions)

    def tally(self, block: Block) -> Ints:
        counts = histograms.recorded(self._columns(block), *block.segments(self.labeller))
        counts[:, 0] *= self.size
        return counts


class Levels(Query):
    """In its segment, a unit adds PARTS to each category: over its levels, or to one for none."""

    labeller: Labeller | None = None
    categories: Annotated[tuple[Category, ...], Field(min_length=1)]

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity(len(self.categories) * PARTS, len(self.categories) * PARTS**2)

    @property
    def shape(self) -> tuple[int, ...]:
        return _segments(self.labeller), sum(category.levels + 1 for category in self.categories)

    def tally(self, block: Block) -> Ints:
        count = partial(histograms.by_level, *block.segments(self.labeller))
        return np.hstack([count(block.values[:, c.position], c.levels) for c in self.categories])


class Ranks(_OfColumns):
    """A histogram of each column in each segment, between edges of its own."""

    labeller: Labeller
    edges: Tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.edges.shape[:2], self.edges.shape[2] + 1)

    def tally(self, block: Block) -> Ints:
        return histograms.between(self._columns(block), block.labels, self.edges)

    @model_validator(mode="after")
    def _edges_for_each(self) -> Self:
        if self.edges.shape[:2] != (self.labeller.segments, len(self.positions)):
            raise ValueError("each segment and column needs its edges")
        return self


class _OfPlaces(_OfColumns):
    """A value's place is how many of its column's cuts it has reached. A last is for none."""

    cuts: tuple[tuple[float, ...], ...]

    @property
    def sizes(self) -> list[int]:
        return [len(own) + 2 for own in self.cuts]

    def _places(self, block: Block) -> Ints:
        return histograms.places(self._columns(block), self.cuts)

    @model_validator(mode="after")
    def _cuts_for_each(self) -> Self:
        if not 0 < len(self.cuts) == len(self.positions):
            raise ValueError("each column needs its cuts")
        return self


class Places(_OfPlaces):
    """A histogram of each column in each segment, side by side."""

    labeller: Labeller | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return _segments(self.labeller), sum(self.sizes)

    def tally(self, block: Block) -> Ints:
        (labels, segments), each = block.segments(self.labeller), self._places(block)
        columns = zip(each, self.sizes, strict=True)
        return np.hstack([histograms.crossed(labels, own, (segments, n)) for own, n in columns])


class Pairs(_OfPlaces):
    """A table of each pair of columns, end to end. A unit adds one to one cell of each."""

    pairs: Annotated[tuple[tuple[NonNegativeInt, NonNegativeInt], ...], Field(min_length=1)]

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(len(self.pairs))

    @property
    def shape(self) -> tuple[int, ...]:
        sizes = self.sizes
        return (sum(sizes[a] * sizes[b] for a, b in self.pairs),)

    def tally(self, block: Block) -> Ints:
        each, sizes = self._places(block), self.sizes
        tables = (histograms.crossed(each[a], each[b], (sizes[a], sizes[b])) for a, b in self.pairs)
        return np.concatenate([table.ravel() for table in tables])


class Scores(_OfPlaces):
    """As Moments, of the scores that a unit's places have in its segment."""

    labeller: Labeller
    scores: Matrix
    """Laid out as the tally of Places is."""

    @property
    def sensitivity(self) -> Sensitivity:
        return Moments.bound(len(self.positions))

    @property
    def shape(self) -> tuple[int, ...]:
        return (math.comb(len(self.positions) + 1, 2),)

    def tally(self, block: Block) -> Ints:
        starts, inside = np.cumsum([0, *self.sizes[:-1]]), block.labels >= 0
        places = self._places(block).T + starts + block.labels[:, None] * sum(self.sizes)
        return moments.products(self.scores.take(places[inside]), np.zeros(len(starts)))

    @model_validator(mode="after")
    def _score_for_each(self) -> Self:
        if self.scores.shape != (self.labeller.segments, sum(self.sizes)):
            raise ValueError("each segment and place needs a score")
        return self


class _OfResiduals(_OfColumns):
    """A unit's residual is the step from its segment's centre to its clipped values, in `units`."""

    labeller: Labeller
    limits: Matrix
    centres: Matrix
    units: Matrix
    pure: bool

    @abstractmethod
    def _kernel(self) -> Callable[..., Ints]: ...

    def tally(self, block: Block) -> Ints:
        stretch = 1 / np.where(self.units > 1e-300, self.units, np.inf)
        columns = self._columns(block)
        return self._kernel()(columns, block.labels, self.limits, self.centres, stretch, self.pure)

    @model_validator(mode="after")
    def _centre_for_each(self) -> Self:
        if {self.centres.shape, self.units.shape} != {
            (self.labeller.segments, len(self.positions))
        }:
            raise ValueError("each segment and column needs a centre and a unit")
        return self


class Lengths(_OfResiduals):
    """One histogram of the residuals' lengths: in L1 if `pure`, otherwise in L2."""

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(1)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(residuals.LENGTHS) + 1,)

    def _kernel(self) -> Callable[..., Ints]:
        return residuals.lengths


class Residuals(_OfResiduals):
    """Each segment's sum of residuals, each cut to length REACH."""

    @property
    def sensitivity(self) -> Sensitivity:
        width = len(self.positions)
        return Sensitivity.of_length(residuals.REACH + width, width, self.pure)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.centres.shape

    def _kernel(self) -> Callable[..., Ints]:
        return residuals.sums


def _segments(labeller: Labeller | None) -> int:
    return labeller.segments if labeller else 1
