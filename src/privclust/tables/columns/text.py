"""Cells as text, so that identifiers and categories read alike however they were stored."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl


def as_text(cells: pl.Series) -> pl.Series:
    """Text, in which a whole number has no decimals.

    >>> as_text(pl.Series([7.0, 7.5, None])).to_list()
    ['7', '7.5', None]
    """
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Object):
        return objects_as_text(cells.to_list()).alias(cells.name)
    if cells.dtype.is_float():
        whole = cells.cast(pl.Int128, strict=False).cast(pl.String)
        cells = cells.fill_nan(None)
        return cells.cast(pl.String).zip_with(whole.is_null() | (cells != cells.floor()), whole)
    text = cells.cast(pl.String)
    return text.str.replace(r"\.0+$", "") if cells.dtype.is_decimal() else text


def objects_as_text(cells: Iterable[Any]) -> pl.Series:
    """As `as_text`, for cells that may each have a type of their own."""
    return pl.Series(list(map(_text, cells)), dtype=pl.String)


def _text(cell: Any) -> str | None:
    if cell is None or cell is np.ma.masked:
        return None
    if isinstance(cell, bytes):
        return cell.hex()
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        cell = int(cell)
    try:
        return str(cell).encode(errors="backslashreplace").decode()  # Polars refuses surrogates
    except ValueError:  # an integer of thousands of digits
        return None
