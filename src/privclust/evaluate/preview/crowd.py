"""A curator whose few rows stand for many units, so that any size of table is quick to run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from privclust.clustering.tiles import Tiles
from privclust.curator.curator import Curator, Question, Terms
from privclust.curator.queries import Block, Hashes, Query
from privclust.model.space import Space
from privclust.schema.columns import OTHER, Columns
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints

_NO_POINTS = Tiles(np.empty(0), 0)


class Group(NamedTuple):
    rows: Floats
    units: int
    """How many the rows stand for, in equal parts."""

    @property
    def weight(self) -> float:
        return self.units / len(self.rows)


class Crowd(Curator):
    """The budget, the noise and the thresholds are those of the full table.

    A row counts many times, so it protects nobody, and it takes seeded terms alone.
    """

    def __init__(self, schema: Schema, known: Columns, groups: list[Group], terms: Terms) -> None:
        """`known` are the columns with all their levels, by which the rows are coded."""
        assert terms.seeded and not terms.ledger
        super().__init__(schema, terms)
        self.groups, self._known = groups, known
        self._points: dict[Space, list[Tiles]] = {}

    def noisy_tallies(self, questions: Sequence[Question]) -> list[Ints]:
        return [
            self._budget.draw(purpose, self._tally(query), query.sensitivity, share)
            for query, share, purpose in questions
        ]

    def discover(self, share: float, noisy_count: float) -> dict[str, list[str]]:
        keys, counts = [], []
        for at, (name, column) in enumerate(self._known.items()):
            for code, level in enumerate(column.categories[:-1] if name in self.discovered else ()):
                keys.append((name, level))
                counts.append(sum(g.weight * (g.rows[:, at] == code).sum() for g in self.groups))
        each = len(self.discovered)
        noisy = self._budget.select("Levels", _whole(counts), each, share, noisy_count)
        passed = [keys[at] for at in np.argsort(-noisy, kind="stable") if noisy[at]]
        return {name: [level for of, level in passed if of == name] for name in self.discovered}

    def declare(self, columns: Columns) -> None:
        super().declare(columns)
        self.groups = [group._replace(rows=group.rows.copy()) for group in self.groups]
        for at, (name, column) in enumerate(columns.items()):
            if name in self.discovered:
                codes = {level: code for code, level in enumerate(column.categories)}
                new = [codes.get(level, codes[OTHER]) for level in self._known[name].categories]
                for cells in (group.rows[:, at] for group in self.groups):
                    cells[~np.isnan(cells)] = np.take(new, cells[~np.isnan(cells)].astype(int))
        self._known, self._points = columns, {}

    def _tally(self, query: Query) -> Ints:
        units = np.array([group.units for group in self.groups])
        if isinstance(query, Hashes):  # the rows repeat, but the units that they stand for do not
            (bins,) = query.shape
            return self.generator.multinomial(units.sum(), np.full(bins, 1 / bins))
        space, labeller = getattr(query, "space", None), getattr(query, "labeller", None)
        if space and space.sample:  # a sample is of units, and may miss a small group
            units = self.generator.binomial(units, space.sample.rate)
        total = np.zeros(query.shape)
        placed = self._placed(labeller.space if labeller else space)
        for (rows, _), count, points in zip(self.groups, units, placed, strict=True):
            labels = labeller.of_points(points) if labeller else np.empty(0, np.int32)
            total += count / len(rows) * query.tally(Block(rows, points, labels))
        return _whole(total)

    def _placed(self, space: Space | None) -> list[Tiles]:
        if space is None:
            return [_NO_POINTS] * len(self.groups)
        if (space := replace(space, sample=None)) not in self._points:
            self._points = {space: [space.tiles(group.rows) for group in self.groups]}
        return self._points[space]


def _whole(tallies: Floats | list[float]) -> Ints:
    return np.rint(tallies).astype(np.int64)
