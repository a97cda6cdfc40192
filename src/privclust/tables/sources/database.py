"""A table or view of a database, read by one query."""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from privclust.errors import TableError, needs_extra
from privclust.support.names import may_hold_password
from privclust.tables.cells.series import to_series
from privclust.tables.sources.catalog import choose_table
from privclust.tables.sources.snapshot import Batch, Fetchable, Fetched, Field, batch_rows
from privclust.tables.sources.source import ReadAs

with needs_extra("database", "Reading a database"):
    import sqlalchemy as sa

    from privclust.tables.sources import postgres

PASSWORD = "PRIVCLUST_DB_PASSWORD"
_SECRET = re.compile("password|passwd|pwd|secret|token", re.IGNORECASE)
_NUMBERS = (sa.Integer, sa.Numeric, sa.Float, sa.Boolean)
_UNTYPED = (sa.types.NullType, sa.BLOB)
_MAJORITY = 0.8
_PLAIN = {int: pl.Int64, float: pl.Float64, str: pl.String}
_GRANT = "Have the role granted SELECT on the columns in use, and USAGE on their schema."
_REMEDIES = {  # by the start of the error's SQLSTATE
    "42501": _GRANT,
    "57014": "Have the role's statement_timeout raised, or use fewer columns.",
    "55000": "If it is a materialised view, refresh it.",
    "22": "Mend the view, or the cell that it fails on.",
}

Connect = Callable[[], AbstractContextManager[sa.Connection]]


def parse_url(text: str) -> sa.URL:
    """No message repeats `text`, which may hold a password."""
    try:
        url = sa.make_url(re.sub("^postgres:", "postgresql:", text))
    except (sa.exc.ArgumentError, ValueError):
        raise TableError(
            "The database's URL is malformed. Write it as postgresql://user@host:port/database."
        ) from None
    if url.password is not None or _SECRET.search(str(dict(url.query))) or may_hold_password(text):
        raise TableError(
            "The database's URL holds a password, which others can see in the list of processes "
            f"and in the shell's history. Take it out, and put it in the variable {PASSWORD}."
        )
    return url


def open_sqlite(file: Path, table: str | None) -> Fetchable:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)
        connection.text_factory = partial(bytes.decode, errors="replace")
        return connection

    engine = sa.create_engine("sqlite://", creator=connect, poolclass=sa.NullPool)
    return _open(partial(_connected, engine, str(file)), file, table)


def open_server(url: sa.URL, table: str | None, encoding: str | None) -> Fetchable:
    shown = url.set(query={}).render_as_string()
    own = postgres.for_driver(url) if url.get_backend_name() == "postgresql" else url
    try:
        secret = os.environ.get(PASSWORD) or None
        engine = sa.create_engine(own.set(password=secret), poolclass=sa.NullPool)
    except (sa.exc.SQLAlchemyError, ImportError) as error:
        raise _refusal(shown, error) from None
    return _open(partial(_connected, engine, shown), Path(url.database or ""), table, url, encoding)


def _open(
    connect: Connect,
    file: Path,
    wanted: str | None,
    url: sa.URL | None = None,
    encoding: str | None = None,
) -> Fetchable:
    with connect() as connection:
        is_postgres = url and connection.dialect.name == "postgresql"
        zone = postgres.zone_of(connection, url) if url and is_postgres else None
        inspector = sa.inspect(connection)
        tables_in, offered = partial(_tables, inspector), partial(_other_schemas, inspector)
        schema, name = choose_table(wanted, tables_in, inspector.get_schema_names, offered)
        key = inspector.get_pk_constraint(name, schema)["constrained_columns"]
        if connection.dialect.name == "sqlite" and name in inspector.get_table_names(schema):
            key = key or ["_rowid_"]  # or an index that has these columns would give its own order
        table = sa.table(_quoted(name), schema=schema and _quoted(schema))
        relation = postgres.Relation.of(connection, schema, name, zone) if is_postgres else None
        if relation:
            fields = relation.fields
        else:
            fields = _fields(connection, table, inspector.get_columns(name, schema))
    if relation and relation.withheld and not fields:
        raise TableError(f"The role may read no column of the table {name!r}. {_GRANT}")
    if not fields:
        raise TableError(f"The table {name!r} has no columns. Choose another with --table.")
    if not relation:
        return Fetchable(file, fields, _Query(connect, table, key).batches)
    key = [] if set(key) & set(relation.withheld) else key
    codec = (encoding or "UTF-8") if relation.holds_bytes else None
    query = _Query(connect, table, key, relation, codec)
    return Fetchable(file, fields, query.batches, relation.notices, relation.withheld)


