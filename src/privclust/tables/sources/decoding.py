"""A text file's bytes as UTF-8, read alike whether it is plain, gzipped or in another encoding."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TextIO

from privclust.errors import TableError
from privclust.schema.schema import Layout
from privclust.tables.layout.choices import is_pinned
from privclust.tables.layout.quoting import MAX_ROW_BYTES

_OLD_MAC_LINE = re.compile(r'(?:(?<!\w)"[^"]*"|[^\r\n])*+\r++(?!\n)')
_NAME_IT = "Name its encoding with --encoding, such as cp1252, gbk or utf-16."


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    gzipped: bool
    strict: bool
    """Whether a byte that cannot be decoded is an error. If not, it spoils only its own cell."""
    old_mac: bool = False
    """Whether a lone carriage return ends a line."""

    @classmethod
    def of(cls, path: Path, layout: Layout) -> Self:
        with path.open("rb") as raw:
            gzipped = raw.read(2) == b"\x1f\x8b"
        file = cls(path, layout.encoding or "UTF-8", gzipped, strict=not is_pinned(layout))
        with file.open() as stream:
            start = stream.read(MAX_ROW_BYTES)
        # NULs show UTF-16, or no text at all. Under a pinned layout only a header may show it.
        if file.strict:
            garbled = 4 * start.count("\0", 0, 1024) > min(len(start), 1024)
        else:
            garbled = bool(layout.header and re.match(r"[^\r\n]*\0", start))
        if garbled:
            raise file._undecodable()
        # Only the first line is asked, so that no row under a header has a say.
        old_mac = layout.line_ends == "cr" if layout.line_ends else _OLD_MAC_LINE.match(start)
        return replace(file, old_mac=bool(old_mac))

    @property
    def seekable(self) -> bool:
        """Whether its rows can be found in the bytes as they are saved."""
        return self._is_utf8 and not (self.gzipped or self.old_mac)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        opener = gzip.open if self.gzipped else open
        codec = "utf-8-sig" if self._is_utf8 else self.encoding
        newline = None if self.old_mac else "\n"
        with (
            self._reading(),
            opener(self.path, "rt", encoding=codec, errors=self._errors, newline=newline) as stream,
        ):
            yield stream

    def saved(self, span: range) -> bytes:
        with self._reading(), self.path.open("rb") as stream:
            stream.seek(span.start)
            return stream.read(len(span))

    def valid(self, data: bytes) -> bytes:
        """Saved bytes of whole rows, as `open` would decode them."""
        with self._reading():
            return data if data.isascii() else data.decode(errors=self._errors).encode()

    def notices(self) -> tuple[str, ...]:
        """A warning if the file's start has bytes that were let pass."""
        try:
            with replace(self, strict=True).open() as stream:
                stream.read(MAX_ROW_BYTES)
        except TableError:
            return (f"Some cells of {self.path} are not {self.encoding} text. {_NAME_IT}",)
        return ()

    @property
    def _is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name in ("utf-8", "utf-8-sig")

    @property
    def _errors(self) -> str:
        # Escapes keep two identifiers apart, where one mark for every bad byte would join them.
        return "strict" if self.strict else "backslashreplace"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise self._undecodable() from None
        except (OSError, EOFError, zlib.error) as error:
            raise TableError(
                f"Cannot read {self.path}: {error}. Check the file, or copy it again."
            ) from None

    def _undecodable(self) -> TableError:
        return TableError(f"{self.path} is not {self.encoding} text. {_NAME_IT}")
