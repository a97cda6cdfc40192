"""Which table of a database the user means, and what its holder is told of its types."""

from collections.abc import Callable, Iterator, Sequence

from privclust.errors import TableError
from privclust.support.names import listed, locate

ZONE = "timezone"
"""The key of a URL's query that names the zone. It is ours, and no driver sees it."""


def choose_table(
    wanted: str | None,
    tables_in: Callable[[str | None], Sequence[str]],
    schemas: Callable[[], Sequence[str]],
    offered: Callable[[], Sequence[str]],
) -> tuple[str | None, str]:
    """Its schema and name, as the database spells them. None is the default schema.

    `offered` are the other schemas whose tables a refusal lists.
    """
    names = tables_in(None)

    def holdings() -> str:
        every = [*tables_in(None), *(f"{s}.{name}" for s in offered() for name in tables_in(s))]
        if not every:
            return "holds no table. Check that it is the right one."
        return f"holds {listed(every, len(every))}. Choose one with --table."

    if wanted is None:
        if len(names) != 1:
            raise TableError(f"The database {holdings()}")
        return None, names[0]
    schema, dot, rest = wanted.partition(".")
    qualified = wanted not in names and dot and schema in schemas()
    if qualified:
        names, wanted = tables_in(schema), rest
    try:
        return schema if qualified else None, names[locate([wanted], names)[0]]
    except TableError:
        raise TableError(f"The database has no table {wanted!r}. It {holdings()}") from None


def type_notices(intervals: Sequence[str], zoned: Sequence[str], remedy: str) -> Iterator[str]:
    if intervals:
        yield f"The intervals in {listed(intervals)} are counted in days, of which a month has 30."
    if zoned:
        yield (
            f"The database keeps no time zone with the times in {listed(zoned)}, so they count on "
            f"their day in UTC. For local days, {remedy}."
        )


def quoted(*path: str | None) -> str:
    """A name as PostgreSQL and DuckDB take it, after any schema that it lies in."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in path if name is not None)