@dataclass(frozen=True)
class _Query:
    connect: Connect
    table: sa.TableClause
    key: Sequence[str]
    relation: "postgres.Relation | None" = None
    codec: str | None = None
    """For text that arrives as bytes."""

    def batches(self, fields: Sequence[Field], most: int | None) -> Iterator[Batch]:
        columns, relation = [_column(each.name) for each in fields], self.relation
        query = sa.select(*(map(relation.selected, columns) if relation else columns))
        # By the table's own name, as a bare one could mean the column after its conversion.
        order = sa.table(self.table.name, *map(_column, self.key), schema=self.table.schema)
        query = query.select_from(order).order_by(*order.columns).limit(most)
        with self.connect() as connection:
            if relation:
                relation.start(connection)
            if relation and relation.can_copy(connection):
                yield from relation.copied(connection, query, fields)
                return
            rows = connection.execution_options(yield_per=batch_rows(len(fields))).execute(query)
            for batch in rows.partitions():
                yield Batch(list(map(self._fetched, zip(*batch, strict=True))))

    def _fetched(self, cells: Sequence[Any]) -> Fetched:
        if self.codec:
            cells = [_decoded(cell, self.codec) for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
        if len(kinds) == 1 and (dtype := _PLAIN.get(kinds.pop())):
            with suppress(TypeError, OverflowError, UnicodeError):  # as for an unsigned integer
                return Fetched(pl.Series(cells, dtype=dtype))
        return Fetched(to_series(cells, ReadAs.STORED), to_series(cells, ReadAs.TEXT))


def _fields(
    connection: sa.Connection, table: sa.TableClause, columns: Sequence[Any]
) -> list[Field]:
    """By declared type. SQLite has none for what a view computes, and there most cells decide."""
    numeric = {each["name"]: isinstance(each["type"], _NUMBERS) for each in columns}
    untyped = [each["name"] for each in columns if isinstance(each["type"], _UNTYPED)]
    if untyped and connection.dialect.name == "sqlite":
        stored = (sa.func.typeof(_column(name)) for name in untyped)
        shares = (sa.func.avg(sa.func.nullif(t, "null").in_(["integer", "real"])) for t in stored)
        found = connection.execute(sa.select(*shares).select_from(table)).one()
        numeric |= {n: (share or 0) >= _MAJORITY for n, share in zip(untyped, found, strict=True)}
    return [Field(*each) for each in numeric.items()]


def _other_schemas(inspector: sa.Inspector) -> list[str]:
    if inspector.dialect.name != "postgresql":  # elsewhere, another schema is another database
        return []
    own = {inspector.default_schema_name, "information_schema"}
    return sorted(set(inspector.get_schema_names()) - own)


def _tables(inspector: sa.Inspector, schema: str | None) -> list[str]:
    names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
    if inspector.dialect.name == "postgresql":
        names += inspector.get_materialized_view_names(schema)
    return sorted(names)


def _quoted(name: str) -> sa.quoted_name:
    return sa.quoted_name(name, quote=True)


def _column(name: str) -> sa.ColumnClause[Any]:
    """Without a type, so that no cell is converted, and none can fail a conversion."""
    return sa.column(_quoted(name))


def _decoded(cell: Any, codec: str) -> Any:
    # Escapes keep two identifiers apart, where one mark for every bad byte would join them.
    return str(cell, codec, "backslashreplace") if isinstance(cell, bytes | memoryview) else cell


@contextmanager
def _connected(engine: sa.Engine, shown: str) -> Iterator[sa.Connection]:
    driver: Any = engine.dialect.dbapi
    try:
        with engine.connect() as connection:
            yield connection
    except (sa.exc.SQLAlchemyError, driver.Error, UnicodeError) as error:
        raise _refusal(shown, error) from None


def _refusal(shown: str, error: Exception) -> TableError:
    if isinstance(error, sa.exc.NoSuchModuleError | ImportError):
        return TableError(
            f"No driver is installed for {shown} ({error}). Install its SQLAlchemy driver, or "
            "give a file on this machine."
        )
    error = getattr(error, "orig", error)
    cause, state = str(error), getattr(error, "sqlstate", None) or ""
    for variable in (PASSWORD, "PGPASSWORD"):
        if password := os.environ.get(variable):
            cause = cause.replace(password, "***")
    cause = cause.strip().partition("\n")[0].rstrip(".")
    remedy = (
        f"Check that the server runs, the URL, and the password in {PASSWORD}."
        if "://" in shown
        else "Check the file, or copy it again."
    )
    remedy = next((own for start, own in _REMEDIES.items() if state.startswith(start)), remedy)
    return TableError(f"Cannot read the database {shown}: {cause}. {remedy}")
