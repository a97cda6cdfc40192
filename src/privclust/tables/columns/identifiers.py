"""Which rows are one person's: finding the person column, and reading its cells."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from privclust.errors import TableError
from privclust.tables.columns.spellings import MISSING
from privclust.tables.names import PERSON_WORD, is_identifier, listed, locate

_NONE = [*MISSING, "nat"]
_PLACE = re.compile("zip|post|邮编", re.IGNORECASE)
_PERSON = re.compile(rf"{PERSON_WORD}|who|(({PERSON_WORD}|full|last|sur)[ _]?)?name", re.IGNORECASE)
# As in P-0042, 123-45-6789, a hash or UUID, and an e-mail address.
_CODE = r"(?i)^([a-z]+[-_]?\d{3,}[a-z]?|\d{3}-\d\d-\d{4}|[\da-f-]{16,}|[^\s@]+@\S+)$"
_LONG_NUMBER = r"^[0-9]{6,18}$"
_MAYBE_CODE = re.compile(f"{_CODE}|{_LONG_NUMBER}")
# As in FY2024, 20240131 and seconds since 1970; and round amounts.
_TIME_OR_AMOUNT = r"^\pL+[-_]?(19|20)\d\d$|^(19|20)\d\d[01]\d|^1\d{9}(\d{3})?$|^[1-9]\d*00$"
_FEWEST_PEOPLE = 20  # fewer values are more likely categories
_JUDGED_CELLS = 100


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


def repeat_notices(columns: Iterable[pl.Series]) -> tuple[str, ...]:
    """A warning if any of these text columns seems to name people, and someone twice."""
    repeating = [cells.name for cells in columns if _repeats_people(cells)]
    if not repeating:
        return ()
    return (
        f"Values repeat in {listed(repeating)}, so a person may have several rows, and would then "
        "be protected less. Name the column that identifies people with --person, or as the "
        "schema's person.",
    )


def _repeats_people(cells: pl.Series) -> bool:
    named, hinted = may_name_people(cells.name), _PERSON.fullmatch(cells.name)
    first = (cell.strip() for cell in cells.drop_nulls().head(_JUDGED_CELLS).to_list())
    # These tests are the quick ones, and settle most columns.
    coded = any(map(_MAYBE_CODE.match, first)) and not _PLACE.search(cells.name)
    if not (named or hinted or coded) or cells.str.strip_chars().n_unique() == len(cells):
        return False
    cells = to_identifiers(cells).drop_nulls()
    values = cells.unique()
    if named or len(values) == len(cells):
        return len(values) < len(cells)
    return len(values) >= _FEWEST_PEOPLE and (bool(hinted) or _are_codes(values, len(cells)))


def _are_codes(values: pl.Series, rows: int) -> bool:
    """Whether the distinct values of so many rows look like labels that were handed out."""

    def most(shape: str) -> bool:
        return 10 * values.str.contains(shape).sum() > 9 * len(values)

    if most(_TIME_OR_AMOUNT):
        return False
    if not most(_LONG_NUMBER):
        return most(_CODE)
    # Measurements repeat too, but only as often as chance has it in their range.
    numbers = values.cast(pl.Int64, strict=False).drop_nulls().sort()
    spread = numbers[3 * len(numbers) // 4] - numbers[len(numbers) // 4]
    repeats = rows - len(values)
    return most("^0") or (10 * repeats > rows and repeats * spread > 5 * rows**2)
