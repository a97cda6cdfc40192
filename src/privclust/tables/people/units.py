"""From checked rows to the units that are clustered: rows, people, or a few rows of each person."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
import polars as pl

from privclust.engines import Blocks
from privclust.errors import SchemaError
from privclust.schema.columns import Columns, by_kind, items_to_discover, to_discover
from privclust.support.arrays import Floats, Ints
from privclust.tables.cells.rows import ITEMS, PERSON, TEXT, VECTOR
from privclust.tables.cells.selection import KEEP_BYTES
from privclust.tables.people.cohort import count_steps, in_cohort, label_cohort, only_cohort
from privclust.tables.people.collecting import weigh_items, with_collections, with_vector_widths
from privclust.tables.people.combining import by_person
from privclust.tables.people.grouping import (
    Group,
    Input,
    find_people,
    group_count,
    row_keys,
    shuffled,
)
from privclust.tables.people.kernels import mixed
from privclust.tables.people.levels import Levels, count_levels
from privclust.tables.table import Table, Undiscovered

_DROPPED = "dropped"


@dataclass(frozen=True, kw_only=True)
class CappedTable(Table):
    """A table whose units are at most `rows_per_person` rows of each person."""

    dropped: Blocks[Floats]
    """One column: for each kept row, how many of its person's rows were dropped."""


def with_units(
    table: Table, inputs: Mapping[str | None, Input], scratch: Path | None = None
) -> Table:
    """`table` with its blocks made from the main input, which is under None, and further ones."""
    main, most = inputs[None], table.schema.rows_per_person
    table = replace(table, columns=dict(with_vector_widths(table.columns)))
    if most and table.person is None:
        raise SchemaError(
            "rows_per_person needs a column that identifies people. Give --person, or set person "
            "in the schema."
        )
    if table.person is not None and most is None:
        return by_person(table, inputs, scratch)
    cohort = table.schema.cohort
    if cohort and cohort.keep:
        raise SchemaError(
            "The cohort keeps one row of each person, but no column identifies people. Give "
            "--person, or set person in the schema."
        )
    rows = main.rows.map(partial(Group.of_rows, main.names, main.decimal))
    grouped = rows if most is None else shuffled(main, group_count([main]), scratch)
    table = replace(table, cohort=count_steps(cohort, grouped))
    units = grouped.map(partial(only_cohort, cohort)) if cohort else grouped
    if most is not None:
        units = units.map(partial(_sample, most)).keep(KEEP_BYTES)
        # This pass also makes the shuffle, so that a full disk shows before any privacy is spent.
        kept = sum(units.map(attrgetter("values")).run(len, "Choosing rows"))
        counted = table.cohort[-1].rows if cohort else sum(main.sizes)
        notice = (
            f"Rows past a person's {most:,}, or with no {table.person!r}, are labelled but take no "
            f"other part: {counted - kept:,}."
        )
        if kept < counted:
            table = replace(table, notices=(*table.notices, notice))
        table = CappedTable(**vars(table), dropped=units.map(_dropped))

    declared = partial(_declared, table, units, rows)
    unknown = [*to_discover(table.columns), *items_to_discover(table.columns)]
    undiscovered = Undiscovered(units.map(partial(_levels, unknown)), declared)
    return replace(declared({}), undiscovered=undiscovered if unknown else None)


def _declared(table: Table, units: Blocks[Group], rows: Blocks[Group], found: Columns) -> Table:
    columns = table.columns | dict(found)
    coded = partial(_coded, columns)
    each_row = rows.map(coded).map(attrgetter("values"))

    def row_labels(label: Callable[[Floats], Ints]) -> Blocks[Ints]:
        if not (cohort := table.schema.cohort):
            return each_row.map(label)
        return each_row.zip(rows.map(partial(in_cohort, cohort))).map(partial(label_cohort, label))

    labelling = None if units is rows else row_labels
    kept = units.map(coded)
    if found or by_kind(columns).collected:
        kept = kept.keep(KEEP_BYTES)
    blocks = kept.map(attrgetter("values"))
    return replace(table, columns=columns, blocks=blocks, label_by_person=labelling)


def _coded(columns: Columns, group: Group) -> Group:
    """Its rows as units, with no cells left to read."""
    unread = (group.extra(kind, name) for kind in (TEXT, ITEMS, VECTOR) for name in columns)
    if len(columns) == len(group.names) and all(cells is None for cells in unread):
        return group._replace(extras={})
    values = np.column_stack([group.cells(name, columns) for name in columns])
    units = with_collections(values, columns, lambda _: (group, np.arange(len(values))))
    return group._replace(values=units, extras={})


def _dropped(group: Group) -> Floats:
    return group.extras[_DROPPED].to_numpy().astype(np.float64)[:, None]


def _levels(names: list[str], group: Group) -> Levels:
    people, found = group.extras.get(PERSON), {}
    for name in names:
        if (cells := group.extra(TEXT, name)) is not None:
            found[name] = count_levels(cells, people)
        elif (lists := group.extra(ITEMS, name)) is not None:
            found[name] = weigh_items(lists, np.arange(len(lists)), len(lists), people)
    return found


def _sample(most: int, group: Group) -> Group:
    """Each person's first rows, in the order of a hash of the identifier and the row's values."""
    _, owners = find_people(group)
    keys = row_keys(group)
    rows = pl.DataFrame({"owner": owners, "key": keys}).with_row_index()
    # Equal rows are numbered, so that each has a chance of its own.
    copies = rows.select(pl.int_range(pl.len(), dtype=pl.UInt64).over("owner", "key")).to_series()
    rows = rows.with_columns(key=mixed(keys + copies.to_numpy())).sort("owner", "key")
    first = pl.int_range(pl.len()).over("owner") < most
    kept = rows.filter(first & (pl.col("owner") >= 0))["index"].to_numpy()
    extras = {key: cells[kept] for key, cells in group.extras.items()}
    extras[PERSON] = pl.Series(owners[kept])
    each = np.bincount(owners[owners >= 0])
    extras[_DROPPED] = pl.Series(np.maximum(each[owners[kept]] - most, 0))
    return group._replace(values=group.values[kept], extras=extras)
