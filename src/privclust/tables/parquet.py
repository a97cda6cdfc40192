"""Parquet files, in slices that stay small however large the row groups are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from privclust.errors import TableError
from privclust.tables.names import tidy
from privclust.tables.selection import block_rows, check_width
from privclust.tables.source import Form, Source


@dataclass(frozen=True)
class Slice:
    file: Path
    rows: range
    names: tuple[str, ...]

    def load(self, names: Sequence[str], form: Form) -> pl.DataFrame:
        positions = {name: position for position, name in enumerate(self.names)}
        with _reading(self.file):
            rows = _scan(self.file).slice(self.rows.start, len(self.rows))
            frame = rows.select(pl.nth([positions[name] for name in names])).collect()
        frame.columns = list(names)
        return pl.DataFrame([_cells(column, form) for column in frame])


def open_parquet(file: Path) -> Source:
    with _reading(file):
        dtypes = _scan(file).collect_schema()
        check_width(len(dtypes))
        count = _scan(file).select(pl.len()).collect().item()
    # pandas stores a frame's index under this name.
    names = tidy("index" if name == "__index_level_0__" else name for name in dtypes)
    step = block_rows(len(names))
    parts = [
        Slice(file, range(start, min(start + step, count)), names)
        for start in range(0, max(1, count), step)
    ]
    numeric = {
        name for name, dtype in zip(names, dtypes.values(), strict=True) if _is_number(dtype)
    }
    sample = pl.DataFrame(schema=dict.fromkeys(names, pl.String))
    return Source(names, parts, sample, frozenset(numeric))


def _scan(file: Path) -> pl.LazyFrame:
    return pl.scan_parquet(file.absolute(), glob=False, hive_partitioning=False)


def _is_number(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype == pl.Boolean


def _cells(column: pl.Series, form: Form) -> pl.Series:
    if form is not Form.TEXT and _is_number(column.dtype):
        return column
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype.is_nested() or column.dtype == pl.Duration:
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    return column.cast(pl.String)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise TableError(
            f"{file} is not a readable Parquet file. Write or copy it again."
        ) from None
