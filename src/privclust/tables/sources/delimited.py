"""CSV and its relatives, cut into parts at the ends of rows."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import polars as pl

from privclust.errors import TableError
from privclust.tables.columns.selection import block_rows
from privclust.tables.layout.quoting import MAX_ROW_BYTES, row_end, standard, swallowed_rows
from privclust.tables.layout.separator import describe, find_separator, split_rows
from privclust.tables.layout.stack import find_stacked_header
from privclust.tables.schema import Layout
from privclust.tables.sources.source import (
    MISALIGNED,
    SAMPLE_ROWS,
    Partition,
    ReadAs,
    Source,
    is_blank,
    without_blank_rows,
)

_HEAD_BYTES = 2**19
_LAYOUT_ROWS = 300
_MAX_PART_BYTES = 2**24
_OLD_MAC_LINE = re.compile(rb'(?:(?<!\w)"[^"]*"|[^\r\n])*+\r++(?!\n)')


@dataclass(frozen=True)
class Chunk:
    """Whole rows in UTF-8: a range of the file's bytes, or the text if the file needs decoding."""

    file: Path
    content: range | bytes
    names: tuple[str, ...]
    separator: str

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        data = standard(self._bytes(), self.separator)
        if read_as is ReadAs.PARSED:
            # Text is the slower way, kept for chunks in which some cell is not a plain number.
            with suppress(pl.exceptions.ComputeError):
                return self._frame(data, names, pl.Float64())
        try:
            return self._frame(data, names, pl.String())
        except pl.exceptions.ComputeError:
            raise TableError(f"{self.file} is malformed. Check its quotes.") from None

    def _bytes(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        with _reading(self.file, "UTF-8"), self.file.open("rb") as stream:
            stream.seek(self.content.start)
            data = stream.read(len(self.content))
            if not data.isascii():
                data.decode()
        return data

    def _frame(self, data: bytes, names: Sequence[str], dtype: pl.DataType) -> pl.DataFrame:
        schema = dict.fromkeys((*self.names, MISALIGNED), pl.String()) | dict.fromkeys(names, dtype)
        frame = pl.read_csv(
            # Polars would take a leading "x^" for zlib, and drop a leading byte-order mark.
            b"\n" + data if data.startswith((b"x", codecs.BOM_UTF8)) else data,
            has_header=False,
            separator=self.separator,
            schema=schema,
            truncate_ragged_lines=True,
            extra_columns="ignore",
            missing_columns="insert",
            raise_if_empty=False,
        )
        # Quoted line ends are legal, but two stray quotes look the same and hide the rows between.
        if b'"' in data and data.count(b"\n") > len(frame):
            self._check_quoted_lines(data)
        frame = without_blank_rows(frame)
        misaligned = ~is_blank(frame[MISALIGNED])
        if self.separator == " ":
            # Spaces cannot show which cell of a short row is the empty one.
            misaligned |= frame[self.names[-1]].is_null()
        return frame[[*names, MISALIGNED]].replace_column(len(names), misaligned)

    def _check_quoted_lines(self, data: bytes) -> None:
        if (start := swallowed_rows(data, self.separator, len(self.names))) is not None:
            raise TableError(
                f"In {self.file}, the quoted cell that begins {start!r} runs over lines that look "
                "like rows. If its quote is a stray one, remove it; if not, remove its line ends."
            )


@dataclass(frozen=True)
class _Decoded:
    """The chunks of a file that can only be read from its start."""

    file: Path
    encoding: str
    start: int
    size: int
    names: tuple[str, ...]
    separator: str

    def __iter__(self) -> Iterator[Partition]:
        with _text(self.file, self.encoding) as stream:
            window = stream.read(self.start + self.size + MAX_ROW_BYTES).encode()[self.start :]
            while True:
                end = row_end(window, self.size, self.separator)
                yield Chunk(self.file, window[:end], self.names, self.separator)
                wanted = self.size + MAX_ROW_BYTES - (len(window) - end)
                window = window[end:] + stream.read(max(0, wanted)).encode()
                if not window:
                    return

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        """The whole file as one part. Chunks may differ in which columns they could parse."""
        read_as = ReadAs.STORED if read_as is ReadAs.PARSED else read_as
        return pl.concat(chunk.load(names, read_as) for chunk in self)


def open_delimited(file: Path, layout: Layout) -> Source:
    encoding = layout.encoding or "UTF-8"
    head, seekable = _head(file, encoding, layout.line_ends)
    separator = layout.separator or find_separator(head[: row_end(head, _HEAD_BYTES, ",")])
    head = head[: row_end(head, _HEAD_BYTES, separator)]
    above = min(layout.first_row or layout.header or 0, SAMPLE_ROWS)
    rows = split_rows(head, separator, above + _LAYOUT_ROWS)
    header = find_stacked_header(rows, layout)
    names = header.names
    if separator == " ":
        _check_spaced_names(rows[header.skip :], names)
    start = 0
    for _ in range(header.skip):
        start += row_end(head[start:], 0, separator)

    row_bytes = len(head) // max(1, head.count(b"\n")) + 1
    size = min(_MAX_PART_BYTES, row_bytes * block_rows(len(names)))
    whole = _Decoded(file, encoding, start, size, names, separator)
    spans = _spans(file, start, size, separator) if seekable else ()
    chunks = [Chunk(file, span, names, separator) for span in spans]
    sample = Chunk(file, head[start:], names, separator).load(names, ReadAs.TEXT).head(SAMPLE_ROWS)
    inferred = header.inferred
    if not layout.separator:
        inferred = ("one column" if len(names) == 1 else describe(separator), *inferred)
    return Source(
        names,
        chunks or whole,
        sample,
        separator=separator,
        inferred=inferred,
        notices=header.notices,
        remote_parts=chunks or [whole],
        pins={"separator": separator, "width": len(names), **header.pins},
    )


def _check_spaced_names(body: list[list[str]], names: tuple[str, ...]) -> None:
    lengths = [len(row) for row in body if any(row)]
    if 2 * sum(length < len(names) for length in lengths) > len(lengths):
        raise TableError(
            f"Spaces split the header into {len(names)} names, but most rows have fewer cells. "
            "Put quotes around names that contain spaces, or give the right --separator."
        )


def _head(file: Path, encoding: str, line_ends: str | None) -> tuple[bytes, bool]:
    """The file's start in UTF-8, and whether the file holds those very bytes."""
    with _text(file, encoding) as stream:
        head = stream.read(_HEAD_BYTES + MAX_ROW_BYTES).encode()
    if 4 * head.count(b"\0", 0, 1024) > min(len(head), 1024):  # UTF-16, or not text at all
        raise _undecodable(file, encoding)
    if _is_gzip(file) or codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
        return head, False
    with file.open("rb") as raw:
        as_saved = raw.read(_HEAD_BYTES + 2 * MAX_ROW_BYTES).removeprefix(codecs.BOM_UTF8)
    # Old Macs end lines with a lone carriage return, which decoding turns into a line feed.
    # Only the first line is asked, so that no row under a header has a say.
    old_mac = line_ends == "cr" if line_ends else _OLD_MAC_LINE.match(as_saved)
    return (head, False) if old_mac else (as_saved, True)


def _spans(file: Path, start: int, size: int, separator: str) -> Iterator[range]:
    length = file.stat().st_size
    with file.open("rb") as stream:
        if stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
            start += len(codecs.BOM_UTF8)
        while True:
            stream.seek(start)
            end = start + row_end(stream.read(size + MAX_ROW_BYTES), size, separator)
            yield range(start, end)
            if end >= length or end == start:
                return
            start = end


def _is_gzip(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


@contextmanager
def _text(file: Path, encoding: str) -> Iterator[TextIO]:
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with (
        _reading(file, encoding),
        gzip.open(file, "rt", encoding=codec)
        if _is_gzip(file)
        else file.open(encoding=codec) as stream,
    ):
        yield stream


@contextmanager
def _reading(file: Path, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise _undecodable(file, encoding) from None
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(
            f"Cannot read {file}: {error}. Check the file, or copy it again."
        ) from None


def _undecodable(file: Path, encoding: str) -> TableError:
    return TableError(
        f"{file} is not {encoding} text. Name its encoding with --encoding, "
        "such as cp1252, gbk or utf-16."
    )
