"""From a main table and the schema's further tables to one table of units, for files and frames."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from privclust.errors import ParameterError, TableError
from privclust.schema.columns import Columns
from privclust.schema.schema import Schema
from privclust.support.names import suggestion
from privclust.tables.cells.selection import columns_of, further_tables
from privclust.tables.people.combining import NO_LABEL
from privclust.tables.people.grouping import Input
from privclust.tables.people.units import with_units
from privclust.tables.table import Table


class TableRows(NamedTuple):
    """One file or frame as it was read, before any rows are combined."""

    table: Table
    rows: Input | None
    """None for plain numbers with no person column, whose rows are the units already."""


def assemble(
    main: TableRows,
    read_further: Callable[[str, Schema, Columns], TableRows],
    schema: Schema,
    scratch: Path | None = None,
    *,
    per_person: bool = False,
) -> Table:
    """`main.table` lists all the columns in use, of which its rows hold only its own.

    `read_further` is given each further table's name, its own schema, and its columns.
    """
    table = main.table
    if main.rows is None:
        return table
    inputs: dict[str | None, Input] = {None: main.rows}
    inferred, notices = list(table.inferred), list(table.notices)
    for name in further_tables(table.columns):
        declared = schema.tables[name]
        person = declared.person or table.person
        own = Schema(person=person, layout=declared.layout, as_of=schema.as_of)
        try:
            further, rows = read_further(name, own, columns_of(name, table.columns))
        except TableError as error:
            raise TableError(f"In the table {name!r}: {error}") from None
        assert rows
        inputs[name] = rows
        inferred += (f"{choice} in the table {name!r}" for choice in further.inferred)
        notices += (f"In the table {name!r}: {notice}" for notice in further.notices)
    table = replace(table, inferred=tuple(inferred), notices=tuple(notices))
    table = with_units(table, inputs, scratch)
    if not table.people or not (left_out := table.people.unnamed_rows):
        return table
    outcome = "no line in the labels" if per_person else f"the label {NO_LABEL}"
    notice = f"Rows with no {table.person!r} are left out, and get {outcome}: {left_out:,}."
    return replace(table, notices=(*table.notices, notice))


def check_declared(given: Iterable[str], declared: Collection[str]) -> None:
    for name in given:
        if name not in declared:
            remedy = suggestion(name, list(declared)) if declared else "Declare it, or drop it."
            raise ParameterError(f"The schema has no further table {name!r}. {remedy}")
