"""Which rows are one person's: finding the person column, and reading its cells."""

import re
from collections.abc import Sequence

import polars as pl

from privclust.errors import TableError
from privclust.support.names import is_identifier, locate
from privclust.tables.cells.spellings import NOT_FILLED

_NONE = list(NOT_FILLED)
_PLACE = re.compile("zip|post|邮编", re.IGNORECASE)


def locate_person(person: str, names: Sequence[str]) -> int:
    try:
        return locate([person], names)[0]
    except TableError as error:
        raise TableError(
            f"{error} Name the column that identifies people with --person or in the schema. "
            "If each row is a different person, give --person none, or person = false."
        ) from None


def to_identifiers(cells: pl.Series) -> pl.Series:
    """Trimmed text, with null where a cell names nobody."""
    trimmed = cells.str.strip_chars()
    return trimmed.set(trimmed.str.to_lowercase().is_in(_NONE).fill_null(False), None)


def loosely(identifiers: pl.Series) -> pl.Series:
    """What is left of identifiers that spreadsheets and exports have rewritten.

    >>> loosely(pl.Series(["00731", "731.0", "AB7", "000"])).to_list()
    ['731', '731', 'ab7', '0']
    """
    bare = identifiers.str.strip_suffix(".0").str.strip_chars_start("0")
    return bare.str.to_lowercase().str.pad_start(1, "0")


def may_name_people(name: str) -> bool:
    """Postal codes are identifiers too, but they repeat among different people."""
    return is_identifier(name) and not _PLACE.search(name)
