"""A PostgreSQL session in which no setting of the server or the user changes how a cell reads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from privclust.errors import TableError
from privclust.tables.sources.catalog import ZONE, quoted, type_notices
from privclust.tables.sources.snapshot import Batch, Fetched, Field, batch_rows

_CONNECT_SECONDS = 15
_ON_LIBPQ = ("postgresql", "postgresql+psycopg", "postgresql+psycopg2")
_SETTINGS = {
    "DateStyle": "ISO",  # for output alone, so a view still parses its own text as it did
    "IntervalStyle": "postgres",
    "bytea_output": "hex",
    "extra_float_digits": "1",  # as many as tell a number from its neighbours, and no more
    "enable_indexonlyscan": "off",  # which would order the rows by the columns that are fetched
}
_WHOLE, _EXACT = ("int2", "int4", "int8"), ("numeric", "money")
_NUMBERS = (*_WHOLE, *_EXACT, "float4", "float8", "bool", "interval")
# A domain counts as the type that it is built on.
_COLUMNS = sa.text("""
    with recursive own (place, name, type, granted) as (
        select attnum, attname, atttypid, has_column_privilege(attrelid, attnum, 'select')
        from pg_attribute where attrelid = cast(:table as regclass)
        and attnum > 0 and not attisdropped
      union all
        select place, name, typbasetype, granted
        from own join pg_type on oid = type where typtype = 'd'
    )
    select name, typname, granted from own join pg_type on oid = type
    where typtype <> 'd' order by place
""")


def for_driver(url: sa.URL) -> sa.URL:
    url = url.difference_update_query([ZONE])
    if url.drivername not in _ON_LIBPQ:
        return url
    query = {"connect_timeout": str(_CONNECT_SECONDS), **url.query, "client_encoding": "UTF8"}
    return url.set(query=query)


def zone_of(connection: sa.Connection, url: sa.URL) -> str | None:
    """As the user named it. Without one, it is UTC."""
    zone = url.normalized_query.get(ZONE, [None])[-1]
    # The server would also take "-05:00", and put it east of Greenwich.
    known = sa.text("select name from pg_timezone_names where lower(name) = lower(:zone)")
    if zone is not None and not connection.scalar(known, {"zone": zone}):
        raise TableError(
            f"The server knows no time zone {zone!r}. Name one as in ?{ZONE}=America/New_York."
        )
    return zone


@dataclass(frozen=True)
class Relation:
    """A table or a view."""

    types: Mapping[str, str]
    """Of the columns that the role may read."""
    withheld: Sequence[str]
    zone: str | None
    holds_bytes: bool
    """Whether the database has no encoding, so that converting one cell could fail the query."""

    @classmethod
    def of(cls, connection: sa.Connection, schema: str | None, name: str, zone: str | None) -> Self:
        columns = connection.execute(_COLUMNS, {"table": quoted(schema, name)}).all()
        encoding = connection.scalar(sa.select(sa.func.current_setting("server_encoding")))
        types = {column: kind for column, kind, granted in columns if granted}
        withheld = [column for column, _, granted in columns if not granted]
        return cls(types, withheld, zone, encoding == "SQL_ASCII")

    @property
    def fields(self) -> list[Field]:
        return [Field(name, kind in _NUMBERS) for name, kind in self.types.items()]

    def start(self, connection: sa.Connection) -> None:
        """The settings last for the connection's transaction."""
        for name, value in (_SETTINGS | {"TimeZone": self.zone or "UTC"}).items():
            connection.execute(sa.select(sa.func.set_config(name, value, True)))

    def selected(self, column: sa.ColumnClause[Any]) -> sa.ColumnElement[Any]:
        kind = self.types[column.name]
        if kind == "money":  # whose text has a currency's sign and marks
            return sa.cast(column, sa.Numeric).label(None)
        if kind == "interval":
            seconds = sa.cast(sa.extract("epoch", column), sa.Double)
            return seconds.op("/")(sa.literal_column("86400")).label(None)
        if kind in _NUMBERS:
            return column
        # PostgreSQL has cells that Python lacks, such as the date "infinity".
        text = sa.cast(column, sa.Text)
        return (sa.func.convert_to(text, "SQL_ASCII") if self.holds_bytes else text).label(None)

    def can_copy(self, connection: sa.Connection) -> bool:
        return connection.dialect.driver == "psycopg" and not self.holds_bytes

    def copied(
        self, connection: sa.Connection, query: sa.Select[Any], fields: Sequence[Field]
    ) -> Iterator[Batch]:
        """By COPY, so that no cell becomes a Python object."""
        # After a first cell, no row is a blank line, and none begins with a byte order mark.
        query = query.with_only_columns(sa.literal_column("0"), *query.selected_columns)
        dialect = postgresql.dialect(paramstyle="named")  # type: ignore[no-untyped-call]
        text = query.compile(dialect=dialect, compile_kwargs={"literal_binds": True})
        schema = dict.fromkeys(map(str, range(len(fields) + 1)), pl.String)
        kinds = [self.types[each.name] for each in fields]
        driver: Any = connection.connection.driver_connection
        with driver.cursor() as cursor, cursor.copy(f"copy ({text}) to stdout csv") as rows:
            lines = iter(rows)
            while data := b"".join(islice(lines, batch_rows(len(fields)))):
                _, *columns = pl.read_csv(data, has_header=False, schema=schema)
                yield Batch(list(map(_typed, kinds, columns)))

    def notices(self, fields: Sequence[Field]) -> Iterator[str]:
        intervals, zoned = (
            [each.name for each in fields if self.types[each.name] == kind]
            for kind in ("interval", "timestamptz")
        )
        remedy = f"end the URL as in ?{ZONE}=America/New_York"
        yield from type_notices(intervals, [] if self.zone else zoned, remedy)
        if self.holds_bytes:
            yield (
                "The database states no encoding, so its text is read as UTF-8 unless --encoding "
                "names another."
            )


def _typed(kind: str, text: pl.Series) -> Fetched:
    if kind not in _NUMBERS:
        return Fetched(text)
    if kind == "bool":
        return Fetched(text == "t")
    if kind in _WHOLE:
        return Fetched(text.cast(pl.Int64))
    exact = text.str.replace(r"\.0+$", "") if kind in _EXACT else None
    return Fetched(text.cast(pl.Float64, strict=False), exact)
