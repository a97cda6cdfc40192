"""Where a preview's rows come from: a schema alone, a public file, or a public frame."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from privclust.engines.threads import Threads
from privclust.errors import ParameterError, TableError
from privclust.evaluate.preview.stand_in import StandIn
from privclust.handover.records import COPY
from privclust.runs.bounds import DeclaredBounds
from privclust.runs.folder import find_file
from privclust.schema.schema import Schema
from privclust.support.checks import check_whole
from privclust.support.names import locate
from privclust.support.progress import Notify
from privclust.tables.cells.selection import further_tables
from privclust.tables.declared import with_bounds
from privclust.tables.escapes import unescaped
from privclust.tables.features import collected
from privclust.tables.frames import as_table, header_of, is_path
from privclust.tables.lines import dated, event_names
from privclust.tables.options import CHOSEN, NAMES, ReadOptions
from privclust.tables.read import open_table
from privclust.tables.table import Table

LEAST_PEOPLE, MOST_PEOPLE = 10, 10**10
_OF_VALUES = {
    *("role", "weight", "bounds", "scale", "quartiles", "whole"),
    *("categories", "other", "discover", "cluster_on"),
}


def made_up(
    reading: ReadOptions, bounds: DeclaredBounds, people: int | None, clusters: int | None
) -> StandIn:
    schema = reading.schema
    if not (schema and schema.columns):
        raise ParameterError(
            "A preview needs the columns and their bounds. Give a --schema that declares them, or "
            "a public or synthetic table with --like."
        )
    if people is None:
        raise ParameterError("A preview needs the table's size. Give --people, as a round number.")
    _check_people(people)
    names = list(schema.columns)
    gone = locate(reading.exclude, names)
    used = [names[at] for at in locate(reading.columns or names, names) if at not in gone]
    empty = Table({name: schema.columns[name] for name in used}, Threads().blocks([]))
    schema = schema.published(reading.person_column, with_bounds(empty, bounds).columns)
    return StandIn.made_up(schema, people, clusters)


def like_file(
    source: str,
    reading: ReadOptions,
    bounds: DeclaredBounds,
    people: int | None,
    clusters: int | None,
    notify: Notify,
) -> StandIn:
    schema = reading.schema or Schema()
    if (copy := find_file(Path(source), COPY)).name == COPY:  # and not all of a copy's folder
        source = str(copy)
    with suppress(TableError):  # then it is no copy, and may need the schema's layout
        bare = open_table(source, replace(reading, schema=None), use=NAMES)
        if _is_copy(unescaped(bare, schema.columns).names, schema):
            schema = _for_copy(schema).without_layouts()
    with TemporaryDirectory(prefix="privclust-") as scratch:

        def read(own: Schema) -> Table:
            opened = open_table(source, replace(reading, schema=own), use=CHOSEN)
            file = unescaped(opened, own.columns)
            return with_bounds(file.table(Path(scratch)), bounds)

        return _like(read, _without_files(schema, reading.further), people, clusters, notify)


def like_data(
    data: Any,
    tables: Mapping[str, Any] | None,
    schema: Schema,
    people: int | None,
    clusters: int | None,
    notify: Notify,
) -> StandIn:
    if is_path(data := collected(data)) and not tables:
        return like_file(fspath(data), ReadOptions(schema), {}, people, clusters, notify)
    if not tables and _is_copy(header_of(data)[0] or (), schema):
        schema = _for_copy(schema)
    read = partial(as_table, data, tables=tables)
    return _like(read, _without_files(schema, tables or ()), people, clusters, notify)


def _without_files(schema: Schema, given: Collection[str]) -> Schema:
    """The files that a schema names are the private ones, and must not be read."""
    for name in further_tables(schema.columns):
        if name not in given and not schema.tables[name].name:
            raise ParameterError(
                f"A preview never reads the schema's file for the table {name!r}. Give a public or "
                f"synthetic one, with --with {name}=FILE or in Python `tables`."
            )
    tables = {name: own.model_copy(update={"file": None}) for name, own in schema.tables.items()}
    return schema.model_copy(update={"tables": tables})


def _is_copy(names: Sequence[str], schema: Schema) -> bool:
    """Whether it has the schema's columns and no other, as a synthetic copy does."""
    written = {*schema.columns, *event_names(schema.columns).values()}
    return bool(names) and set(names) == written and not schema.rows_per_person


def _for_copy(schema: Schema) -> Schema:
    """A copy has a row for each person, whose values are already derived."""
    if not (schema.person or any(column.source for column in schema.columns.values())):
        return schema
    columns = {name: each.model_dump(include=_OF_VALUES) for name, each in schema.columns.items()}
    for name, flag in event_names(schema.columns).items():
        columns[name]["event"] = flag
    for name in dated(schema.columns):
        columns[name] |= schema.columns[name].model_dump(include={"since"})
    return Schema.model_validate({"columns": columns, "as_of": schema.as_of})


def _like(
    read: Callable[[Schema], Table],
    schema: Schema,
    people: int | None,
    clusters: int | None,
    notify: Notify,
) -> StandIn:
    if people is not None:
        _check_people(people)
    table = one_each = read(schema)
    notify(table.notices)
    if schema.rows_per_person:
        one_each = read(schema.model_copy(update={"rows_per_person": 1}))
    if (own := sum(one_each.blocks.run(len, "Counting"))) < LEAST_PEOPLE:
        raise TableError(
            f"The table has under {LEAST_PEOPLE} people to draw. Give another, or only a schema."
        )
    return StandIn.like(table, own, people or own, clusters)


def _check_people(people: int) -> None:
    check_whole("The number of people", people, LEAST_PEOPLE)
    if people > MOST_PEOPLE:
        raise ParameterError(f"There are not {people:,} people. Give at most {MOST_PEOPLE:,}.")
