"""What takes the private table's place: made-up rows, or those of a public table."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from privclust.errors import SchemaError, TableError
from privclust.evaluate.preview.crowd import WeightedRows
from privclust.evaluate.preview.made_up import Maker
from privclust.model.space import width_of
from privclust.schema.columns import (
    MAX_CATEGORIES,
    OTHER,
    CategoryColumn,
    Columns,
    by_kind,
    to_discover,
)
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats
from privclust.support.names import category_key, listed
from privclust.tables.people.levels import shared_levels
from privclust.tables.table import Table

USUAL_GROUPS = 4
MADE_UP_LEVELS = 10
_MOST_ROWS = 10_000
_ROWS_A_GROUP = 100


@dataclass(frozen=True)
class StandIn:
    schema: Schema
    """As a real run would have it."""
    known: Columns
    """Its columns, with every bound and level filled in."""
    people: int
    units: int
    """As many as the people, unless their rows are clustered one by one."""
    groups: int
    rows: Floats | None = None
    """A public table's. With none, each run makes up its own."""

    @staticmethod
    def check(columns: Columns) -> None:
        if names := by_kind(columns).collected:
            raise SchemaError(
                f"A preview cannot stand in for items or vectors, as in {listed(names)}. Leave "
                "them out, with --exclude; the other figures then come out somewhat too narrow."
            )

    def __post_init__(self) -> None:
        self.check(self.known)
        if not width_of(self.known):
            raise SchemaError(
                "No column is left to cluster on. Declare a number with its bounds or a "
                'category, or take role = "describe" off a column.'
            )

    @classmethod
    def made_up(cls, schema: Schema, people: int, clusters: int | None) -> Self:
        kinds = by_kind(schema.columns)
        if unbounded := [name for name, column in kinds.numbers.items() if not column.bounds]:
            raise SchemaError(
                "Rows cannot be made up without bounds, and there are none for "
                f"{listed(unbounded)}. Declare them from what you know of the subject, as in "
                "`bounds = [18, 100]`, which also narrows a real run's intervals. Or preview on a "
                "public or synthetic table, with --like."
            )
        levels = [f"level {number}" for number in range(MADE_UP_LEVELS)]
        found = {name: _with_levels(column, levels) for name, column in kinds.categories.items()}
        known = {**schema.columns, **found}
        units = round(people * (1 + (schema.rows_per_person or 1)) / 2)
        return cls(schema, known, people, units, clusters or USUAL_GROUPS)

    @classmethod
    def like(cls, table: Table, own: int, people: int, clusters: int | None) -> Self:
        """A table of so many `people`, in the shape of one that has its `own` number."""
        cls.check(table.columns)
        schema, known = table.schema.published(table.person, table.columns), dict(table.columns)
        if table.undiscovered:
            keys, counts = shared_levels(table.undiscovered.levels, to_discover(known))
            commonest = [keys[at] for at in np.argsort(-counts, kind="stable")]
            found = {
                name: _with_levels(column, (level for of, level in commonest if of == name))
                for name, column in by_kind(known).categories.items()
                if column.discover
            }
            table, known = table.undiscovered.declared(found), known | found
        rows = np.concatenate(list(table.blocks.run(np.asarray, "Reading")))
        for name, column in by_kind(known).numbers.items():
            if not column.bounds:
                cells = rows[:, list(known).index(name)]
                if not len(values := cells[np.isfinite(cells)]):
                    raise TableError(f"{name!r} has no values and no bounds. Leave it out.")
                ends = tuple(np.clip([values.min(), values.max()], -1e300, 1e300).tolist())
                known[name] = column.model_copy(update={"bounds": ends})
        units = round(people / own * len(rows))
        return cls(schema, known, people, units, clusters or USUAL_GROUPS, rows)

    def draw(self, generator: np.random.Generator, apart: int = 0) -> list[WeightedRows]:
        """One run's units. So many of them are in a last group, `apart` from the others."""
        units = self.units - apart
        count = min(units, max(_MOST_ROWS, _ROWS_A_GROUP * self.groups))
        if self.rows is None:
            rows = self._maker.table(count, generator)
        else:
            rows = generator.choice(self.rows, min(count, len(self.rows)), replace=False)
        if not apart:
            return [WeightedRows(rows, units)]
        few = self._maker.apart(min(apart, 5 * _ROWS_A_GROUP), rows, generator)
        return [WeightedRows(rows, units), WeightedRows(few, apart)]

    @cached_property
    def _maker(self) -> Maker:
        return Maker(self.known, self.groups)


def _with_levels(column: CategoryColumn, levels: Iterable[str]) -> CategoryColumn:
    if not column.discover:
        return column
    spellings = dict.fromkeys(map(category_key, ("", OTHER, *column.missing)), "")
    for level in levels:
        spellings.setdefault(category_key(level), level)
    distinct = [*filter(None, spellings.values())][: MAX_CATEGORIES - 1]
    return column.model_copy(update={"categories": (*distinct, OTHER), "discover": False})
