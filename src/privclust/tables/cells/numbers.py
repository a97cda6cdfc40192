"""Cells to numbers, under a fixed style. Each cell is read alone, and none can fail the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np
import polars as pl

from privclust.schema.columns import Column, NumberColumn
from privclust.support.arrays import Floats, Ints
from privclust.tables.cells.boxes import lists_boxes
from privclust.tables.cells.categories import absent
from privclust.tables.cells.spellings import BELOW, LIMIT_SIGN, MISSING, bare
from privclust.tables.sources.source import MISALIGNED, ReadAs

Mark = Literal[".", ","]

ONE_GROUP = r"^[+-]?[1-9][0-9]{0,2}[%s][0-9]{3}$"
"""The one shape, as in 1,234, that is a number under either decimal mark."""


@dataclass(frozen=True)
class Style:
    decimal: Mark = "."
    thousands: str = ""
    contrary: tuple[str, ...] = ()
    """The columns that were found to have the other decimal mark."""

    @property
    def other(self) -> Mark:
        """The mark that is not the decimal one."""
        return "," if self.decimal == "." else "."

    def of(self, name: str, column: Column) -> "Style":
        """The style of one column. Where its decimal mark is the other one, the two swap."""
        found = self.other if name in self.contrary else self.decimal
        if (own_decimal(column) or found) == self.decimal:
            return Style(self.decimal, self.thousands)
        return Style(self.other, self.thousands.replace(self.other, self.decimal))

    def read_as(self, columns: Sequence[tuple[str, Column]]) -> ReadAs:
        points = all(self.of(*column).decimal == "." for column in columns)
        return ReadAs.PARSED if points else ReadAs.STORED


def own_decimal(column: Column) -> Mark | None:
    return column.decimal if isinstance(column, NumberColumn) else None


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
    unmatched: frozenset[tuple[int, str]] = frozenset()
    """The `missing` markers that no cell has, each after its column's place."""

    @property
    def nbytes(self) -> int:
        text = 0 if self.identifiers is None else self.identifiers.estimated_size()
        return self.values.nbytes + int(text)


def grouped(marks: str, decimal: str) -> str:
    """The pattern of numbers with thousands marks, in threes or as in India."""
    groups = "|".join(f"(?:[{m}][0-9]{{3}})*[{m}]|(?:[{m}][0-9]{{2}})+[{m}]" for m in marks)
    return f"^[+-]?[1-9][0-9]{{0,2}}(?:{groups})[0-9]{{3}}(?:[{decimal}][0-9]*)?$"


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


def _read(cells: pl.Series, style: Style, column: Column) -> pl.Series:
    """As `to_numbers`, and with limits such as <5 read as the column declares."""
    numbers = to_numbers(cells, style)
    if not isinstance(column, NumberColumn) or column.censored == "missing":
        return numbers
    positions = (cells.str.contains(LIMIT_SIGN) & ~_is_missing(cells, column.missing)).arg_true()
    text = cells.gather(positions)
    limits = to_numbers(text.str.replace(LIMIT_SIGN, ""), style)
    if column.censored == "half":
        limits = (limits / 2).zip_with(text.str.contains(BELOW) & (limits > 0), limits)
    return numbers.scatter(positions, limits)


def parse(frame: pl.DataFrame, style: Style, declared: Sequence[tuple[str, Column]]) -> Parsed:
    """Cast a frame to a float64 block. `declared` has the name and settings of each column."""
    misaligned = frame.get_column(MISALIGNED, default=None)
    columns = frame.drop(MISALIGNED, strict=False).get_columns()
    unreadable, other_style = np.zeros((2, len(columns)), np.int64)
    stored = list(columns)
    for index, cells in enumerate(columns):
        if cells.dtype == pl.String:
            name, column = declared[index]
            own = style.of(name, column)
            columns[index] = _read(cells, own, column)
            failed = _unreadable(cells.filter(columns[index].is_null()), column.missing)
            unreadable[index] = len(failed)
            if len(failed):
                other_style[index] = _read(failed, Style(own.other, own.decimal), column).count()
        elif cells.dtype != pl.Float64:
            columns[index] = cells.cast(pl.Float64)
    values = pl.DataFrame(columns).to_numpy(order="c", writable=True)
    numbers = len(values) - _count_missing(values)
    unmatched: set[tuple[int, str]] = set()
    for index, (name, column) in enumerate(declared):
        if column.missing:
            cells, found = stored[index], values[:, index]
            marked = _marker_values(column.missing, style.of(name, column), cells.dtype)
            is_marked = np.isin(found, marked)
            unseen = list(compress(column.missing, ~np.isin(marked, found[is_marked])))
            if cells.dtype == pl.String:
                unseen = absent(cells.filter(np.isnan(found)), unseen)
            unmatched |= {(index, marker) for marker in unseen}
            found[is_marked] = np.nan
    if misaligned is not None:
        values[misaligned.to_numpy()] = np.nan
    shifted = 0 if misaligned is None else int(misaligned.sum())
    return Parsed(values, numbers, unreadable, other_style, shifted, unmatched=frozenset(unmatched))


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
    if lists_boxes(sample):
        return True
    words = (~bare(failed).str.contains(r"^[+-]?[0-9.,][0-9.,' ]*([eE][+-]?[0-9]+)?$")).sum()
    return 2 * words > len(_unreadable(sample, ()))


def _unreadable(failed: pl.Series, markers: Sequence[str]) -> pl.Series:
    if failed.count() == 0:
        return failed.clear()
    return failed.filter(~_is_missing(failed, markers))


def _is_missing(cells: pl.Series, markers: Sequence[str]) -> pl.Series:
    known = [*MISSING, *(marker.strip().lower() for marker in markers)]
    return cells.str.strip_chars().str.to_lowercase().is_in(known)


def _marker_values(markers: Sequence[str], style: Style, stored: pl.DataType) -> Floats:
    """A marker may be written as in the file, or with a decimal point as in TOML."""
    cells = pl.Series(markers, dtype=pl.String)
    values = to_numbers(cells, style).fill_null(to_numbers(cells, Style()))
    # At the cells' own precision, as 99.9 is another number in float32.
    return (values.cast(stored) if stored.is_float() else values).to_numpy()
