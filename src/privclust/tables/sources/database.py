"""A table or view of a database, read by one query."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from privclust.errors import TableError, needs_extra
from privclust.support.names import listed, locate, may_hold_password
from privclust.tables.cells.series import to_series
from privclust.tables.sources.snapshot import Batch, batch_rows, snapshot
from privclust.tables.sources.source import ReadAs, Source

with needs_extra("database", "Reading a database"):
    import sqlalchemy as sa

    from privclust.tables.sources import postgres

PASSWORD = "PRIVCLUST_DB_PASSWORD"
_SECRET = re.compile("password|passwd|pwd|secret|token", re.IGNORECASE)
_NUMBERS = (sa.Integer, sa.Numeric, sa.Float, sa.Boolean)
_UNTYPED = (sa.types.NullType, sa.BLOB)
_MAJORITY = 0.8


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


def open_sqlite(file: Path, table: str | None) -> Source:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)
        connection.text_factory = partial(bytes.decode, errors="replace")
        return connection

    engine = sa.create_engine("sqlite://", creator=connect)
    with _reading(str(file)), _connected(engine) as connection:
        return _read(connection, file, table)


def open_server(url: sa.URL, table: str | None, encoding: str | None) -> Source:
    with _reading(url.set(query={}).render_as_string()):
        own = postgres.for_driver(url) if url.get_backend_name() == "postgresql" else url
        engine = sa.create_engine(own.set(password=os.environ.get(PASSWORD) or None))
        with _connected(engine) as connection:
            is_postgres = engine.dialect.name == "postgresql"
            session = postgres.Session.start(connection, url) if is_postgres else None
            return _read(connection, Path(url.database or ""), table, session, encoding)


@contextmanager
def _connected(engine: sa.Engine) -> Iterator[sa.Connection]:
    try:
        with engine.connect() as connection:
            yield connection
    finally:
        engine.dispose()


def _read(
    connection: sa.Connection,
    file: Path,
    wanted: str | None,
    session: postgres.Session | None = None,
    encoding: str | None = None,
) -> Source:
    inspector = sa.inspect(connection)
    schema, name = _choose_table(inspector, wanted)
    columns = inspector.get_columns(name, schema)
    if not columns:
        raise TableError(f"The table {name!r} has no columns. Choose another with --table.")
    fields = [column["name"] for column in columns]
    # Columns without a type are not converted, so no cell can fail a conversion.
    table = sa.table(
        _quoted(name),
        *(sa.column(_quoted(field)) for field in fields),
        schema=schema and _quoted(schema),
    )
    numeric = _numeric(connection, table, [column["type"] for column in columns])
    key = inspector.get_pk_constraint(name, schema)["constrained_columns"]
    query = sa.select(
        *(
            session.as_text(column) if session and not number else column
            for column, number in zip(table.columns, numeric, strict=True)
        )
    ).order_by(*(table.columns[field] for field in key))
    rows = connection.execution_options(yield_per=batch_rows(len(fields))).execute(query)
    codec = (encoding or "UTF-8") if session and session.holds_bytes else None
    source = snapshot(file, fields, numeric, map(partial(_batch, codec), rows.partitions()))
    return replace(source, notices=tuple(session.notices(columns))) if session else source


def _numeric(connection: sa.Connection, table: sa.TableClause, types: Sequence[Any]) -> list[bool]:
    """By declared type. SQLite has none for what a view computes, and there most cells decide."""
    numeric = [isinstance(each, _NUMBERS) for each in types]
    untyped = [at for at, each in enumerate(types) if isinstance(each, _UNTYPED)]
    if untyped and connection.dialect.name == "sqlite":
        stored = (sa.func.typeof(table.columns[at]) for at in untyped)
        shares = (sa.func.avg(sa.func.nullif(t, "null").in_(["integer", "real"])) for t in stored)
        for at, share in zip(untyped, connection.execute(sa.select(*shares)).one(), strict=True):
            numeric[at] = (share or 0) >= _MAJORITY
    return numeric


def _choose_table(inspector: sa.Inspector, wanted: str | None) -> tuple[str | None, str]:
    """Its schema and name, as the database spells them."""
    names = _tables(inspector, None)
    if wanted is None:
        if len(names) != 1:
            raise TableError(f"The database {_holdings(inspector)}")
        return None, names[0]
    schema, dot, rest = wanted.partition(".")
    qualified = wanted not in names and dot and schema in inspector.get_schema_names()
    if qualified:
        names, wanted = _tables(inspector, schema), rest
    try:
        return schema if qualified else None, names[locate([wanted], names)[0]]
    except TableError:
        holdings = _holdings(inspector)
        raise TableError(f"The database has no table {wanted!r}. It {holdings}") from None


def _holdings(inspector: sa.Inspector) -> str:
    """Every table that can be chosen, as it is to be named."""
    names = _tables(inspector, None)
    if inspector.dialect.name == "postgresql":  # elsewhere, another schema is another database
        others = set(inspector.get_schema_names()) - {inspector.default_schema_name}
        for schema in sorted(others - {"information_schema"}):
            names += (f"{schema}.{name}" for name in _tables(inspector, schema))
    if not names:
        return "holds no table. Check that it is the right one."
    return f"holds {listed(names, len(names))}. Choose one with --table."


def _tables(inspector: sa.Inspector, schema: str | None) -> list[str]:
    names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
    if inspector.dialect.name == "postgresql":
        names += inspector.get_materialized_view_names(schema)
    return sorted(names)


def _quoted(name: str) -> sa.quoted_name:
    return sa.quoted_name(name, quote=True)


def _batch(codec: str | None, rows: Sequence[Sequence[Any]]) -> Batch:
    """`codec` is for text that arrives as bytes."""
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True))
    if codec:
        columns = [[_decoded(cell, codec) for cell in cells] for cells in columns]
    return Batch(
        text=[to_series(cells, ReadAs.TEXT) for cells in columns],
        stored=[to_series(cells, ReadAs.STORED) for cells in columns],
    )


def _decoded(cell: Any, codec: str) -> Any:
    # Escapes keep two identifiers apart, where one mark for every bad byte would join them.
    return str(cell, codec, "backslashreplace") if isinstance(cell, bytes | memoryview) else cell


@contextmanager
def _reading(shown: str) -> Iterator[None]:
    try:
        yield
    except (sa.exc.NoSuchModuleError, ImportError) as error:
        raise TableError(
            f"No driver is installed for {shown} ({error}). Install its SQLAlchemy driver, or "
            "give a file on this machine."
        ) from None
    except (sa.exc.SQLAlchemyError, UnicodeError) as error:
        cause = str(getattr(error, "orig", error))
        for variable in (PASSWORD, "PGPASSWORD"):
            if password := os.environ.get(variable):
                cause = cause.replace(password, "***")
        cause = cause.strip().partition("\n")[0].rstrip(".")
        remedy = (
            f"Check that the server runs, the URL, and the password in {PASSWORD}."
            if "://" in shown
            else "Check the file, or copy it again."
        )
        raise TableError(f"Cannot read the database {shown}: {cause}. {remedy}") from None
