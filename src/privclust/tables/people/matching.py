"""How a further table's rows match the main table's people. The counts are for the holder."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from privclust.errors import TableError
from privclust.schema.schema import FurtherTable
from privclust.support.arrays import Ints
from privclust.tables.people.identifiers import loosely
from privclust.tables.table import Table

_STRAY = 100  # one identifier in so many may be spelled otherwise
_DIFFERENCE = "but for leading zeros, case or a final .0"


class Match(NamedTuple):
    rows: int
    matched: int
    """The rows that are of someone in the main table."""
    people: int
    """Those of the main table who have a row."""
    near: int
    """The identifiers that match only loosely."""


@dataclass(frozen=True)
class JoinedTable(Table):
    """A table of people, with how each further table matched them."""

    matches: Mapping[str, Match] = field(default_factory=dict)


def count_matches(people: pl.Series, identifiers: pl.Series, owners: Ints) -> Match:
    """`owners` has the place of each of `identifiers` among `people`, or -1."""
    strangers = identifiers.filter(owners < 0).drop_nulls().unique()
    near = loosely(strangers).is_in(loosely(people).implode()).sum() if len(strangers) else 0
    found = pl.Series(owners[owners >= 0])
    return Match(len(owners), len(found), found.n_unique(), int(near))


def check_match(name: str, match: Match, declared: FurtherTable) -> None:
    if declared.identifiers is None and match.near > max(1, match.people // _STRAY):
        raise TableError(
            f"In the table {name!r}, {match.people:,} identifiers match the main table's, and "
            f"{match.near:,} more would {_DIFFERENCE}, as between 00731 and 731. A spreadsheet "
            f'often does this. If they are the same people, write `identifiers = "loose"` under '
            f'[tables.{name}] in the schema. If they are not, write `identifiers = "exact"`.'
        )


def match_notices(name: str, match: Match, declared: FurtherTable) -> Iterator[str]:
    if not match.people:
        yield (
            f"The table {name!r} shares no identifier with the main one, so nobody has a row in "
            "it. Check its person column."
        )
    if match.near and declared.identifiers is None:
        yield (
            f"Identifiers in the table {name!r} that would match {_DIFFERENCE} are left out: "
            f'{match.near:,}. To match them, give the table `identifiers = "loose"`.'
        )
