"""Parquet files, in parts that stay small however large the row groups are.

PyArrow reads them, as it can stream a row group; Polars fetches the whole group for each slice.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from privclust.errors import TableError
from privclust.support.names import tidy
from privclust.tables.cells.selection import LIST_CELLS, block_rows, check_width
from privclust.tables.cells.series import is_number, to_series
from privclust.tables.sources.source import Partition, ReadAs, Source

_BUFFER_BYTES = 2**16
_BLOCKS_PER_TASK = 5  # scheduling a task on a cluster takes about as long as one block's work


@dataclass(frozen=True)
class Groups:
    """Some small row groups, or a batch already read from a large one."""

    file: Path
    content: range | pa.Table
    fields: dict[str, str]
    """The file's own name for each column."""

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        fields = [self.fields[name] for name in names]
        with _reading(self.file):
            rows = self.content
            if isinstance(rows, range):
                with _open(self.file) as parquet:
                    if rows.stop > parquet.num_row_groups:  # which would crash PyArrow
                        raise OSError
                    rows = parquet.read_row_groups(rows, fields, use_threads=False)
            cells = (to_series(rows[field], read_as) for field in fields)
            return pl.DataFrame(dict(zip(names, cells, strict=True)))


@dataclass(frozen=True)
class _Streamed:
    file: Path
    fields: dict[str, str]
    step: int

    def __iter__(self) -> Iterator[Partition]:
        with _reading(self.file), _open(self.file) as parquet:
            for batch in parquet.iter_batches(self.step):
                yield Groups(self.file, pa.Table.from_batches([batch]), self.fields)


def open_parquet(file: Path) -> Source:
    with _reading(file), _open(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
        check_width(len(schema))
        sizes = [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)]
        # pandas stores a frame's index under this name.
        names = tidy("index" if name == "__index_level_0__" else name for name in schema.names)
        dtypes = [to_series(cells, ReadAs.STORED).dtype for cells in schema.empty_table().columns]
    if len(set(schema.names)) < len(names):
        raise TableError("Two columns have the same name. Rename one.")
    fields = dict(zip(names, schema.names, strict=True))
    step = block_rows(len(names) + LIST_CELLS * sum(map(pa.types.is_nested, schema.types)))
    groups, coarse = (
        [Groups(file, run, fields) for run in _runs(sizes, rows)]
        for rows in (step, _BLOCKS_PER_TASK * step)
    )
    parts = _Streamed(file, fields, step) if max(sizes, default=0) > 2 * step else groups
    numeric = frozenset(compress(names, map(is_number, dtypes)))
    sample = pl.DataFrame(schema=dict.fromkeys(names, pl.String))
    return Source(names, parts, sample, numeric, remote_parts=coarse)


def _runs(sizes: Sequence[int], step: int) -> Iterator[range]:
    """Consecutive row groups that hold about `step` rows together."""
    start = rows = 0
    for at, size in enumerate(sizes):
        if rows and rows + size > step:
            yield range(start, at)
            start, rows = at, 0
        rows += size
    yield range(start, len(sizes))


def _open(file: Path) -> Any:
    return pq.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise TableError(
            f"{file} is not a readable Parquet file. Write or copy it again."
        ) from None
