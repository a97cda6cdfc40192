"""The space that clustering works in: scaled numbers, then a corner for each weighted category."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from privclust.clustering.projection import Projection
from privclust.clustering.sample import Sample
from privclust.clustering.scaling import Scaler, bent
from privclust.clustering.tiles import Tiles
from privclust.schema.columns import CategoryColumn, Column, Columns
from privclust.support.arrays import Floats


class Bounds(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    lower: float
    upper: float
    source: Literal["declared", "estimated", "unknown", "observed"]
    """A column with unknown bounds took no part, and its centre values mean nothing.

    Observed bounds were read off the table, so only a confidential release has them.
    """
    set_aside: bool = False
    """Whether the column took no part, as it is mostly missing."""
    knee: float | None = Field(default=None, gt=0)
    """If the column is on a log scale, the size below which that scale turns linear."""
    weight: float = Field(default=1, ge=0.01, le=100)
    focus: tuple[float, float] | None = None
    """The part of loose bounds that the values fill, and that the segments were found in."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if sorted(ends := [self.lower, *(self.focus or ()), self.upper]) != ends:
            raise ValueError("the bounds are reversed")
        if self.knee and not math.isfinite(max(-self.lower, self.upper) / self.knee):
            raise ValueError("the knee is too small for the bounds")
        return self

    @property
    def axis(self) -> "Axis":
        lower, upper = self.focus or (self.lower, self.upper)
        return Axis(lower, lower if self.set_aside else upper, self.knee or 0, self.weight)


class Axis(NamedTuple):
    lower: float
    upper: float
    knee: float = 0
    weight: float = 1


def slopes(bounds: Sequence[Bounds], values: Floats) -> Floats:
    """How much of each column's own unit a step of 1 in the space is, at these values."""
    lower, upper, knees, weights = np.reshape([each.axis for each in bounds], (-1, 4)).T
    spans = (bent(upper, knees) - bent(lower, knees)) / weights
    return np.asarray(spans * np.where(knees, np.hypot(values, knees), 1))


class Category(NamedTuple):
    name: str
    position: int
    levels: int
    weight: float
    only: tuple[int, ...] = ()

    @property
    def placed(self) -> Sequence[int]:
        """The levels that have a coordinate. The others lie at the origin."""
        return self.only or range(self.levels)

    @property
    def extent(self) -> float:
        """The coordinate of a row's own level. Two levels then lie `weight` apart."""
        return self.weight / math.sqrt(2)


def without_outcomes(columns: Columns) -> dict[str, Column]:
    return {name: column for name, column in columns.items() if column.role == "cluster"}


def categories_of(columns: Columns) -> list[Category]:
    """Without a weight, a category is only described, unless there is no number to cluster on."""
    usual = 0.0 if numeric_names(columns) else 1.0
    weights = {
        n: usual if c.weight is None else c.weight for n, c in without_outcomes(columns).items()
    }
    return [
        Category(name, at, len(column.categories), weights.get(name, 0.0), column.placed)
        for at, (name, column) in enumerate(columns.items())
        if isinstance(column, CategoryColumn)
    ]


def numeric_names(columns: Columns) -> list[str]:
    """Of the columns to cluster on."""
    return [name for name, column in without_outcomes(columns).items() if not column.categories]


def width_of(columns: Columns) -> int:
    levels = sum(len(c.placed) for c in categories_of(columns) if c.weight)
    return len(numeric_names(columns)) + levels


@dataclass(frozen=True)
class Space:
    numeric: tuple[int, ...]
    """Where the numeric columns stand in a block."""
    axes: tuple[Axis, ...]
    weighted: tuple[Category, ...]
    sample: Sample | None = None
    """If only some of the units are to be placed in it."""
    projection: Projection | None = None
    """If `tiles` are to hold only these directions of it."""

    def __post_init__(self) -> None:
        if self.projection and len(self.projection.origin) != len(self.extent):
            raise ValueError("the projection is of another space")

    @classmethod
    def of(cls, columns: Columns, bounds: Sequence[Bounds]) -> Self:
        numeric = set(numeric_names(columns))
        return cls(
            tuple(at for at, name in enumerate(columns) if name in numeric),
            tuple(each.axis for each in bounds),
            tuple(category for category in categories_of(columns) if category.weight),
        )

    @cached_property
    def numbers(self) -> Scaler:
        return Scaler(*np.array(self.axes, np.float64).reshape(-1, 4).T.copy())

    @cached_property
    def extent(self) -> Floats:
        """The far corner of the box that all points lie in."""
        corners = ([c.extent] * len(c.placed) for c in self.weighted)
        return np.hstack([self.numbers.extent, *corners])

    @property
    def width(self) -> int:
        """The coordinates that can vary; at least 1, as it is divided by."""
        return max(1, int(np.count_nonzero(self.extent)))

    @property
    def middle(self) -> Floats:
        even = ([c.extent / c.levels] * len(c.placed) for c in self.weighted)
        return np.hstack([self.numbers.extent / 2, *even])

    @property
    def diagonal(self) -> float:
        """Of a box of numbers whose points would spread as far. Categories sit at its corners."""
        return math.hypot(*self.numbers.extent, *(2 * c.weight for c in self.weighted))

    @property
    def coordinates(self) -> int:
        """Of a point in `tiles`."""
        return len(self.projection.directions if self.projection else self.extent)

    def tiles(self, block: Floats) -> Tiles:
        tiles = self._tiles(self.sample.of(block) if self.sample else block)
        return self.projection.tiles(tiles) if self.projection else tiles

    def _tiles(self, block: Floats) -> Tiles:
        plain = self.numeric == tuple(range(block.shape[1]))
        tiles = self.numbers.tiles(block if plain else block.take(self.numeric, axis=1))
        if not self.weighted:
            return tiles
        parts = [tiles.values]
        for category in self.weighted:
            codes = np.full((len(tiles.values), 1, tiles.values.shape[2]), np.nan, np.float32)
            codes.ravel()[: len(block)] = np.floor(block[:, category.position])
            corners = codes == np.array(category.placed, np.float32)[:, None]
            parts.append(np.where(np.isnan(codes), codes, corners * np.float32(category.extent)))
        return Tiles(np.concatenate(parts, axis=1), len(block))

    def values(self, points: Floats) -> Floats:
        """The points' numeric coordinates, in the columns' own units."""
        return self.numbers.unscale(points[:, : len(self.numeric)])

    def levels(self, points: Floats) -> dict[str, Floats]:
        """The points' coordinates for each weighted category, as shares of its levels."""
        shares: dict[str, Floats] = {}
        start = len(self.numeric)
        for c in self.weighted:
            shares[c.name] = np.zeros((len(points), c.levels))
            shares[c.name][:, c.placed] = points[:, start : (start := start + len(c.placed))]
            shares[c.name] /= c.extent
        return shares

    def points(self, values: Floats, levels: Mapping[str, Floats]) -> Floats:
        """The inverse of `values` and `levels`."""
        corners = (levels[c.name][:, c.placed] * c.extent for c in self.weighted)
        return np.hstack([self.numbers.scale(values), *corners])
