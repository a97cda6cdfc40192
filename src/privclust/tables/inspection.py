"""A table read as a run would read it, so that a schema's mistakes show before they cost budget."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from privclust.engines import Engine
from privclust.schema.columns import CategoryColumn, ItemsColumn, by_kind, to_discover
from privclust.schema.constraints import constraints_of
from privclust.support.arrays import Floats, Ints
from privclust.support.names import find
from privclust.support.progress import Notify
from privclust.support.units import parts_of
from privclust.tables.cells.categories import level_text
from privclust.tables.cells.items import items_in, texts_in
from privclust.tables.cells.numbers import Style
from privclust.tables.cells.texts import Texts
from privclust.tables.options import CHOSEN, ReadOptions
from privclust.tables.people.cohort import Step
from privclust.tables.people.matching import JoinedTable, Match
from privclust.tables.read import TableFile, open_table
from privclust.tables.repeats.refusal import discovery_notices
from privclust.tables.table import Table

_EXAMPLES = 5


class Caught(NamedTuple):
    column: str
    group: str
    units: int
    cells: list[str]
    """The commonest that fell in it, for a column of the main table."""


class Reading(NamedTuple):
    """Exact counts, and so for the holder alone."""

    units: int
    of_people: bool
    filled: dict[str, int | None]
    """By column, the units that have a value. None where the levels are yet to be discovered."""
    beyond: dict[str, int]
    """The values outside declared bounds."""
    matches: Mapping[str, Match]
    """By further table."""
    cohort: Sequence[Step]
    caught: list[Caught]
    broken: dict[str, int]
    """By column, the units that break its rule for a synthetic copy."""


def check_table(
    source: str | Path, reading: ReadOptions, engine: Engine, notify: Notify
) -> Reading:
    file = open_table(source, reading, engine, CHOSEN)
    table = file.table()
    notify((*table.notices, *file.unit_notices(), *discovery_notices(table)))
    columns = table.columns
    kinds = by_kind(columns)
    bounds = {name: c.bounds for name, c in (kinds.numbers | kinds.weights).items() if c.bounds}
    lower, upper = np.transpose([bounds.get(name, (-np.inf, np.inf)) for name in columns])
    unknown = to_discover(columns)

    def counts(block: Floats) -> Ints:
        cells = np.ones(block.shape, bool), ~np.isnan(block), (block < lower) | (block > upper)
        return np.array([each.sum(axis=0) for each in cells])

    units, filled, beyond = sum(
        table.blocks.run(counts, "Counting"), np.zeros((3, len(columns)), int)
    )
    return Reading(
        int(units[0]),
        bool(table.person and not table.schema.rows_per_person),
        {
            name: None if name in unknown else int(n)
            for name, n in zip(columns, filled, strict=True)
        },
        {name: int(n) for name, n in zip(columns, beyond, strict=True) if name in bounds},
        table.matches if isinstance(table, JoinedTable) else {},
        table.cohort,
        list(_caught(file, table)),
        {
            list(columns)[rule.child]: int(
                sum(table.blocks.map(rule.broken).run(np.sum, "Counting"))
            )
            for rule in constraints_of(columns)
        },
    )


def _caught(file: TableFile, table: Table) -> Iterator[Caught]:
    for at, (name, column) in enumerate(table.columns.items()):
        if isinstance(column, CategoryColumn | ItemsColumn) and column.groups:
            levels = column.items if isinstance(column, ItemsColumn) else column.categories
            counts = sum(table.blocks.run(partial(_by_level, at, len(levels)), "Counting"))
            examples = {} if column.table else _examples(file, name, column)
            for place, (level, count) in enumerate(zip(levels, np.ravel(counts), strict=True)):
                yield Caught(name, level, int(count), examples.get(place, [])[:_EXAMPLES])


def _by_level(position: int, levels: int, block: Floats) -> Ints:
    if (sets := parts_of(block)[0].get(position)) is not None:
        return np.bincount(sets.indices, minlength=levels)
    cells = block[:, position]
    return np.bincount(cells[~np.isnan(cells)].astype(np.intp), minlength=levels)


def _examples(
    file: TableFile, name: str, column: CategoryColumn | ItemsColumn
) -> dict[int, list[str]]:
    """By the group's place, from the first block."""
    part, source = next(iter(file.sources[0].parts)), find(column.source or name, file.names)
    assert source
    text = Texts(part, [source], [source], Style(), file.schema.as_of)
    if isinstance(column, ItemsColumn):
        sets, cells = items_in(texts_in([text.lists(source, None)]), column)
        cells = cells.gather(np.argsort(-sets.sum(axis=0)))
    else:
        cells = (
            level_text(text.cells(source), column.missing)
            .drop_nulls()
            .value_counts(sort=True)[:, 0]
        )
    places = text.grouped(cells, column)
    places[places < 0] = len(column.groups)
    return {at: cells.filter(places == at).to_list() for at in range(len(column.groups) + 1)}
