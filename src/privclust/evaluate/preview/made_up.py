"""Made-up rows within a schema's bounds and levels."""

import numpy as np

from privclust.clustering.scaling import Scaler, bent
from privclust.model.space import Space, numeric_names, width_of
from privclust.publish.prepare.bounds import declared_bounds
from privclust.schema.columns import CategoryColumn, Columns, NumberColumn, WeightColumn
from privclust.support.arrays import Floats, Ints
from privclust.support.follow_up import packed

_SPREAD = 0.2
"""Of a lone group, in ranges: between a bell that fills the bounds, and an even spread."""
_LOG_SPREAD = 0.5
"""The most on a log scale: most of a group lies within a factor of 3 of its middle."""
_STRAGGLING = 0.25
"""How much rows differ in their spread, as a logarithm. Real tails are longer than normal ones."""
TYPICAL_WEIGHT = 0.25
"""Of a survey's cap."""
_PLACES = 20
"""Tried for a group that stands apart."""


class Maker:
    """Groups are round, on their columns' scales. Every row has every value."""

    def __init__(self, columns: Columns, groups: int) -> None:
        """The columns have all their bounds and levels."""
        self._columns, self._groups = columns, groups
        bounds = declared_bounds(columns)
        self._numbers = [at for at, name in enumerate(columns) if name in bounds]
        lower, upper, knees, _ = np.reshape([each.axis for each in bounds.values()], (-1, 4)).T
        self._scaler = Scaler(lower, upper, knees)
        self._space = Space.of(columns, [bounds[name] for name in numeric_names(columns)])
        # The groups share the room that one would fill.
        self._spread = _SPREAD * groups ** (-1 / width_of(columns))
        # A log scale's bounds are loose, most of all below. The rows fill only a part of them.
        spreads = self._spread * (bent(upper, knees) - bent(lower, knees))
        self._filled = np.where(knees, _LOG_SPREAD / np.maximum(spreads, _LOG_SPREAD), 1)
        self._middles = 0.5 + (1 - self._filled) / 6

    def table(self, count: int, generator: np.random.Generator) -> Floats:
        """Groups at random places, of which the largest is up to three times the smallest."""
        sizes = generator.uniform(1, 3, self._groups)
        members = generator.choice(self._groups, count, p=sizes / sizes.sum())
        centres = generator.uniform(0.2, 0.8, (self._groups, len(self._columns)))
        return self._rows(centres, members, self._spread, generator)

    def apart(self, count: int, others: Floats, generator: np.random.Generator) -> Floats:
        """A group half as wide as the usual, at the emptiest of some random places."""
        centres = generator.uniform(0.05, 0.95, (_PLACES, len(self._columns)))
        places = self._space.tiles(self._rows(centres, np.arange(_PLACES), 0, generator)).points
        points = self._space.tiles(others[:500]).points
        room = [np.quantile(np.nansum((points - place) ** 2, axis=1), 0.02) for place in places]
        return self._rows(centres, np.full(count, np.argmax(room)), self._spread / 2, generator)

    def _rows(
        self, centres: Floats, members: Ints, spread: float, generator: np.random.Generator
    ) -> Floats:
        rows = centres[members]
        steps = generator.standard_normal((len(rows), len(self._numbers)))
        steps *= generator.lognormal(0, _STRAGGLING, (len(rows), 1))
        points = self._middles + self._filled * (rows[:, self._numbers] - 0.5 + spread * steps)
        rows[:, self._numbers] = self._scaler.unscale(points.clip(0, 1))
        for cells, column in zip(rows.T, self._columns.values(), strict=True):
            if isinstance(column, CategoryColumn):
                levels = len(column.categories)
                # A group has a level of its own, from which its members stray as they spread.
                own = np.floor(cells * 1000) % levels
                strays = generator.random(len(cells)) < 2 * spread
                cells[:] = np.where(strays, generator.integers(levels, size=len(cells)), own)
            elif isinstance(column, WeightColumn):
                cells[:] = generator.gamma(
                    4, TYPICAL_WEIGHT * (column.bounds or (0, 1))[1] / 4, len(cells)
                )
            elif isinstance(column, NumberColumn) and column.event and column.bounds:
                # About half have the event in the period, and a third are lost before its end.
                event, end = (
                    generator.exponential([[0.7], [2.5]], (2, len(cells))) * column.bounds[1]
                )
                cells[:] = packed(np.minimum(event / cells, end), event / cells < end)
            elif isinstance(column, NumberColumn) and column.is_whole:
                cells[:] = np.rint(cells)
        return rows
