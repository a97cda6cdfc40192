"""Outcomes on the routes that describe nothing, and so leave them out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from privclust.arrays import Floats, Ints
from privclust.engines import Blocks
from privclust.errors import SchemaError
from privclust.tables.names import listed
from privclust.tables.table import Table


def leave_out_outcomes(table: Table) -> tuple[Table, tuple[str, ...]]:
    """The table with only the columns to cluster on, and a notice if it had others."""
    outcomes = [name for name, column in table.columns.items() if column.role == "describe"]
    if not outcomes:
        return table, ()
    columns = {name: column for name, column in table.columns.items() if name not in outcomes}
    if not columns:
        raise SchemaError('No column is left to cluster on. Take role = "describe" off a column.')
    take = partial(_take, [at for at, name in enumerate(table.columns) if name in columns])

    def row_labels(label: Callable[[Floats], Ints]) -> Blocks[Ints]:
        return table.row_labels(partial(_label_taken, take, label))

    narrow = replace(
        table,
        columns=columns,
        blocks=table.blocks.map(take),
        tied_blocks=table.tied_blocks and table.tied_blocks.map(take),
        label_by_person=row_labels if table.person else None,
    )
    return narrow, (
        f"Left out as outcomes, which only the private methods describe: {listed(outcomes)}.",
    )


def _take(positions: list[int], block: Floats) -> Floats:
    return block.take(positions, axis=1)


def _label_taken(
    take: Callable[[Floats], Floats], label: Callable[[Floats], Ints], block: Floats
) -> Ints:
    return label(take(block))
