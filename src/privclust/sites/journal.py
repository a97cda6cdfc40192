"""What a party has said and heard, on the disk before it acts on it, so that it can resume."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import ValidationError

from privclust.errors import FormatError, OutputError
from privclust.sites.messages import Message
from privclust.support.files import claim, explained, write_file

T = TypeVar("T")
RELEASE = "release"


class _Entry(Message, Generic[T]):
    format: Literal[1] = 1
    entry: T


@dataclass(frozen=True)
class Journal:
    """A folder of JSON files, which only their owner can read."""

    folder: Path

    def has(self, name: str) -> bool:
        return self._path(name).exists()

    def get(self, name: str, kind: type[T]) -> T:
        try:
            stored = _Entry[kind].model_validate_json(self._path(name).read_bytes())  # type: ignore[valid-type]
        except (OSError, ValidationError):
            raise FormatError(
                f"{self._path(name)} is damaged, or from a newer privclust. Upgrade, or have all "
                "start the study again in new folders, at a new cost."
            ) from None
        return stored.entry

    def put(self, name: str, entry: T) -> T:
        with write_file(self._path(name), private=True) as file:
            file.write(_Entry(entry=entry).model_dump_json().encode())
        if sys.platform != "win32":  # a power cut must not undo the file's name either
            with ExitStack() as cleanup:
                cleanup.callback(os.close, handle := os.open(self.folder, os.O_RDONLY))
                os.fsync(handle)
        return entry

    def once(self, name: str, kind: type[T], make: Callable[[], T]) -> T:
        return self.get(name, kind) if self.has(name) else self.put(name, make())

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.json"


@contextmanager
def open_journal(folder: str | PathLike[str]) -> Iterator[Journal]:
    folder = Path(folder)
    with ExitStack() as lock:
        with explained(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not claim(folder, lock):
                raise OutputError(f"Another run is using {folder}. Stop it, or wait for it.")
        yield Journal(folder)
