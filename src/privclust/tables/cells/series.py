"""A column of any origin as Polars cells. Each cell is taken alone, and none can fail the rest."""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from privclust.tables.cells.text import as_text, object_as_text, objects_as_text
from privclust.tables.sources.source import ReadAs

_NOT_NUMBERS = (str, type(None), np.complexfloating, np.datetime64, np.timedelta64)
"""Cells that are not for `float` to judge."""
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_FLOATS = (float, np.float64, np.float32)
_OFFSET = re.compile("([+-])([0-9]{2}):?([0-9]{2})?")


def is_instance(data: Any, module: str, name: str) -> bool:
    # Whoever holds such a value has imported its library already.
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def is_number(dtype: Any) -> bool:
    """Whether a Polars, pandas or NumPy type holds real numbers or Booleans."""
    if isinstance(dtype, pl.DataType):
        return dtype.is_numeric() or dtype == pl.Boolean
    return dtype.kind in "biuf"


def to_series(cells: Any, read_as: ReadAs) -> pl.Series:
    """A Polars, Arrow, pandas or NumPy column as text, or as numbers where it stores them."""
    if is_instance(cells, "pandas", "Series"):
        cells = _from_pandas(cells)
    if is_instance(cells, "numpy.ma", "MaskedArray"):
        masked = np.flatnonzero(np.ma.getmaskarray(cells))
        return to_series(cells.data, read_as).clone().scatter(masked, None)
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        cells = _from_arrow(cells, read_as)
    elif isinstance(cells, np.ndarray) and cells.dtype.char in "?bhilqBHILQefd":
        cells = pl.Series(np.asarray(cells, cells.dtype.newbyteorder("=")))
    if read_as is ReadAs.LISTS and (lists := _as_lists(cells)) is not None:
        return lists
    if isinstance(cells, pl.Series) and cells.dtype == pl.Binary and not read_as.is_text:
        return _objects_as_stored(cells)  # hexadecimal text could pass for a number
    if not isinstance(cells, pl.Series) or cells.dtype == pl.Object:
        return objects_as_text(cells) if read_as.is_text else _objects_as_stored(cells)
    if read_as.is_text or not is_number(cells.dtype):
        return as_text(cells)
    return widened(cells) if read_as is ReadAs.STORED else cells


def widened(numbers: pl.Series) -> pl.Series:
    """Numbers of less than double precision, as they were typed. A cast would add false digits.

    >>> widened(pl.Series([99.9], dtype=pl.Float32)).to_list()
    [99.9]
    """
    if numbers.dtype not in (pl.Float16, pl.Float32):
        return numbers
    return as_text(numbers).cast(pl.Float64)


def mixed(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """A column as stored, whose cells are these numbers, and this text where they are null."""
    is_number = numbers.is_not_null()
    if (is_number | text.is_null()).all():
        return numbers
    # With an exponent, a number reads the same whichever decimal mark the text cells use.
    exact = numbers.cast(pl.String).str.replace(r"^([^e]*[0-9])$", "${1}e0")
    return exact.zip_with(is_number, text)


def listed_cells(flat: pl.Series, lengths: Any) -> pl.Series:
    """A column of lists, from their lengths and all their cells end to end."""
    ends = np.append(0, np.cumsum(lengths, dtype=np.int64))
    return pl.Series(pa.LargeListArray.from_arrays(ends, flat.rechunk().to_arrow()))


def _as_lists(cells: Any) -> pl.Series | None:
    """None for a column of another type. Among objects, any other cell is a list of one."""
    if isinstance(cells, pl.Series) and cells.dtype != pl.Object:
        if not isinstance(cells.dtype, pl.List | pl.Array):
            return None
        flat = cells.explode(empty_as_null=False, keep_nulls=False)
        lengths = cells.cast(pl.List(cells.dtype.inner)).list.len().fill_null(0).to_numpy()
        return listed_cells(flat if flat.dtype.is_numeric() else as_text(flat), lengths)
    lists = [cell.ravel() if isinstance(cell, np.ndarray) else cell for cell in cells]
    lists = [cell if isinstance(cell, _COLLECTIONS) else [cell] for cell in lists]
    objects = list(chain.from_iterable(lists))
    are_floats = set(map(type, objects)) in [{kind} for kind in _FLOATS]
    flat = pl.Series(np.array(objects)) if are_floats else _listed_as_text(objects)
    return listed_cells(flat, list(map(len, lists)))


def _listed_as_text(objects: list[Any]) -> pl.Series:
    """A float is spelled as in a column of floats, so that no other cell can change it."""
    text = objects_as_text(None if type(cell) in _FLOATS else cell for cell in objects)
    for kind in _FLOATS:
        if places := [at for at, cell in enumerate(objects) if type(cell) is kind]:
            text.scatter(places, as_text(pl.Series(np.array([objects[at] for at in places]))))
    return text


def _from_pandas(cells: Any) -> Any:
    dtype = cells.cat.categories.dtype if cells.dtype == "category" else cells.dtype
    # Arrow would guess one type for a column of objects, and so let one cell change the others.
    if dtype.kind != "O" or hasattr(dtype, "storage"):
        # Arrow lacks some types, such as sparse ones, and refuses text with surrogates.
        with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
            return pa.array(cells)
    return cells.to_numpy(object, na_value=None)


def _from_arrow(cells: Any, read_as: ReadAs) -> pl.Series:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if not _is_valid(cells):  # Polars trusts what it is given, even text that is not UTF-8
        cells = pa.array([cell if _is_valid(cell) else None for cell in cells], cells.type)
    if pa.types.is_decimal256(cells.type):  # which Polars lacks
        cells = cells.cast(pa.string() if read_as.is_text else pa.float64())
    elif pa.types.is_timestamp(cells.type) and (offset := _OFFSET.fullmatch(cells.type.tz or "")):
        return _at_offset(cells, *offset.groups("00"))  # Polars knows zones by name
    return pl.Series(cells)


def _at_offset(moments: Any, sign: str, hours: str, minutes: str) -> pl.Series:
    """As text, by the clock of their own zone."""
    utc = pl.Series(moments.cast(pa.timestamp(moments.type.unit)))
    shift = timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
    return as_text(utc + shift) + f"{sign}{hours}:{minutes}"


def _is_valid(cells: Any) -> bool:
    try:
        cells.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _objects_as_stored(objects: Iterable[Any]) -> pl.Series:
    cells = list(map(_stored, objects))
    if set(map(type, cells)) - {type(None)} == {float}:
        return pl.Series(cells, dtype=pl.Float64)
    # With an exponent, a number reads the same whichever decimal mark the text cells use.
    text = [f"{cell:.17e}" if isinstance(cell, float) else cell for cell in cells]
    return pl.Series(text, dtype=pl.String)


def _stored(cell: Any) -> float | str | None:
    if isinstance(cell, bytes | bytearray):
        return cell.decode(errors="replace")
    if isinstance(cell, np.float16 | np.float32) and not cell.is_integer():
        return float(str(cell))
    if cell is not np.ma.masked and not isinstance(cell, _NOT_NUMBERS):
        try:
            return float(cell)
        except (TypeError, ValueError, OverflowError):
            pass
    return object_as_text(cell)
