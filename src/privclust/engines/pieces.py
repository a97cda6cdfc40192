"""Where one machine holds a shuffle's pieces: in memory while they fit, and then on disk.

There they lie in a private file without a name, which the system removes however the process ends.
"""

import os
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, TypeAlias

import polars as pl

ROOM_BYTES = 64 * 2**20

Stored: TypeAlias = Callable[[], pl.DataFrame]


class PieceStore:
    def __init__(self, scratch: Path | None) -> None:
        self._scratch = scratch
        self._room: float = ROOM_BYTES
        self._lock = Lock()
        self._file: IO[bytes] | None = None

    def put(self, pieces: Sequence[pl.DataFrame]) -> list[Stored]:
        """Store one block's pieces, and give a way to fetch each."""
        size = sum(piece.estimated_size() for piece in pieces)
        with self._lock:
            self._room -= size
            if self._scratch is None or self._room >= 0:
                return [piece.clone for piece in pieces]
        return [self._spill(piece) for piece in pieces]

    def _spill(self, piece: pl.DataFrame) -> Stored:
        data = piece.write_ipc_stream(None).getbuffer()
        with self._lock:
            if self._file is None:
                self._file = TemporaryFile(dir=self._scratch)  # noqa: SIM115
                weakref.finalize(self, _close, self._file)
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(data)
            self._file.flush()
        return partial(self._fetch, self._file, start, len(data))

    def _fetch(self, file: IO[bytes], start: int, size: int) -> pl.DataFrame:
        with self._lock:
            file.seek(start)
            data = file.read(size)
        return pl.read_ipc_stream(data)


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # a full disk has been reported already
        file.close()
