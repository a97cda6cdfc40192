"""What only the private methods can use, on the other routes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from privclust.engines import Blocks
from privclust.errors import SchemaError
from privclust.schema.columns import Columns, by_kind, to_discover
from privclust.schema.constraints import Order, as_gaps, constraints_of, gap_column
from privclust.support.arrays import Floats, Ints
from privclust.support.names import listed
from privclust.tables.table import Table


def leave_out_outcomes(
    table: Table, *, carry: bool = False, log_scales: bool = False
) -> tuple[Table, tuple[str, ...]]:
    """The columns to cluster on, and with `carry` the outcomes too; a notice names any others.

    Notices also name the weights that go unused, and unless the caller has `log_scales`, those.
    """
    if table.schema.rows_per_person:
        raise SchemaError(
            "rows_per_person bounds a person's influence on a private release, and this method "
            "makes none. Remove it from the schema, or use a private method."
        )
    table, collected = keep_plain_columns(table)
    outcomes = [name for name, column in table.columns.items() if column.role == "describe"]
    outcomes = [] if carry else outcomes
    unknown = [name for name in to_discover(table.columns) if name not in outcomes]
    columns = {name: c for name, c in table.columns.items() if name not in outcomes + unknown}
    if table.columns and all(column.role == "describe" for column in columns.values()):
        remedy = "List a column's categories" if unknown else 'Take role = "describe" off a column'
        raise SchemaError(f"No column is left to cluster on. {remedy}.")
    reasons = {
        "outcomes, which only the private methods describe": outcomes,
        "no schema lists their `categories`, which only the private methods discover": unknown,
    }
    left_out = (f"Left out as {why}: {listed(names)}." for why, names in reasons.items() if names)
    narrow = replace(_narrowed(list(columns), table), undiscovered=None)
    return narrow, (*collected, *left_out, *_unused_scale_notices(columns, log_scales))


def keep_plain_columns(table: Table, *, times: bool = False) -> tuple[Table, tuple[str, ...]]:
    """Without its sets, vectors and weights, or unless it may have `times`, those to an event."""
    if table.schema.cohort and not table.person:
        raise SchemaError(
            "With a cohort, this method needs a column that identifies people. Give --person, or "
            "set person in the schema."
        )
    columns, notices = _plain(table.columns, times)
    if cohort := table.schema.cohort:
        notices += (f"Only a cohort counts: {cohort.in_words}. Tell whoever gets the result.",)
    return _narrowed(list(columns), table), notices


def _plain(columns: Columns, times: bool) -> tuple[Columns, tuple[str, ...]]:
    kinds = by_kind(columns)
    if not (names := [*kinds.collected, *(() if times else kinds.times), *kinds.weights]):
        return columns, ()
    notice = (
        "Left out, as only a private clustering uses items, vectors, times to an event and survey "
        f"weights: {listed(names)}."
    )
    if columns.keys() <= {*names, *kinds.times}:
        raise SchemaError(f"No column is left. {notice} Declare a number or a category.")
    return {name: column for name, column in columns.items() if name not in names}, (notice,)


def with_gaps(table: Table) -> Table:
    """With each column that a rule orders as its gap from the other, for a synthetic copy."""
    orders = [each for each in constraints_of(table.columns) if isinstance(each, Order)]
    if not orders:
        return table
    names, numbers, convert = (
        list(table.columns),
        by_kind(table.columns).numbers,
        partial(as_gaps, orders),
    )
    gaps = {names[each.child]: gap_column(numbers[names[each.child]]) for each in orders}

    def declared(columns: Columns) -> Table:
        return with_gaps(table.with_levels(columns))

    return replace(
        table,
        columns=table.columns | gaps,
        blocks=table.blocks.map(convert),
        tied_blocks=table.tied_blocks and table.tied_blocks.map(convert),
        undiscovered=table.undiscovered and table.undiscovered._replace(declared=declared),
    )


def _narrowed(names: list[str], table: Table) -> Table:
    if names == list(table.columns):
        return table
    take = partial(_take, [at for at, name in enumerate(table.columns) if name in names])

    def row_labels(label: Callable[[Floats], Ints]) -> Blocks[Ints]:
        return table.row_labels(partial(_label_taken, take, label))

    def declared(columns: Columns) -> Table:
        return _narrowed(names, table.with_levels(table.columns | dict(columns)))

    return replace(
        table,
        columns={name: table.columns[name] for name in names},
        blocks=table.blocks.map(take),
        tied_blocks=table.tied_blocks and table.tied_blocks.map(take),
        label_by_person=row_labels if table.person else None,
        undiscovered=table.undiscovered and table.undiscovered._replace(declared=declared),
    )


def _unused_scale_notices(columns: Columns, log_scales: bool) -> tuple[str, ...]:
    names = [
        name
        for name, column in by_kind(columns).numbers.items()
        if (column.scale == "log" and not log_scales) or column.weight not in (None, 1)
    ]
    unused = "a number's weight" if log_scales else "a log scale or a number's weight"
    notice = f"This run does not use {unused}: {listed(names)}."
    return (notice,) if names else ()


def _take(positions: list[int], block: Floats) -> Floats:
    return np.asarray(block).take(positions, axis=1)


def _label_taken(
    take: Callable[[Floats], Floats], label: Callable[[Floats], Ints], block: Floats
) -> Ints:
    return label(take(block))
