"""Cells to places in a declared list of categories. The list never comes from the data."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from privclust.arrays import Floats, Mask
from privclust.tables.columns.spellings import MISSING
from privclust.tables.declarations import Column
from privclust.tables.names import category_key

_UNDECLARED = -1.0
_NAMED_IN_NOTICE = 12


def to_places(cells: pl.Series, column: Column, decimal: str = ".") -> tuple[Floats, int]:
    """Each text cell's place among the categories or NaN, and how many cells were undeclared."""
    known = dict.fromkeys(map(category_key, (*MISSING, *column.missing)), np.nan)
    known |= {category_key(category): at for at, category in enumerate(column.categories)}

    rest = len(column.categories) - 1 if column.other else _UNDECLARED

    def place(cell: str) -> float:
        as_number = known.get(category_key(cell.replace(decimal, ".")), rest)
        return float(known.get(category_key(cell), as_number))

    cells = cells.fill_null("")
    distinct = cells.unique()
    found = pl.Series(list(map(place, distinct)), dtype=pl.Float64)
    # With no cells there is nothing to replace, and the series would stay text.
    places = cells.replace_strict(distinct, found).cast(pl.Float64).to_numpy()
    undeclared = places == _UNDECLARED
    return np.where(undeclared, np.nan, places), int(undeclared.sum())


def among(cells: pl.Series, wanted: Sequence[str], decimal: str = ".") -> Mask:
    """Which text cells are one of those wanted. They match as categories do."""
    keys, cells = set(map(category_key, wanted)), cells.fill_null("")
    found = [
        cell
        for cell in cells.unique()
        if category_key(cell) in keys or category_key(cell.replace(decimal, ".")) in keys
    ]
    return cells.is_in(found).to_numpy()


def filled_text(cells: pl.Series, markers: Sequence[str] = ()) -> pl.Series:
    """Trimmed text, with null where a cell means "not recorded"."""
    cells = cells.str.strip_chars()
    missing = cells.str.to_lowercase().is_in([*MISSING, "nat"]).fill_null(False)
    return cells.set(missing | pl.Series(among(cells, markers)) if markers else missing, None)


def undeclared_notices(counts: Iterable[tuple[str, int]]) -> tuple[str, ...]:
    return counted_notices("Cells that match no declared category count as missing", counts)


def counted_notices(finding: str, counts: Iterable[tuple[str, int]]) -> tuple[str, ...]:
    """A notice with each column's count of some kind of cell, unless there are none."""
    found = [f"{count:,} in {name!r}" for name, count in counts if count]
    more = ", and more" if len(found) > _NAMED_IN_NOTICE else ""
    return (f"{finding}: {', '.join(found[:_NAMED_IN_NOTICE])}{more}.",) if found else ()
