"""A file that is read on every pass must stay the file that was opened."""

import socket
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from privclust.errors import TableError
from privclust.tables.sources.source import Partition, ReadAs, Source


@dataclass(frozen=True)
class Stamp:
    """What the system says of a file, and changes when the file is written or replaced."""

    file: Path
    size: int | None
    host: str
    version: tuple[int, int] | None
    """Its inode and time of writing, which differ in another machine's copy."""

    @classmethod
    def of(cls, file: Path) -> Self:
        try:
            status = file.stat()
        except OSError:  # which reading reports
            return cls(file, None, socket.gethostname(), None)
        return cls(file, status.st_size, socket.gethostname(), (status.st_ino, status.st_mtime_ns))

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        self._check()
        try:
            yield
        except Exception:
            self._check()  # the truer cause
            raise
        self._check()

    def _check(self) -> None:
        now = self.of(self.file)
        if now.size is None:
            return
        if now.size != self.size or (now.host == self.host and now.version != self.version):
            raise TableError(
                f"{self.file} changed while it was being read, so its rows would not fit "
                "together. Use a copy that nothing else writes to."
            )


def watched(stamp: Stamp, source: Source) -> Source:
    """The source, whose parts refuse to load once its file has changed."""
    if source.remote_parts is None:  # it was read whole, and is not read again
        return source
    parts = _WatchedParts(source.parts, stamp)
    return replace(
        source,
        parts=list(parts) if isinstance(source.parts, Sized) else parts,
        remote_parts=[_Watched(part, stamp) for part in source.remote_parts],
    )


@dataclass(frozen=True)
class _Watched:
    part: Partition
    stamp: Stamp

    @property
    def file(self) -> Path:
        return self.part.file

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        with self.stamp.unchanged():
            return self.part.load(names, read_as)


@dataclass(frozen=True)
class _WatchedParts:
    parts: Iterable[Partition]
    stamp: Stamp

    def __iter__(self) -> Iterator[Partition]:
        with self.stamp.unchanged():  # some parts are read as they are listed
            yield from (_Watched(part, self.stamp) for part in self.parts)
