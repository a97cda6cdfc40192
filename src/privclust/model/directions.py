"""The coordinates of a column of sets or of vectors, in the space that clustering works in."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from privclust.clustering.sets import affinities
from privclust.schema.columns import Columns, ItemsColumn, VectorColumn
from privclust.schema.themes import Themes
from privclust.support.arrays import Floats, Mask
from privclust.support.units import sets_at, vectors_at

_DEVIATIONS = 5  # of a random direction's coordinate, that the space has room for


class Direction(NamedTuple):
    """Two units at right angles lie `weight` apart, as two levels of a category do."""

    name: str
    position: int
    width: int
    weight: float
    themes: Themes | None = None
    """For a set, whose coordinates are its affinities to these. A vector's are its own."""

    @property
    def extent(self) -> float:
        return self.weight / math.sqrt(2) * (1 if self.themes else 2 * self._largest)

    @property
    def middle(self) -> float:
        return self.extent / (self.width if self.themes else 2)

    @property
    def _largest(self) -> float:
        return min(_DEVIATIONS / math.sqrt(self.width), 1)

    def is_blank(self, block: Floats) -> Mask:
        if self.themes:
            return np.asarray(np.diff(sets_at(block, self.position, self.themes.items).indptr) == 0)
        return np.asarray(~vectors_at(block, self.position, self.width).any(axis=1))

    def points(self, block: Floats) -> Floats:
        """From 0 to `extent`, or NaN for a unit with no value."""
        if self.themes:
            return self.extent * affinities(block, self.position, self.themes)
        vectors = vectors_at(block, self.position, self.width).astype(np.float64)
        lengths = np.sqrt((vectors**2).sum(axis=1, keepdims=True))  # exact, as they are whole
        shares = vectors / np.where(lengths, lengths * self._largest, np.nan)
        return np.asarray(self.extent * (shares.clip(-1, 1) + 1) / 2)


def directions_of(columns: Columns) -> Iterator[Direction]:
    """A column of sets has none until its themes are found."""
    for at, (name, column) in enumerate(columns.items()):
        match column:
            case VectorColumn(vector=width) | ItemsColumn(vector=int(width), is_embedded=True):
                yield Direction(name, at, width, column.weight or 1)
            case ItemsColumn(role="cluster", themes=Themes() as themes):
                yield Direction(name, at, len(themes.centres), column.weight or 1, themes)


def awaiting_themes(columns: Columns) -> dict[str, ItemsColumn]:
    return {
        name: column
        for name, column in columns.items()
        if isinstance(column, ItemsColumn) and column.role == "cluster"
        if not (column.themes or column.embed)
    }


def check_directions(directions: tuple[Direction, ...], columns: Columns) -> None:
    """Raise a ValueError unless each is one of these columns, once."""
    names, own = list(columns), {each.name: each for each in directions_of(columns)}
    if len({each.position for each in directions}) < len(directions):
        raise ValueError("it names a column twice")
    for each in directions:
        fits = each == own.get(each.name)
        if each.themes:
            column = columns[each.name]
            size = len(column.items) if isinstance(column, ItemsColumn) else 0
            fits = max(each.themes.items) < size and each.width == len(each.themes.centres)
            fits &= each.position == names.index(each.name) and 0 < each.weight <= 100
        if not fits:
            raise ValueError("its sets or vectors are not the schema's")
