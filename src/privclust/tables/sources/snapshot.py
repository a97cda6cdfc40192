"""Rows that are read once, in batches, and kept so that every pass sees the same ones.

They are kept in memory while they fit, and then in a private file without a name, which the
system removes however the process ends.
"""

import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import NamedTuple

import polars as pl

from privclust.errors import TableError
from privclust.support.names import tidy
from privclust.tables.cells.selection import block_rows, check_width
from privclust.tables.sources.source import MISALIGNED, ReadAs, Source

ROOM_BYTES = 32 * 2**20


class Batch(NamedTuple):
    """The same rows in both forms, with a series for each column."""

    text: Sequence[pl.Series]
    stored: Sequence[pl.Series]
    misaligned: Sequence[bool] | None = None


class _Spool:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(ROOM_BYTES)  # noqa: SIM115
        self._lock = Lock()
        weakref.finalize(self, self._file.close)

    def put(self, frame: pl.DataFrame) -> range:
        start = self._file.tell()
        try:
            self._file.write(frame.write_ipc(None, compression="lz4").getbuffer())
            self._file.flush()
        except OSError as error:
            raise TableError(
                f"Cannot keep the rows while they are in use: {error.strerror}. "
                "Set TMPDIR to a folder with room for them."
            ) from None
        return range(start, self._file.tell())

    def get(self, span: range, names: list[str]) -> pl.DataFrame:
        with self._lock:
            self._file.seek(span.start)
            data = self._file.read(len(span))
        return pl.read_ipc(data)[names]


@dataclass(frozen=True)
class _Kept:
    file: Path
    spool: _Spool
    text: range
    stored: range
    marks: tuple[str, ...]

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        span = self.text if read_as.is_text else self.stored
        return self.spool.get(span, [*names, *self.marks])


def batch_rows(width: int) -> int:
    """Fewer than a block's, as the cells arrive as Python objects."""
    check_width(width)
    return block_rows(4 * width)


def snapshot(
    file: Path, fields: Sequence[str], numeric: Sequence[bool], batches: Iterable[Batch]
) -> Source:
    """A source over `batches`. `numeric` comes from declared types, and never from a cell."""
    names, spool = tidy(fields), _Spool()
    sample = pl.DataFrame(schema=dict.fromkeys(names, pl.String))

    def keep(batch: Batch) -> _Kept:
        marks = {} if batch.misaligned is None else {MISALIGNED: pl.Series(batch.misaligned)}
        text, stored = (
            spool.put(pl.DataFrame(dict(zip(names, columns, strict=True)) | marks))
            for columns in (batch.text, batch.stored)
        )
        return _Kept(file, spool, text, stored, tuple(marks))

    parts = list(map(keep, batches)) or [keep(Batch(list(sample), list(sample)))]
    kinds = zip(names, numeric, strict=True)
    return Source(names, parts, sample, frozenset(name for name, number in kinds if number))
