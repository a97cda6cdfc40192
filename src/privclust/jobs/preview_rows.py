"""Where a preview's rows come from: a schema alone, a public file, or a public frame."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from privclust.curator.declared import with_bounds
from privclust.engines.threads import Threads
from privclust.errors import ParameterError, TableError
from privclust.evaluate.preview.stand_in import StandIn
from privclust.jobs import Notify
from privclust.jobs.bounds import DeclaredBounds
from privclust.parameters import check_whole
from privclust.tables.features import collected
from privclust.tables.frames import as_table
from privclust.tables.names import locate
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table
from privclust.tables.schema import Schema
from privclust.tables.table import Table

MOST_PEOPLE = 10**10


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
    source: str | Path,
    reading: ReadOptions,
    bounds: DeclaredBounds,
    people: int | None,
    clusters: int | None,
    notify: Notify,
) -> StandIn:
    with TemporaryDirectory(prefix="privclust-") as scratch:

        def read(schema: Schema) -> Table:
            file = open_table(source, replace(reading, schema=schema))
            return with_bounds(file.table(Path(scratch)), bounds)

        return _like(read, reading.schema or Schema(), people, clusters, notify)


def like_frame(
    data: Any,
    tables: Mapping[str, Any] | None,
    schema: Schema,
    people: int | None,
    clusters: int | None,
    notify: Notify,
) -> StandIn:
    data = collected(data)
    return _like(lambda own: as_table(data, own, tables=tables), schema, people, clusters, notify)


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
    if not (own := sum(one_each.blocks.run(len, "Counting"))):
        raise TableError("The table has no rows to preview on. Give another, or only a schema.")
    return StandIn.like(table, own, people or own, clusters)


def _check_people(people: int) -> None:
    check_whole("The number of people", people)
    if people > MOST_PEOPLE:
        raise ParameterError(f"There are not {people:,} people. Give at most {MOST_PEOPLE:,}.")
