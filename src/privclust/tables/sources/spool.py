"""Where fetched rows wait between passes. All that goes to disk is private, and is removed."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from threading import Lock
from typing import IO, Protocol

import polars as pl

from privclust.errors import TableError
from privclust.support.scratch import scratch_folder

ROOM_BYTES = 32 * 2**20


class Spool(Protocol):
    def put(self, frame: pl.DataFrame) -> range: ...

    def get(self, span: range, places: Sequence[int]) -> pl.DataFrame:
        """These columns of the frame that was put there."""


def spool_for(workers: bool) -> Spool:
    with _room():
        return _Shared() if workers else _Local()


class _Local:
    """In memory while the rows fit, and then in a file without a name."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(ROOM_BYTES)  # noqa: SIM115
        self._lock = Lock()
        weakref.finalize(self, self._file.close)

    def put(self, frame: pl.DataFrame) -> range:
        with self._lock, _room():
            return _append(self._file, frame)

    def get(self, span: range, places: Sequence[int]) -> pl.DataFrame:
        with self._lock:
            data = _read(self._file, span)
        return pl.read_ipc(data, columns=list(places))


class _Shared:
    """In a file that workers open by its path. A worker's copy of this object removes nothing."""

    def __init__(self) -> None:
        cleanup = ExitStack()
        weakref.finalize(self, cleanup.close)
        self._path = cleanup.enter_context(scratch_folder(Path(gettempdir()))) / "rows"

    def put(self, frame: pl.DataFrame) -> range:
        with _room(), self._path.open("ab") as file:
            return _append(file, frame)

    def get(self, span: range, places: Sequence[int]) -> pl.DataFrame:
        try:
            with self._path.open("rb") as file:
                return pl.read_ipc(_read(file, span), columns=list(places))
        except OSError:
            raise TableError(
                f"A worker cannot read the rows that were fetched to {self._path.parents[1]}. Set "
                "TMPDIR to a folder that the workers share with this machine, under the same path "
                "and user."
            ) from None


def _append(file: IO[bytes], frame: pl.DataFrame) -> range:
    start = file.seek(0, 2)
    file.write(frame.write_ipc(None, compression="lz4").getbuffer())
    file.flush()
    return range(start, file.tell())


def _read(file: IO[bytes], span: range) -> bytes:
    file.seek(span.start)
    return file.read(len(span))


@contextmanager
def _room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TableError(
            f"Cannot keep the rows while they are in use: {error.strerror}. "
            "Set TMPDIR to a folder with room for them."
        ) from None
