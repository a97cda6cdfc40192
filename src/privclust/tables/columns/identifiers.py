"""Which rows are one person's: finding the person column, and reading its cells."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from privclust.errors import TableError
from privclust.tables.columns.numbers import MISSING
from privclust.tables.names import is_identifier, listed, locate

_NONE = [*MISSING, "nat"]
_PLACE = re.compile("zip|post|邮编", re.IGNORECASE)


def locate_person(person: str, names: Sequence[str]) -> int:
    try:
        return locate([person], names)[0]
    except TableError as error:
        raise TableError(
            f"{error} Name the column that identifies people with --person or in the schema."
        ) from None


def to_identifiers(cells: pl.Series) -> pl.Series:
    """Trimmed text, with null where a cell names nobody."""
    trimmed = cells.str.strip_chars()
    return trimmed.set(trimmed.str.to_lowercase().is_in(_NONE).fill_null(False), None)


def may_name_people(name: str) -> bool:
    """Postal codes are identifiers too, but they repeat among different people."""
    return is_identifier(name) and not _PLACE.search(name)


def repeat_notices(suspects: Iterable[pl.Series]) -> tuple[str, ...]:
    """A warning if any of these text columns has a value twice."""
    repeating = [cells.name for cells in suspects if _repeats(cells.str.strip_chars())]
    if not repeating:
        return ()
    return (
        f"Values repeat in {listed(repeating)}, so a person may have several rows, and would then "
        "be protected less. Name the column that identifies people with --person, or as the "
        "schema's person.",
    )


def _repeats(cells: pl.Series) -> bool:
    # The first test is the quick one, and settles a clean table.
    if cells.n_unique() == len(cells):
        return False
    return to_identifiers(cells).drop_nulls().is_duplicated().any()
