"""Tables from arrays and data frames that are already in memory."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from privclust.arrays import Floats
from privclust.engines import Engine
from privclust.engines.threads import Threads
from privclust.errors import TableError
from privclust.tables.names import tidy, unnamed
from privclust.tables.schema import Column, Schema
from privclust.tables.selection import (
    Selection,
    block_rows,
    check_width,
    select_named,
    select_numeric,
)
from privclust.tables.table import Table

_COMPLEX = "Complex data not supported. Pass the real and imaginary parts as separate columns."


def as_table(data: Any, schema: Schema | None = None, engine: Engine | None = None) -> Table:
    """A table over an array, a pandas frame or a Polars frame, without a look at any cell.

    >>> list(as_table([[1.5, 2.0], [3.0, None]]).columns)
    ['column_1', 'column_2']
    """
    if isinstance(data, Table):
        return data
    engine = engine or Threads()
    if _is_instance(data, "pandas", "DataFrame"):
        return _from_pandas(data, schema, engine)
    if _is_instance(data, "polars", "DataFrame"):
        return _from_polars(data, schema, engine)
    array = _as_array(data)
    selection = _by_position(array.shape, schema)
    return _table(array, selection, _array_block, engine)


def _is_instance(data: Any, module: str, name: str) -> bool:
    # Whoever holds such a value has imported its library already.
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _as_array(data: Any) -> Any:
    if any(_is_instance(data, "scipy.sparse", name) for name in ("spmatrix", "sparray")):
        raise TableError("Sparse data is not supported. Convert it with `.toarray()`.")
    if _is_instance(data, "polars", "LazyFrame"):
        raise TableError("A lazy frame is not supported. Convert it with `.collect()`.")
    if _is_instance(data, "numpy.ma", "MaskedArray"):
        return data if data.ndim == 2 and data.dtype.kind != "c" else _as_array(data.data)
    try:
        # Cells of a list stay objects, as one text cell would turn all the others into text.
        array = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    except (TypeError, ValueError) as error:
        raise TableError(f"Expected an array or a data frame: {error}") from None
    if array.dtype.kind == "c":
        raise TableError(_COMPLEX)
    if array.ndim != 2:
        raise TableError(
            f"Expected a 2D array with rows of one length, got a {array.ndim}D array instead. "
            "Reshape your data with `.reshape(-1, 1)` if it has a single column."
        )
    return array


def _check_shape(shape: tuple[int, int]) -> None:
    check_width(shape[1])
    if shape[1] == 0:
        raise TableError(
            f"The table has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )


def _by_position(shape: tuple[int, int], schema: Schema | None) -> Selection:
    _check_shape(shape)
    width = shape[1]
    columns = (schema and schema.columns) or dict.fromkeys(unnamed(width), Column())
    if len(columns) != width:
        raise TableError(
            f"X has {width} features, but privclust is expecting {len(columns)} features as "
            "input. Pass the declared columns in order, or a data frame with their names."
        )
    return Selection(dict(columns), tuple(range(width)))


def _by_name(frame: Any, numeric: Sequence[bool], schema: Schema | None) -> Selection:
    _check_shape(frame.shape)
    names = tidy(map(str, frame.columns))
    return select_named(names, schema) or select_numeric(names, set(np.flatnonzero(numeric)))


def _from_pandas(frame: Any, schema: Schema | None, engine: Engine) -> Table:
    kinds = [dtype.kind for dtype in frame.dtypes]
    labelled = list(frame.columns) != list(range(len(kinds)))
    if not labelled and schema and schema.columns:
        selection = _by_position(frame.shape, schema)
    else:
        frame = frame if labelled else frame.set_axis(unnamed(len(kinds)), axis="columns")
        selection = _by_name(frame, [kind in "biufc" for kind in kinds], schema)
    if any(kinds[position] == "c" for position in selection.positions):
        raise TableError(_COMPLEX)
    rows = frame.iloc[:, list(selection.positions)]
    return _table(rows, selection, _pandas_block, engine, _kinds_inferred(schema))


def _from_polars(frame: Any, schema: Schema | None, engine: Engine) -> Table:
    numeric = [dtype.is_numeric() or dtype.to_python() is bool for dtype in frame.dtypes]
    selection = _by_name(frame, numeric, schema)
    rows = frame[:, list(selection.positions)]
    return _table(rows, selection, _polars_block, engine, _kinds_inferred(schema))


def _kinds_inferred(schema: Schema | None) -> tuple[str, ...]:
    return () if schema and schema.columns else ("which columns are numeric, from their dtypes",)


def _table(
    rows: Any,
    selection: Selection,
    convert: Callable[[Any, Sequence[tuple[float, ...]]], Floats],
    engine: Engine,
    inferred: tuple[str, ...] = (),
) -> Table:
    step = block_rows(len(selection.columns))
    window = getattr(rows, "iloc", rows)
    parts = [window[start : start + step] for start in range(0, max(1, len(rows)), step)]
    markers = [tuple(map(_number, column.missing)) for column in selection.columns.values()]
    blocks = engine.blocks(parts).map(partial(_convert, convert, markers))
    return Table(selection.columns, blocks, inferred, selection.notices)


def _convert(
    convert: Callable[[Any, Sequence[tuple[float, ...]]], Floats],
    markers: Sequence[tuple[float, ...]],
    part: Any,
) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):  # a warning would tell of one cell
        return convert(part, markers)


def _array_block(part: Any, markers: Sequence[tuple[float, ...]]) -> Floats:
    return _stack(list(part.T), markers) if any(markers) else _floats(part)


def _pandas_block(part: Any, markers: Sequence[tuple[float, ...]]) -> Floats:
    return _stack([_pandas_cells(column) for _, column in part.items()], markers)


def _pandas_cells(column: Any) -> Any:
    if isinstance(column.dtype, np.dtype) or column.dtype.kind not in "biuf":
        return column.to_numpy()
    single = column.dtype.kind == "f" and column.dtype.itemsize == 4
    return column.to_numpy(np.float32 if single else np.float64, na_value=np.nan)


def _polars_block(part: Any, markers: Sequence[tuple[float, ...]]) -> Floats:
    return _stack([_polars_cells(column) for column in part], markers)


def _polars_cells(column: Any) -> Any:
    if column.dtype.is_nested():  # these would become a second dimension
        return np.full(len(column), np.nan)
    # NumPy has no 128-bit integers.
    return (column.cast(float) if column.dtype.is_integer() else column).to_numpy()


def _stack(columns: Sequence[Any], markers: Sequence[tuple[float, ...]]) -> Floats:
    block = np.empty((len(columns[0]), len(columns)))
    for values, cells, missing in zip(block.T, columns, markers, strict=True):
        values[:] = _floats(cells)
        # Markers are compared at the cells' own precision, as 99.9 is another number in float32.
        precision = cells.dtype if cells.dtype.kind == "f" else np.float64
        for marker in np.array(missing, precision):
            values[values == marker] = np.nan
    return block


def _floats(cells: Any) -> Floats:
    if _is_instance(cells, "numpy.ma", "MaskedArray"):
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
