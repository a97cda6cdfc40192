"""Anything in Python that offers an Arrow stream of named columns, as a Polars frame."""

from typing import Any

import polars as pl
import pyarrow as pa

from privclust.errors import TableError
from privclust.support.forks import check_polars_runs
from privclust.support.names import tidy
from privclust.tables.cells.series import is_instance, is_number, to_series
from privclust.tables.sources.source import ReadAs

_READ_DIRECTLY = [(m, name) for m in ("pandas", "polars") for name in ("DataFrame", "Series")]


def collected(data: Any) -> Any:
    """A stream's rows, which it may give only once. Other data is returned as it is.

    >>> collected(pa.table({"age": [41, 67]})).columns
    ['age']
    """
    is_stream = hasattr(type(data), "__arrow_c_stream__")
    if not is_stream or any(is_instance(data, *kind) for kind in _READ_DIRECTLY):
        return data
    check_polars_runs()
    try:
        table = pa.RecordBatchReader.from_stream(data).read_all()
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"Cannot read the Arrow stream as a table: {error}") from None
    # pandas stores a frame's index under this name.
    names = tidy("index" if name == "__index_level_0__" else name for name in table.column_names)
    return pl.DataFrame(dict(zip(names, map(_cells, table.columns), strict=True)))


def _cells(column: Any) -> pl.Series:
    numeric = is_number(to_series(column[:0], ReadAs.STORED).dtype)
    return to_series(column, ReadAs.PARSED if numeric else ReadAs.LISTS)
