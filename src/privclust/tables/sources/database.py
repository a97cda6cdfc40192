"""A table or view of a database, read by one query."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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

PASSWORD = "PRIVCLUST_DB_PASSWORD"
_SECRET = re.compile("password|passwd|pwd|secret|token", re.IGNORECASE)
_NUMBERS = (sa.Integer, sa.Numeric, sa.Float, sa.Boolean)
_CONNECT_SECONDS = 15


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

    with _reading(str(file)):
        return _read(sa.create_engine("sqlite://", creator=connect), file, table)


def open_server(url: sa.URL, table: str | None) -> Source:
    shown = url.set(query={}).render_as_string()
    if url.drivername in ("postgresql", "postgresql+psycopg", "postgresql+psycopg2"):
        url = url.set(query={"connect_timeout": str(_CONNECT_SECONDS), **url.query})
    with _reading(shown):
        engine = sa.create_engine(url.set(password=os.environ.get(PASSWORD) or None))
        return _read(engine, Path(url.database or ""), table)


def _read(engine: sa.Engine, file: Path, wanted: str | None) -> Source:
    try:
        with engine.connect() as connection:
            inspector = sa.inspect(connection)
            schema, name = _choose_table(inspector, wanted)
            columns = inspector.get_columns(name, schema)
            if not columns:
                raise TableError(f"The table {name!r} has no columns. Choose another --table.")
            fields = [column["name"] for column in columns]
            numeric = [isinstance(column["type"], _NUMBERS) for column in columns]
            key = inspector.get_pk_constraint(name, schema)["constrained_columns"]
            # Columns without a type are not converted, so no cell can fail a conversion.
            table = sa.table(
                _quoted(name),
                *(sa.column(_quoted(field)) for field in fields),
                schema=schema and _quoted(schema),
            )
            # PostgreSQL has cells that Python lacks, such as the date "infinity".
            as_text = engine.dialect.name == "postgresql"
            query = sa.select(
                *(
                    sa.cast(column, sa.Text).label(None) if as_text and not number else column
                    for column, number in zip(table.columns, numeric, strict=True)
                )
            ).order_by(*(table.columns[field] for field in key))
            rows = connection.execution_options(yield_per=batch_rows(len(fields))).execute(query)
            return snapshot(file, fields, numeric, map(_batch, rows.partitions()))
    finally:
        engine.dispose()


def _choose_table(inspector: sa.Inspector, wanted: str | None) -> tuple[str | None, str]:
    """Its schema and name, as the database spells them."""
    names = _tables(inspector, None)
    if wanted is None:
        if len(names) != 1:
            raise TableError(
                f"The database holds {listed(names) or 'no table'}. Choose one with --table."
            )
        return None, names[0]
    schema, dot, rest = wanted.partition(".")
    qualified = wanted not in names and dot and schema in inspector.get_schema_names()
    if qualified:
        names, wanted = _tables(inspector, schema), rest
    try:
        return schema if qualified else None, names[locate([wanted], names)[0]]
    except TableError:
        raise TableError(
            f"The database has no table {wanted!r}. It holds {listed(names) or 'none'}."
        ) from None


def _tables(inspector: sa.Inspector, schema: str | None) -> list[str]:
    names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
    if inspector.dialect.name == "postgresql":
        names += inspector.get_materialized_view_names(schema)
    return sorted(names)


def _quoted(name: str) -> sa.quoted_name:
    return sa.quoted_name(name, quote=True)


def _batch(rows: Sequence[Sequence[Any]]) -> Batch:
    columns = list(zip(*rows, strict=True))
    return Batch(
        text=[to_series(cells, ReadAs.TEXT) for cells in columns],
        stored=[to_series(cells, ReadAs.STORED) for cells in columns],
    )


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
