"""Which columns a command needs of a table that is fetched."""

from collections.abc import Iterator
from dataclasses import replace

from privclust.errors import TableError
from privclust.schema.columns import by_kind, names_read
from privclust.schema.schema import Schema
from privclust.support.names import find, listed, tidy
from privclust.tables.options import ReadOptions, Use
from privclust.tables.sources.snapshot import Fetchable
from privclust.tables.sources.source import Source


def fetch(table: Fetchable, options: ReadOptions, use: Use, *, shared: bool) -> Source:
    """A name that the table lacks is passed over here. It is reported where it is needed."""
    withheld, schemas = tidy(table.withheld), list(filter(None, (options.schema, use.saved)))
    known = (*table.named, *withheld)
    named = [*options.columns, *(use.also or ()), *filter(None, [options.person_column])]
    named += (name for schema in schemas for name in _read_by(schema, options))
    wanted = {find(name, known) for name in named}
    mentioned = (*options.exclude, *(options.schema.columns if options.schema else ()))
    if refused := (wanted | {find(name, known) for name in mentioned}) & set(withheld):
        raise TableError(
            f"The role may not read {listed([name for name in withheld if name in refused])}. Have "
            "it granted SELECT, or else name the column neither in an option nor in the schema."
        )
    is_chosen = bool(options.columns) or any(schema.columns for schema in schemas)
    if use.also is None or options.all_columns:
        wanted.update(table.named)
    elif not is_chosen:
        wanted |= table.numeric - {find(name, known) for name in options.exclude}
    source = table.snapshot([n for n in table.named if n in wanted], use.rows, shared=shared)
    states_unit = options.person_column or any(schema.states_unit for schema in schemas)
    if not withheld or (is_chosen and states_unit and not options.all_columns):
        return source
    notice = (
        f"The role may not read {listed(withheld)}, so nothing there is used, or searched for "
        "people who repeat."
    )
    return replace(source, notices=(*source.notices, notice))


def _read_by(schema: Schema, options: ReadOptions) -> Iterator[str]:
    """The main table's columns that are read for those of the schema that the options leave."""
    names = tuple(schema.columns)
    chosen = {find(name, names) for name in options.columns or names}
    chosen -= {find(name, names) for name in options.exclude}
    columns = {n: c for n, c in schema.columns.items() if n in chosen}
    columns |= by_kind(schema.columns).weights | (schema.cohort.steps if schema.cohort else {})
    yield from filter(None, [schema.person])
    for name, column in columns.items():
        if not column.table:
            yield from names_read(name, column)
