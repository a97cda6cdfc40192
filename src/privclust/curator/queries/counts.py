"""The queries to which a unit adds fixed amounts, in bins that its values choose."""

from functools import partial
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from privclust.clustering.sample import hashes
from privclust.curator.kernels import histograms
from privclust.curator.kernels.histograms import PARTS
from privclust.curator.queries.base import Block, OfColumns, OfPoints, Query, Weighed, segments_of
from privclust.model.rules import AnyRule
from privclust.model.space import Category, check_categories
from privclust.privacy.allowance import Sensitivity
from privclust.schema.columns import Columns
from privclust.support.arrays import Ints
from privclust.support.matrices import Matrix, Tensor


class Count(Query):
    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(1)

    @property
    def shape(self) -> tuple[int, ...]:
        return (1,)

    def check(self, columns: Columns) -> None:
        """It reads no column by its place."""

    def tally(self, block: Block) -> Ints:
        return np.array([len(block.values)])


class Dropped(Query):
    """A kept row adds its person's dropped rows, up to the cap, and what that leaves of the cap.

    Its block has one column, of those numbers, which depend on that person's rows alone.
    """

    cap: Annotated[int, Field(ge=1, le=10**7)]

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity(self.cap, self.cap**2)

    @property
    def shape(self) -> tuple[int, ...]:
        return (2,)

    def check(self, columns: Columns) -> None:
        """It reads no column by its place."""

    def tally(self, block: Block) -> Ints:
        dropped = np.nan_to_num(block.values[:, 0]).clip(0, self.cap).astype(np.int64)
        return np.array([dropped.sum(), (self.cap - dropped).sum()])


class Hashes(Query):
    """The units in 64 bins by a hash of their values. Uneven bins show that many are equal."""

    key: Annotated[int, Field(ge=0, lt=2**64)]

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(1)

    @property
    def shape(self) -> tuple[int, ...]:
        return (64,)

    def check(self, columns: Columns) -> None:
        """It reads no column by its place."""

    def tally(self, block: Block) -> Ints:
        return np.bincount(hashes(block.values, np.uint64(self.key)) >> 26, minlength=64)


class Magnitudes(OfColumns):
    """In bins of signed powers of two. With `limits`, of how far values lie beyond them."""

    limits: Matrix | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.positions), 2 * histograms.OCTAVES + 1

    def tally(self, block: Block) -> Ints:
        return histograms.by_magnitude(self._columns(block), self.limits)


class Wholes(OfColumns):
    """For each column, the whole numbers and the fractions."""

    zeros: bool
    """Whether to count those. Most of an amount may be zero, and the rest fractions."""

    @property
    def shape(self) -> tuple[int, ...]:
        return 2, len(self.positions)

    def tally(self, block: Block) -> Ints:
        return histograms.wholes(self._columns(block), self.zeros)


class Histogram(OfColumns):
    """In equal bins. Values beyond the range count in the end bins."""

    limits: Matrix
    bins: PositiveInt

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.positions), self.bins

    def tally(self, block: Block) -> Ints:
        lower, upper = self.limits
        return histograms.in_equal_bins(self._columns(block), lower, upper, self.bins)


class Beyond(OfColumns):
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


class Grid(OfPoints):
    """A unit adds one to its bin in a grid over the coordinates that vary, unless it lacks one."""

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


class Recorded(OfColumns):
    """In its segment, a unit adds `size` to the size, and to each column 1, or -1 with no value."""

    labeller: AnyRule | None = None
    size: Annotated[int, Field(ge=1, le=1000)]
    apart: bool = Field(default=False, exclude_if=lambda apart: not apart)
    """Adds two segments for the label -1: the units with no clustered value, and then the rest."""
    survey: Weighed = None

    @property
    def sensitivity(self) -> Sensitivity:
        each = Sensitivity.of_length(self.size) + Sensitivity.of_counts(len(self.positions))
        return self._weighed(each)

    @property
    def shape(self) -> tuple[int, ...]:
        return segments_of(self.labeller) + 2 * self.apart, 1 + len(self.positions)

    def tally(self, block: Block) -> Ints:
        labels, segments = block.segments(self.labeller)
        if self.apart and self.labeller:
            labels = np.where(labels < 0, segments + 1, labels)
            labels[self.labeller.blank_units(block.values)] = segments
        counts = histograms.recorded(
            self._columns(block), labels, self._weights(block), self.shape[0]
        )
        counts[:, 0] *= self.size
        return counts


class Levels(Query):
    """In its segment, a unit adds PARTS to each category: over its levels, or to one for none."""

    labeller: AnyRule | None = None
    categories: Annotated[tuple[Category, ...], Field(min_length=1)]
    survey: Weighed = None

    @property
    def sensitivity(self) -> Sensitivity:
        count = len(self.categories)
        return self._weighed(Sensitivity(count * PARTS, count * PARTS**2))

    @property
    def shape(self) -> tuple[int, ...]:
        return segments_of(self.labeller), sum(category.levels + 1 for category in self.categories)

    def check(self, columns: Columns) -> None:
        check_categories(self.categories, columns)

    def tally(self, block: Block) -> Ints:
        count = partial(histograms.by_level, *block.segments(self.labeller), self._weights(block))
        return np.hstack([count(block.values[:, c.position], c.levels) for c in self.categories])


class Ranks(OfColumns):
    """A histogram of each column in each segment, between edges of its own."""

    labeller: AnyRule
    edges: Tensor
    survey: Weighed = None

    @property
    def sensitivity(self) -> Sensitivity:
        return self._weighed(super().sensitivity)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.edges.shape[:2], self.edges.shape[2] + 1)

    def tally(self, block: Block) -> Ints:
        return histograms.between(
            self._columns(block), block.labels, self._weights(block), self.edges
        )

    @model_validator(mode="after")
    def _edges_for_each(self) -> Self:
        if self.edges.shape[:2] != (self.labeller.segments, len(self.positions)):
            raise ValueError("each segment and column needs its edges")
        return self


class OfPlaces(OfColumns):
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


class Places(OfPlaces):
    """A histogram of each column in each segment, side by side."""

    labeller: AnyRule | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return segments_of(self.labeller), sum(self.sizes)

    def tally(self, block: Block) -> Ints:
        (labels, segments), each = block.segments(self.labeller), self._places(block)
        columns = zip(each, self.sizes, strict=True)
        return np.hstack([histograms.crossed(labels, own, (segments, n)) for own, n in columns])


class Pairs(OfPlaces):
    """A table of each pair of columns, end to end. A unit adds one to one bin of each."""

    pairs: Annotated[tuple[tuple[NonNegativeInt, NonNegativeInt], ...], Field(min_length=1)]

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(len(self.pairs))

    @property
    def shape(self) -> tuple[int, ...]:
        sizes = self.sizes
        return (sum(sizes[a] * sizes[b] for a, b in self.pairs),)

    def check(self, columns: Columns) -> None:
        super().check(columns)
        if max(map(max, self.pairs)) >= len(self.positions):
            raise ValueError("it pairs a column that it does not name")

    def tally(self, block: Block) -> Ints:
        each, sizes = self._places(block), self.sizes
        tables = (histograms.crossed(each[a], each[b], (sizes[a], sizes[b])) for a, b in self.pairs)
        return np.concatenate([table.ravel() for table in tables])
