"""A backend whose few rows stand for many units, so that any size of table is quick to run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from privclust.clustering.tiles import Tiles
from privclust.curator.backends import Backend
from privclust.curator.curator import Curator, Terms
from privclust.curator.local import LocalCurator
from privclust.curator.queries.base import Block, OfPoints, Query
from privclust.curator.queries.counts import Hashes
from privclust.model.blanks import points_of
from privclust.model.space import Space
from privclust.schema.columns import OTHER, Columns, by_kind
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints

_NO_POINTS = Tiles(np.empty(0), 0)


class WeightedRows(NamedTuple):
    rows: Floats
    units: int
    """How many the rows stand for, in equal parts."""

    @property
    def weight(self) -> float:
        return self.units / len(self.rows)


class Crowd(Backend):
    """A row counts many times, so the noise protects nobody."""

    def __init__(
        self, known: Columns, groups: list[WeightedRows], generator: np.random.Generator
    ) -> None:
        """`known` are the columns with all their levels, by which the rows are coded."""
        self.groups, self._known, self._generator = groups, known, generator
        self._points: dict[Space, list[Tiles]] = {}

    def curator(
        self, schema: Schema, epsilon: float, delta: float | None, *, seeded: bool = True
    ) -> Curator:
        """Its budget, noise and thresholds are those of the full table."""
        terms = Terms(epsilon, delta, "preview", seeded=self._generator if seeded else None)
        return LocalCurator(self, schema, terms)

    def tally(self, queries: Sequence[Query], activity: str) -> list[Ints]:
        return list(map(self._tally, queries))

    def count_levels(self, names: Sequence[str]) -> tuple[list[tuple[str, str]], Ints]:
        keys, counts = [], []
        known = by_kind(self._known).categories
        for at, name in enumerate(self._known):
            levels = known[name].categories[:-1] if name in names else ()
            for code, level in enumerate(levels):
                keys.append((name, level))
                counts.append(sum(g.weight * (g.rows[:, at] == code).sum() for g in self.groups))
        return keys, _whole(counts)

    def declare(self, columns: Columns) -> None:
        self.groups = [g._replace(rows=recoded(g.rows, self._known, columns)) for g in self.groups]
        self._known, self._points = columns, {}

    def _tally(self, query: Query) -> Ints:
        units = np.array([group.units for group in self.groups])
        if isinstance(query, Hashes):  # the rows repeat, but the units that they stand for do not
            (bins,) = query.shape
            return self._generator.multinomial(units.sum(), np.full(bins, 1 / bins))
        space, rule = query.space if isinstance(query, OfPoints) else None, query.rule
        if space and space.sample:  # a sample is of units, and may miss a small group
            units = self._generator.binomial(units, space.sample.rate)
        total = np.zeros(query.shape)
        for (rows, _), count, points in zip(self.groups, units, self._placed(space), strict=True):
            labels = rule(rows) if rule else np.empty(0, np.int32)
            total += count / len(rows) * query.tally(Block(rows, points, labels))
        return _whole(total)

    def _placed(self, space: Space | None) -> list[Tiles]:
        if space is None:
            return [_NO_POINTS] * len(self.groups)
        if (space := replace(space, sample=None)) not in self._points:
            self._points = {space: [points_of(space, group.rows) for group in self.groups]}
        return self._points[space]


def recoded(rows: Floats, before: Columns, after: Columns) -> Floats:
    """The rows, for the same columns with other discovered levels."""
    rows, old, new = rows.copy(), by_kind(before).categories, by_kind(after).categories
    for cells, name in zip(rows.T, before, strict=True):
        if name in old and old[name].categories != new[name].categories:
            codes = {level: code for code, level in enumerate(new[name].categories)}
            places = [codes.get(level, codes[OTHER]) for level in old[name].categories]
            cells[~np.isnan(cells)] = np.take(places, cells[~np.isnan(cells)].astype(int))
    return rows


def _whole(tallies: Floats | list[float]) -> Ints:
    return np.rint(tallies).astype(np.int64)
