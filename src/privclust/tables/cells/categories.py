"""Cells to places in a declared list of categories. The list never comes from the data."""

from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal

import numpy as np
import polars as pl

from privclust.schema.columns import CategoryColumn
from privclust.support.arrays import Floats, Mask
from privclust.support.names import category_key
from privclust.tables.cells.spellings import BLANK, NOT_FILLED

_UNDECLARED = -1.0
_NAMED_IN_NOTICE = 12
WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))


def to_places(cells: pl.Series, column: CategoryColumn, decimal: str = ".") -> tuple[Floats, int]:
    """Each text cell's place among the categories or NaN, and how many cells were undeclared."""
    known = dict.fromkeys(map(category_key, (*BLANK, *column.missing)), np.nan)
    known |= {category_key(category): at for at, category in enumerate(column.categories)}

    rest = len(column.categories) - 1 if column.other else _UNDECLARED

    def place(cell: str) -> float:
        as_number = known.get(category_key(cell.replace(decimal, ".")), rest)
        return float(known.get(category_key(cell), as_number))

    cells = cells.fill_null("")
    distinct = _may_match(cells, known, decimal)
    found = pl.Series(list(map(place, distinct)), dtype=pl.Float64)
    places = cells.replace_strict(distinct, found, default=rest, return_dtype=pl.Float64).to_numpy()
    undeclared = places == _UNDECLARED
    return np.where(undeclared, np.nan, places), int(undeclared.sum())


def among(cells: pl.Series, wanted: Sequence[str], decimal: str = ".") -> Mask:
    """Which text cells are one of those wanted. They match as categories do."""
    keys, cells = set(map(category_key, wanted)), cells.fill_null("")
    found = [
        cell
        for cell in _may_match(cells, keys, decimal)
        if category_key(cell) in keys or category_key(cell.replace(decimal, ".")) in keys
    ]
    return cells.is_in(found).to_numpy()


def _may_match(cells: pl.Series, keys: Collection[str | Decimal], decimal: str) -> pl.Series:
    """The different cells that could have one of these keys. It spares most the exact test."""

    def roughly(texts: pl.Series) -> pl.Series:
        return texts.str.replace_all(decimal, ".", literal=True).str.strip_chars(WHITESPACE)

    def folded(texts: pl.Series) -> pl.Series:
        upper = texts.str.to_lowercase().str.to_uppercase()
        is_ascii = (upper.str.len_bytes() == upper.str.len_chars()).all()
        return upper if is_ascii else upper.str.normalize("NFD")

    distinct = cells.unique()
    words = pl.Series([key for key in keys if isinstance(key, str)], dtype=pl.String)
    numbers = [float(key) for key in keys if isinstance(key, Decimal)]
    rough = roughly(distinct)
    near = folded(rough).is_in(folded(roughly(words)).to_list())
    if numbers:
        near |= rough.cast(pl.Float64, strict=False).is_in(numbers).fill_null(False)
    return distinct.filter(near)


def absent(cells: pl.Series, wanted: Sequence[str], decimal: str = ".") -> list[str]:
    """Those wanted that match none of the text cells."""
    found = cells.filter(among(cells, wanted, decimal)).unique() if wanted else cells
    return [one for one in wanted if not among(found, [one], decimal).any()]


def filled_text(cells: pl.Series, markers: Sequence[str] = ()) -> pl.Series:
    """Trimmed text, with null where a cell means "not recorded"."""
    return _without(cells, list(NOT_FILLED), markers)


def level_text(cells: pl.Series, markers: Sequence[str]) -> pl.Series:
    """As `filled_text`, for a category, in which "None" and "Unknown" are answers."""
    return _without(cells, list(BLANK), markers)


def _without(cells: pl.Series, words: list[str], markers: Sequence[str]) -> pl.Series:
    cells = cells.str.strip_chars()
    missing = cells.str.to_lowercase().is_in(words).fill_null(False)
    return cells.set(missing | pl.Series(among(cells, markers)) if markers else missing, None)


def undeclared_notices(counts: Iterable[tuple[str, int]]) -> tuple[str, ...]:
    return counted_notices("Cells that match no declared category count as missing", counts)


def counted_notices(finding: str, counts: Iterable[tuple[str, int]]) -> tuple[str, ...]:
    """A notice with each column's count of some kind of cell, unless there are none."""
    found = [f"{count:,} in {name!r}" for name, count in counts if count]
    more = ", and more" if len(found) > _NAMED_IN_NOTICE else ""
    return (f"{finding}: {', '.join(found[:_NAMED_IN_NOTICE])}{more}.",) if found else ()
