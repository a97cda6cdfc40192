"""A PostgreSQL session in which no setting of the server or the user changes how a cell reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import sqlalchemy as sa

from privclust.errors import TableError
from privclust.support.names import listed

ZONE = "timezone"
"""The key of a URL's query that names the zone. It is ours, and no driver sees it."""

_CONNECT_SECONDS = 15
_ON_LIBPQ = ("postgresql", "postgresql+psycopg", "postgresql+psycopg2")
_SETTINGS = {
    "DateStyle": "ISO",  # for output alone, so a view still parses its own text as it did
    "IntervalStyle": "postgres",
    "bytea_output": "hex",
    "extra_float_digits": "1",  # as many as tell a number from its neighbours, and no more
}


def for_driver(url: sa.URL) -> sa.URL:
    url = url.difference_update_query([ZONE])
    if url.drivername not in _ON_LIBPQ:
        return url
    query = {"connect_timeout": str(_CONNECT_SECONDS), **url.query, "client_encoding": "UTF8"}
    return url.set(query=query)


@dataclass(frozen=True)
class Session:
    zone: str | None
    """As the user named it. Without one, it is UTC."""
    holds_bytes: bool
    """Whether the database has no encoding, so that converting one cell could fail the query."""

    @classmethod
    def start(cls, connection: sa.Connection, url: sa.URL) -> Self:
        """The settings last for the connection's transaction."""
        zone = url.normalized_query.get(ZONE, [None])[-1]
        # The server would also take "-05:00", and put it east of Greenwich.
        known = sa.text("select name from pg_timezone_names where lower(name) = lower(:zone)")
        if zone is not None and not connection.scalar(known, {"zone": zone}):
            raise TableError(
                f"The server knows no time zone {zone!r}. Name one as in ?{ZONE}=America/New_York."
            )
        for name, value in (_SETTINGS | {"TimeZone": zone or "UTC"}).items():
            connection.execute(sa.select(sa.func.set_config(name, value, True)))
        encoding = connection.scalar(sa.select(sa.func.current_setting("server_encoding")))
        return cls(zone, encoding == "SQL_ASCII")

    def as_text(self, column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        """PostgreSQL has cells that Python lacks, such as the date "infinity"."""
        text = sa.cast(column, sa.Text)
        return (sa.func.convert_to(text, "SQL_ASCII") if self.holds_bytes else text).label(None)

    def notices(self, columns: Sequence[Any]) -> Iterator[str]:
        moments = (column for column in columns if isinstance(column["type"], sa.DateTime))
        zoned = [column["name"] for column in moments if column["type"].timezone]
        if zoned and self.zone is None:
            yield (
                f"PostgreSQL keeps no time zone with the times in {listed(zoned)}, so they count "
                f"on their day in UTC. For local days, end the URL as in ?{ZONE}=America/New_York."
            )
        if self.holds_bytes:
            yield (
                "The database states no encoding, so its text is read as UTF-8 unless --encoding "
                "names another."
            )
