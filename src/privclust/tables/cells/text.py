"""Cells as text, so that identifiers and categories read alike however they were stored."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

_MAX_DAYS = 90_000_000  # Polars panics on writing a date not far beyond this
_PER_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def as_text(cells: pl.Series) -> pl.Series:
    """Text, in which a whole number has no decimals, and a cell that cannot be written is null.

    >>> as_text(pl.Series([7.0, 7.5, None])).to_list()
    ['7', '7.5', None]
    """
    if isinstance(cells.dtype, pl.BaseExtension):
        cells = cells.ext.storage()
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if cells.dtype.is_nested():  # through Arrow, which raises where Polars would panic
        return objects_as_text(map(_unpacked, cells.to_arrow()))
    if cells.dtype in (pl.Date, pl.Datetime, pl.Duration):
        per_day = _PER_DAY.get(getattr(cells.dtype, "time_unit", ""), 1)
        days = cells.to_physical().cast(pl.Float64).abs() / per_day
        cells = cells.to_frame().select(pl.when(days < _MAX_DAYS).then(pl.first())).to_series()
    if cells.dtype == pl.Duration:
        return objects_as_text(cells)
    if cells.dtype.is_float():
        whole = cells.cast(pl.Int128, strict=False).cast(pl.String)
        cells = cells.fill_nan(None)
        return cells.cast(pl.String).zip_with(whole.is_null() | (cells != cells.floor()), whole)
    text = cells.cast(pl.String)
    return text.str.replace(r"\.0+$", "") if cells.dtype.is_decimal() else text


def objects_as_text(cells: Iterable[Any]) -> pl.Series:
    """As `as_text`, for cells that may each have a type of their own."""
    return pl.Series(list(map(object_as_text, cells)), dtype=pl.String)


def _unpacked(cell: Any) -> Any:
    try:
        return cell.as_py()
    except (ValueError, OverflowError):
        return None


def object_as_text(cell: Any) -> str | None:
    if cell is None or cell is np.ma.masked:
        return None
    if isinstance(cell, bytes):
        return cell.hex()
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, Decimal):
        return re.sub(r"\.0+$", "", str(cell))
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        cell = int(cell)
    try:
        return str(cell).encode(errors="backslashreplace").decode()  # Polars refuses surrogates
    except (ValueError, OverflowError, NotImplementedError, RecursionError):
        return None  # a vast integer, a far date, or lists in lists without end
