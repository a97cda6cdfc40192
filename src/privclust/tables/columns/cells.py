"""Cells of arrays and data frames to numbers. Each cell is read alone, and none can fail."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from privclust.arrays import Floats
from privclust.tables.columns.categories import to_places
from privclust.tables.columns.text import as_text, objects_as_text
from privclust.tables.schema import Column


def is_instance(data: Any, module: str, name: str) -> bool:
    # Whoever holds such a value has imported its library already.
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def columns_of(part: Any) -> list[Any]:
    if is_instance(part, "pandas", "DataFrame"):
        return [cells for _, cells in part.items()]
    return part.get_columns() if isinstance(part, pl.DataFrame) else list(part.T)


def to_block(columns: Sequence[Column], part: Any) -> Floats:
    """`part` has cells for each of `columns` in turn, other than the counts."""
    with np.errstate(over="ignore", invalid="ignore"):  # a warning would tell of one cell
        if isinstance(part, np.ndarray) and not any(c.missing or c.categories for c in columns):
            return _floats(part)
        block = np.ones((len(part), len(columns)))  # which is what a row adds to a count
        stored = [(at, column) for at, column in enumerate(columns) if not column.is_count]
        for (at, column), cells in zip(stored, columns_of(part), strict=False):
            if column.categories:
                block[:, at], _ = to_places(to_text(cells), column)
            else:
                block[:, at] = _unmarked(_to_numpy(cells), column.missing)
        return block


def to_text(cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return as_text(cells)
    if (
        type(cells) is not np.ma.MaskedArray
        and getattr(cells.dtype, "char", "O") in "?bhilqBHILQfd"
    ):
        return as_text(pl.Series(np.asarray(cells, cells.dtype.newbyteorder("="))))
    return objects_as_text(cells)


def _to_numpy(cells: Any) -> Any:
    if isinstance(cells, np.ndarray):
        return cells
    if isinstance(cells, pl.Series):
        if cells.dtype.is_nested():  # these would become a second dimension
            return np.full(len(cells), np.nan)
        # NumPy has no 128-bit integers.
        return (cells.cast(float) if cells.dtype.is_integer() else cells).to_numpy()
    if isinstance(cells.dtype, np.dtype) or cells.dtype.kind not in "biuf":
        return cells.to_numpy()
    single = cells.dtype.kind == "f" and cells.dtype.itemsize == 4
    return cells.to_numpy(np.float32 if single else np.float64, na_value=np.nan)


def _unmarked(cells: Any, markers: Sequence[str]) -> Floats:
    values = _floats(cells)
    # Markers are compared at the cells' own precision, as 99.9 is another number in float32.
    precision = cells.dtype if cells.dtype.kind == "f" else np.float64
    marked = np.array(list(map(_number, markers)), precision)
    return np.where(np.isin(values, marked), np.nan, values) if markers else values


def _floats(cells: Any) -> Floats:
    if is_instance(cells, "numpy.ma", "MaskedArray"):
        return np.where(np.ma.getmaskarray(cells), np.nan, _floats(cells.data))
    if cells.dtype.kind in "biuf":
        return np.asarray(cells, dtype=np.float64)
    if cells.dtype.kind in "mM":
        return np.full(cells.shape, np.nan)
    return np.fromiter(map(_number, cells.flat), np.float64, cells.size).reshape(cells.shape)


def _number(cell: Any) -> float:
    if isinstance(cell, np.complexfloating) or (isinstance(cell, str) and "_" in cell):
        return math.nan
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return math.nan
