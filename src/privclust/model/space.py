"""The space that clustering works in: scaled numbers, categories' corners, and then directions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from privclust.clustering.projection import Projection
from privclust.clustering.sample import Sample
from privclust.clustering.scaling import Scaler, bent
from privclust.clustering.tiles import Tiles
from privclust.model.directions import Direction, check_directions, directions_of
from privclust.schema.columns import Column, Columns, by_kind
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
    """Without a weight, a category is only described, unless nothing else is clustered on."""
    clustered = by_kind(without_outcomes(columns))
    usual = 0.0 if clustered.numbers or clustered.collected else 1.0
    weights = {
        n: usual if c.weight is None else c.weight for n, c in without_outcomes(columns).items()
    }
    positions = {name: at for at, name in enumerate(columns)}
    return [
        Category(
            name, positions[name], len(column.categories), weights.get(name, 0.0), column.placed
        )
        for name, column in by_kind(columns).categories.items()
    ]


def check_categories(categories: Sequence[Category], columns: Columns) -> None:
    """Raise a ValueError unless each is one of these columns, with some of its own levels."""
    declared = {category._replace(only=()) for category in categories_of(columns)}
    if not are_places([category.position for category in categories], len(columns)) or not all(
        each._replace(only=()) in declared and are_places(each.only, each.levels)
        for each in categories
    ):
        raise ValueError("its categories are not the schema's")


def are_places(places: Sequence[int], count: int) -> bool:
    """Whether they are different places in a list of this length."""
    return len(set(places)) == len(places) and all(0 <= place < count for place in places)


def numeric_names(columns: Columns) -> list[str]:
    """Of the columns to cluster on."""
    return list(by_kind(without_outcomes(columns)).numbers)


def width_of(columns: Columns) -> int:
    levels = sum(len(c.placed) for c in categories_of(columns) if c.weight)
    return len(numeric_names(columns)) + levels + sum(d.width for d in directions_of(columns))


def has_clustered(columns: Columns) -> bool:
    return bool(width_of(columns) or by_kind(without_outcomes(columns)).collected)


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
    directions: Annotated[tuple[Direction, ...], Field(exclude_if=lambda each: not each)] = ()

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
            directions=tuple(directions_of(columns)),
        )

    @cached_property
    def numbers(self) -> Scaler:
        return Scaler(*np.array(self.axes, np.float64).reshape(-1, 4).T.copy())

    @cached_property
    def extent(self) -> Floats:
        """The far corner of the box that all points lie in."""
        corners = ([c.extent] * len(c.placed) for c in self.weighted)
        ends = ([each.extent] * each.width for each in self.directions)
        return np.hstack([self.numbers.extent, *corners, *ends])

    @property
    def width(self) -> int:
        """The coordinates that can vary; at least 1, as it is divided by."""
        return max(1, int(np.count_nonzero(self.extent)))

    @property
    def middle(self) -> Floats:
        even = ([c.extent / c.levels] * len(c.placed) for c in self.weighted)
        middles = ([each.middle] * each.width for each in self.directions)
        return np.hstack([self.numbers.extent / 2, *even, *middles])

    @property
    def diagonal(self) -> float:
        """Of a box of numbers whose points would spread as far. Categories sit at its corners."""
        weights = [c.weight for c in self.weighted] + [d.weight for d in self.directions]
        return math.hypot(*self.numbers.extent, *(2 * weight for weight in weights))

    @property
    def coordinates(self) -> int:
        """Of a point in `tiles`."""
        return len(self.projection.directions if self.projection else self.extent)

    def moved(self, positions: Mapping[int, int]) -> Self:
        """For blocks in which the column at i stands at `positions[i]`."""
        weighted = tuple(c._replace(position=positions[c.position]) for c in self.weighted)
        directions = tuple(d._replace(position=positions[d.position]) for d in self.directions)
        numeric = tuple(positions[at] for at in self.numeric)
        return replace(self, numeric=numeric, weighted=weighted, directions=directions)

    def check(self, columns: Columns) -> None:
        """Raise a ValueError unless it is a space of these columns, with every unit in it."""
        if self.sample:  # the time taken over it would show whether one chosen row is in it
            raise ValueError("it takes a sample")
        numeric = self.of(columns, []).numeric
        if self.numeric != numeric or len(self.axes) != len(numeric):
            raise ValueError("its columns are others")
        for lower, upper, knee, weight in self.axes:
            Bounds(lower=lower, upper=upper, source="declared", knee=knee or None, weight=weight)
        check_categories(self.weighted, columns)
        check_directions(self.directions, columns)
        if not 0 < self.coordinates <= len(self.extent):
            raise ValueError("it has too many directions")

    def tiles(self, block: Floats) -> Tiles:
        tiles = self._tiles(self.sample.of(block) if self.sample else block)
        return self.projection.tiles(tiles) if self.projection else tiles

    def _tiles(self, block: Floats) -> Tiles:
        plain = self.numeric == tuple(range(block.shape[1]))
        tiles = self.numbers.tiles(block if plain else block.take(self.numeric, axis=1))
        if not (self.weighted or self.directions):
            return tiles
        parts = [tiles.values]
        for category in self.weighted:
            codes = np.full((len(tiles.values), 1, tiles.values.shape[2]), np.nan, np.float32)
            codes.ravel()[: len(block)] = np.floor(block[:, category.position])
            corners = codes == np.array(category.placed, np.float32)[:, None]
            parts.append(np.where(np.isnan(codes), codes, corners * np.float32(category.extent)))
        for each in self.directions:
            points = np.zeros((len(tiles.values), tiles.values.shape[2], each.width), np.float32)
            points.reshape(-1, each.width)[: len(block)] = each.points(block)
            parts.append(points.transpose(0, 2, 1))
        return Tiles(np.ascontiguousarray(np.concatenate(parts, axis=1)), len(block))

    def values(self, points: Floats) -> Floats:
        """The points' numeric coordinates, in the columns' own units."""
        return self.numbers.unscale(points[:, : len(self.numeric)])

    def levels(self, points: Floats) -> dict[str, Floats]:
        """The points' coordinates for each weighted category and each direction, from 0 to 1."""
        shares: dict[str, Floats] = {}
        start = len(self.numeric)
        for c in self.weighted:
            shares[c.name] = np.zeros((len(points), c.levels))
            shares[c.name][:, c.placed] = points[:, start : (start := start + len(c.placed))]
            shares[c.name] /= c.extent
        for each in self.directions:
            shares[each.name] = points[:, start : (start := start + each.width)] / each.extent
        return shares

    def points(self, values: Floats, levels: Mapping[str, Floats]) -> Floats:
        """The inverse of `values` and `levels`."""
        corners = (levels[c.name][:, c.placed] * c.extent for c in self.weighted)
        directions = (levels[each.name] * each.extent for each in self.directions)
        return np.hstack([self.numbers.scale(values), *corners, *directions])
