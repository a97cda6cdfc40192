"""A table or view of a DuckDB file, read by one query, as Arrow batches."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from privclust.errors import TableError, needs_extra
from privclust.tables.cells.series import widened
from privclust.tables.sources.catalog import choose_table, quoted, type_notices
from privclust.tables.sources.snapshot import Batch, Fetchable, Fetched, Field, batch_rows

with needs_extra("database", "Reading a database"):
    import duckdb

_NUMBER = re.compile(r"U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE|BOOLEAN|DECIMAL\([0-9, ]+\)")
_VAST = ("HUGEINT", "UHUGEINT")  # a sum in a view is one
_LIST = re.compile(rf"({_NUMBER.pattern}|VARCHAR)\[[0-9]*\]")
_ZONED = "TIMESTAMP WITH TIME ZONE"
_HERE = "database_name = current_database()"


def open_duckdb(file: Path, table: str | None) -> Fetchable:
    with _connected(file) as connection:

        def listing(query: str, *values: object) -> list[str]:
            return [name for (name,) in connection.execute(query, values).fetchall()]

        def tables_in(schema: str | None) -> list[str]:
            query = f"select distinct table_name from duckdb_columns() where {_HERE}"
            return listing(f"{query} and schema_name = ? order by 1", schema or "main")

        schemas = listing(f"select schema_name from duckdb_schemas() where {_HERE} order by 1")
        others = [schema for schema in schemas if schema != "main"]
        schema, name = choose_table(table, tables_in, schemas.copy, others.copy)
        (database,) = listing("select current_database()")
        relation = quoted(database, schema or "main", name)
        types = {row[0]: row[1] for row in connection.execute(f"describe {relation}").fetchall()}

    def notices(fields: Sequence[Field]) -> Iterator[str]:
        found = ([f.name for f in fields if types[f.name] == kind] for kind in ("INTERVAL", _ZONED))
        return type_notices(next(found), next(found), "make a view that converts them")

    fields = [
        Field(column, bool(_NUMBER.fullmatch(kind)) or kind in (*_VAST, "INTERVAL"))
        for column, kind in types.items()
    ]
    return Fetchable(file, fields, partial(_batches, file, relation, types), notices)


def _batches(
    file: Path, relation: str, types: dict[str, str], fields: Sequence[Field], most: int | None
) -> Iterator[Batch]:
    cells = ", ".join(_selected(quoted(each.name), types[each.name]) for each in fields)
    step = batch_rows(len(fields))
    with _connected(file) as connection:
        rows = connection.sql(f"select {cells} from {relation}")
        for batch in pa.RecordBatchReader.from_stream(rows.limit(most) if most else rows):
            for start in range(0, len(batch), step):
                columns = map(pl.Series, batch.slice(start, step).columns)
                yield Batch(list(map(_fetched, fields, columns)))


def _selected(column: str, kind: str) -> str:
    if _NUMBER.fullmatch(kind) or _LIST.fullmatch(kind):
        return column
    if kind == "INTERVAL":
        return f"epoch({column}) / 86400"
    return f"cast({column} as varchar)"  # it has cells that Polars lacks, as the date "infinity"


def _fetched(field: Field, cells: pl.Series) -> Fetched:
    is_vast = field.is_number and cells.dtype == pl.String
    return Fetched(cells.cast(pl.Float64), cells) if is_vast else Fetched(widened(cells))


@contextmanager
def _connected(file: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    # Reading a file must not download anything, nor spill rows to a folder beside it.
    settings: dict[str, Any] = {"autoinstall_known_extensions": "false", "temp_directory": ""}
    try:
        with closing(duckdb.connect(file.absolute(), read_only=True, config=settings)) as database:
            database.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
            yield database
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        is_open = "lock" in cause or "different configuration" in cause
        remedy = "Close it in other programs." if is_open else "Check the file, and any view in it."
        raise TableError(f"Cannot read the database {file}: {cause}. {remedy}") from None
