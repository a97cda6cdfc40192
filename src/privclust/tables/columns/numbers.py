"""Cells to numbers, under a fixed style. Each cell is read alone, and none can fail the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from privclust.arrays import Floats, Ints
from privclust.tables.sources.source import MISALIGNED

MISSING = frozenset(
    ("", "?", "-", "--", "–", "—", ".", "..", "...", "*", r"\n", "#n/a", "<na>")
) | {"na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "unknown"}
"""Cells that mean "not recorded" in any column, in lower case."""

ONE_GROUP = r"^[+-]?[1-9][0-9]{0,2}[%s][0-9]{3}$"
"""The one shape, as in 1,234, that is a number under either decimal mark."""


@dataclass(frozen=True)
class Style:
    decimal: Literal[".", ","] = "."
    thousands: str = ""

    @property
    def other(self) -> Literal[".", ","]:
        """The mark that is not the decimal one."""
        return "," if self.decimal == "." else "."


@dataclass(frozen=True)
class Parsed:
    """A block of numbers, with exact counts for the holder's notices."""

    values: Floats
    numbers: Ints
    unreadable: Ints
    other_style: Ints
    """How many of each column's unreadable cells would be numbers under other marks."""
    misaligned: int
    identifiers: pl.Series | None = None

    @property
    def nbytes(self) -> int:
        text = 0 if self.identifiers is None else self.identifiers.estimated_size()
        return self.values.nbytes + int(text)


def grouped(marks: str, decimal: str) -> str:
    """The pattern of numbers with thousands marks, in threes or as in India."""
    groups = "|".join(f"(?:[{m}][0-9]{{3}})*[{m}]|(?:[{m}][0-9]{{2}})+[{m}]" for m in marks)
    return f"^[+-]?[1-9][0-9]{{0,2}}(?:{groups})[0-9]{{3}}(?:[{decimal}][0-9]*)?$"


def bare(cells: pl.Series) -> pl.Series:
    """Text without padding or a currency sign, and with plain digits, signs and spaces."""
    plain = cells.str.replace_many(
        list("−\xa0\u202f’０１２３４５６７８９．－"), list("-  '0123456789.-")
    )
    return plain.str.strip_chars().str.replace(r"^([+-]?)[$€£¥] ?([0-9.,-])| ?[$€£¥]$", "${1}${2}")


def to_numbers(cells: pl.Series, style: Style) -> pl.Series:
    """Float64, with null for whatever is not certainly a number in this style."""
    numbers = cells.cast(pl.Float64, strict=False)
    doubtful = numbers.is_null() & cells.is_not_null()
    if style.decimal == ",":
        doubtful |= cells.str.contains(".", literal=True).fill_null(False)
    positions = doubtful.arg_true()
    if positions.is_empty():
        return numbers
    return numbers.scatter(positions, _clean(bare(cells.gather(positions)), style))


def _clean(cells: pl.Series, style: Style) -> pl.Series:
    cell = pl.first()
    marks = f"{style.other} '"
    is_grouped = cell.str.contains(grouped(marks, style.decimal))
    if style.thousands != style.other:
        is_grouped &= ~cell.str.contains(ONE_GROUP % style.other)
    # Before an exponent a point cannot mark thousands.
    is_plain = ~cell.str.contains(style.other, literal=True) | cell.str.contains(r"^[^,]*[0-9][eE]")
    digits = (
        pl.when(is_grouped).then(cell.str.replace_all(f"[{marks}]", "")).when(is_plain).then(cell)
    )
    number = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return cells.to_frame().select(number).to_series()


def parse(frame: pl.DataFrame, style: Style, markers: Sequence[Sequence[str]]) -> Parsed:
    """Cast a frame to a float64 block. `markers` has each column's declared missing cells."""
    misaligned = frame.get_column(MISALIGNED, default=None)
    columns = frame.drop(MISALIGNED, strict=False).get_columns()
    unreadable, other_style = np.zeros((2, len(columns)), np.int64)
    stored = [column.dtype for column in columns]
    for index, cells in enumerate(columns):
        if cells.dtype == pl.String:
            columns[index] = to_numbers(cells, style)
            failed = _unreadable(cells.filter(columns[index].is_null()), markers[index])
            unreadable[index] = len(failed)
            if len(failed):
                other_style[index] = to_numbers(failed, Style(style.other, style.decimal)).count()
        elif cells.dtype != pl.Float64:
            columns[index] = cells.cast(pl.Float64)
    values = pl.DataFrame(columns).to_numpy(order="c", writable=True)
    numbers = len(values) - _count_missing(values)
    for index, missing in enumerate(markers):
        if missing:
            marked = _marker_values(missing, style, stored[index])
            values[np.isin(values[:, index], marked), index] = np.nan
    if misaligned is None:
        return Parsed(values, numbers, unreadable, other_style, 0)
    values[misaligned.to_numpy()] = np.nan
    return Parsed(values, numbers, unreadable, other_style, int(misaligned.sum()))


def _count_missing(values: Floats) -> Ints:
    # Several times quicker than a sum down the columns when few cells are missing.
    width = values.shape[1]
    return np.bincount(np.flatnonzero(np.isnan(values)) % width, minlength=width)


def looks_like_text(sample: pl.Series) -> bool:
    """Whether most filled cells of a sample, and more than a few, are numbers in no style."""
    if sample.dtype != pl.String:
        return False
    failed = _unreadable(sample.filter(sample.cast(pl.Float64, strict=False).is_null()), ())
    if len(failed) < 10:
        return False
    words = (~bare(failed).str.contains(r"^[+-]?[0-9.,][0-9.,' ]*([eE][+-]?[0-9]+)?$")).sum()
    return 2 * words > len(_unreadable(sample, ()))


def _unreadable(failed: pl.Series, markers: Sequence[str]) -> pl.Series:
    if failed.count() == 0:
        return failed.clear()
    known = [*MISSING, *(marker.strip().lower() for marker in markers)]
    return failed.filter(~failed.str.strip_chars().str.to_lowercase().is_in(known))


def _marker_values(markers: Sequence[str], style: Style, stored: pl.DataType) -> Floats:
    """A marker may be written as in the file, or with a decimal point as in TOML."""
    cells = pl.Series(markers, dtype=pl.String)
    values = to_numbers(cells, style).fill_null(to_numbers(cells, Style()))
    # At the cells' own precision, as 99.9 is another number in float32.
    return (values.cast(stored) if stored.is_float() else values).to_numpy()
