"""The one path from an opened file or frame, and its further tables, to a table of units."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

from privclust.errors import NoColumnError, ParameterError, TableError
from privclust.schema.columns import Columns
from privclust.schema.schema import Schema
from privclust.support.names import suggestion
from privclust.tables.cells.kinds import (
    DATES_INFERRED,
    KINDS_INFERRED,
    categories_among,
    dates_among,
)
from privclust.tables.cells.selection import (
    Selection,
    columns_of,
    further_tables,
    select_all,
    select_named,
    select_numeric,
)
from privclust.tables.options import ReadOptions
from privclust.tables.people.combining import NO_LABEL
from privclust.tables.people.grouping import Input
from privclust.tables.people.identifiers import locate_person
from privclust.tables.people.units import with_units
from privclust.tables.repeats.search import RepeatSearch
from privclust.tables.table import Table


class TableRows(NamedTuple):
    """One file or frame as it was read, before any rows are combined."""

    table: Table
    rows: Input | None
    """None for plain numbers with no person column, whose rows are the units already."""


class Opened(ABC):
    """A file or a frame whose names are known, and whose rows are yet to be read."""

    options: ReadOptions
    search: RepeatSearch
    by_stored_type: ClassVar[str]
    """What the guarantee says was inferred, if the stored types choose the columns."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]: ...

    @abstractmethod
    def stored_numeric(self) -> set[int] | None:
        """The places of the columns that are stored as numbers, if it stores any types."""

    @abstractmethod
    def read(self, columns: Columns | None) -> TableRows:
        """Its own rows alone: these columns, or with None those that prove to be numeric."""

    @abstractmethod
    def read_further(self, name: str, schema: Schema, columns: Columns) -> TableRows:
        """These columns of a further table, which has this schema of its own."""

    @property
    def schema(self) -> Schema:
        return self.options.schema or Schema()

    @property
    def person(self) -> str | None:
        """The person column, as this table spells it."""
        person = self.options.person_column
        return None if person is None else self.names[locate_person(person, self.names)]

    @property
    def excluded(self) -> Sequence[str]:
        return (*self.options.exclude, *filter(None, [self.person]))

    @property
    def repeats(self) -> RepeatSearch | None:
        """None once the unit is stated."""
        return None if self.person is not None or self.schema.states_unit else self.search

    def table(self, scratch: Path | None = None, *, per_person: bool = False) -> Table:
        """The selected columns as numbers. Any error in the rows is raised here.

        Grouping by person may write in `scratch`, a private folder that must outlast the table.
        With `per_person`, the notices speak of labels for each person, and not for each row.
        """
        options, names, numeric = self.options, self.names, self.stored_numeric()
        person_at = None if self.person is None else names.index(self.person)
        named = select_named(names, options.schema, options.columns, options.exclude, person_at)
        selection = named
        if options.all_columns:
            used = named.columns if named else self._measurements(numeric)
            judge = partial(categories_among, self.search.first)
            selection = select_all(names, used, self.excluded, judge)
        elif named is None and numeric is not None:
            selection = self.select_numeric(numeric)
        check_declared(options.further, self.schema.tables)
        steps = self.schema.cohort.steps if self.schema.cohort else {}
        table, rows = self.read(columns_of(None, selection.columns | steps) if selection else None)
        if selection:
            notices = (*table.notices, *selection.notices)
            inferred = table.inferred if named else (self.by_stored_type, DATES_INFERRED)
            if options.all_columns:
                inferred = (*table.inferred, KINDS_INFERRED)
            table = replace(table, columns=selection.columns, inferred=inferred, notices=notices)
        main = TableRows(replace(table, repeats=self.repeats), rows)
        return _assemble(main, self, scratch, per_person)

    def select_numeric(self, numeric: Collection[int], empty: Collection[int] = ()) -> Selection:
        def judge(names: Sequence[str]) -> list[str]:
            loadable = set(self.search.names)  # a frame's complex numbers are not
            return dates_among(self.search.first, [name for name in names if name in loadable])

        return select_numeric(self.names, numeric, self.excluded, empty, judge)

    def _measurements(self, numeric: Collection[int] | None) -> Columns:
        """The columns that a run takes when none is named, if there are any."""
        with suppress(NoColumnError):
            return (
                self.read(None).table if numeric is None else self.select_numeric(numeric)
            ).columns
        return {}


def _assemble(main: TableRows, opened: Opened, scratch: Path | None, per_person: bool) -> Table:
    """`main.table` lists all the columns in use, of which its rows hold only its own."""
    table, schema = main.table, opened.schema
    if main.rows is None:
        return table
    inputs: dict[str | None, Input] = {None: main.rows}
    inferred, notices = list(table.inferred), list(table.notices)
    for name in further_tables(table.columns):
        declared = schema.tables[name]
        person = declared.person or table.person
        own = Schema(person=person, layout=declared.layout, as_of=schema.as_of)
        try:
            further, rows = opened.read_further(name, own, columns_of(name, table.columns))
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
