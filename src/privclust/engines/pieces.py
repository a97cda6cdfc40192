"""Where one machine holds a shuffle's pieces: in memory while they fit, and then on disk."""

import os
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from threading import Lock
from typing import TypeAlias

import polars as pl

ROOM_BYTES = 64 * 2**20

Stored: TypeAlias = Callable[[], pl.DataFrame]


class PieceStore:
    def __init__(self, scratch: Path | None) -> None:
        self._scratch = scratch
        self._room: float = ROOM_BYTES
        self._lock = Lock()

    def put(self, pieces: Sequence[pl.DataFrame]) -> list[Stored]:
        """Store one block's pieces, and give a way to fetch each."""
        size = sum(piece.estimated_size() for piece in pieces)
        with self._lock:
            self._room -= size
            if self._scratch is None or self._room >= 0:
                return [piece.clone for piece in pieces]
        descriptor, path = tempfile.mkstemp(".spill", dir=self._scratch)  # mode 0600
        stored: list[Stored] = []
        with os.fdopen(descriptor, "wb") as file:
            for piece in pieces:
                data = piece.write_ipc_stream(None).getbuffer()
                stored.append(partial(_fetch, Path(path), file.tell(), len(data)))
                file.write(data)
        return stored


def _fetch(path: Path, start: int, size: int) -> pl.DataFrame:
    with path.open("rb") as file:
        file.seek(start)
        return pl.read_ipc_stream(file.read(size))
