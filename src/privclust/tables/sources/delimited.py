"""CSV and its relatives, cut into parts at the ends of rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from privclust.errors import TableError
from privclust.schema.schema import Layout
from privclust.tables.cells.selection import block_rows
from privclust.tables.layout.quoting import MAX_ROW_BYTES, row_end, standard, swallowed_rows
from privclust.tables.layout.separator import describe, find_separator, split_rows
from privclust.tables.layout.stack import find_stacked_header
from privclust.tables.sources.decoding import TextFile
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


@dataclass(frozen=True)
class Chunk:
    """Whole rows in UTF-8: a range of the file's bytes, or the text if the file needs decoding."""

    text: TextFile
    content: range | bytes
    names: tuple[str, ...]
    separator: str

    @property
    def file(self) -> Path:
        return self.text.path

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
        return self.text.valid(self.text.saved(self.content))

    def _frame(self, data: bytes, names: Sequence[str], dtype: pl.DataType) -> pl.DataFrame:
        schema = dict.fromkeys((*self.names, MISALIGNED), pl.String()) | dict.fromkeys(names, dtype)
        frame = pl.read_csv(
            # Polars would take a leading "x^" for zlib.
            b"\n" + data if data.startswith(b"x") else data,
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

    text: TextFile
    start: int
    size: int
    names: tuple[str, ...]
    separator: str

    @property
    def file(self) -> Path:
        return self.text.path

    def __iter__(self) -> Iterator[Partition]:
        with self.text.open() as stream:
            window = stream.read(self.start + self.size + MAX_ROW_BYTES).encode()[self.start :]
            while True:
                end = row_end(window, self.size, self.separator)
                yield Chunk(self.text, window[:end], self.names, self.separator)
                wanted = self.size + MAX_ROW_BYTES - (len(window) - end)
                window = window[end:] + stream.read(max(0, wanted)).encode()
                if not window:
                    return

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        """The whole file as one part. Chunks may differ in which columns they could parse."""
        read_as = ReadAs.STORED if read_as is ReadAs.PARSED else read_as
        return pl.concat(chunk.load(names, read_as) for chunk in self)


def open_delimited(file: Path, layout: Layout) -> Source:
    text = TextFile.of(file, layout)
    head = _head(text)
    separator = layout.separator or find_separator(
        text.valid(head[: row_end(head, _HEAD_BYTES, ",")]), layout.header
    )
    head = head[: row_end(head, _HEAD_BYTES, separator)]
    above = min(layout.first_row or layout.header or 0, SAMPLE_ROWS)
    rows = split_rows(text.valid(head), separator, above + _LAYOUT_ROWS)
    header = find_stacked_header(rows, layout)
    names = header.names
    if separator == " " and layout.width is None:
        _check_spaced_names(rows[header.skip :], names)
    start = 0
    for _ in range(header.skip):
        start += row_end(head[start:], 0, separator)

    row_bytes = len(head) // max(1, head.count(b"\n")) + 1
    size = min(_MAX_PART_BYTES, row_bytes * block_rows(len(names)))
    whole = _Decoded(text, start, size, names, separator)
    spans = _spans(text, start, size, separator) if text.seekable else ()
    chunks = [Chunk(text, span, names, separator) for span in spans]
    first = Chunk(text, text.valid(head[start:]), names, separator)
    sample = first.load(names, ReadAs.TEXT).head(SAMPLE_ROWS)
    inferred = header.inferred
    if not layout.separator:
        inferred = ("one column" if len(names) == 1 else describe(separator), *inferred)
    return Source(
        names,
        chunks or whole,
        sample,
        separator=separator,
        inferred=inferred,
        notices=(*header.notices, *text.notices()),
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


def _head(text: TextFile) -> bytes:
    """The file's start, in the bytes by which its parts are counted."""
    if text.seekable:
        return text.saved(range(_HEAD_BYTES + MAX_ROW_BYTES))
    with text.open() as stream:
        return stream.read(_HEAD_BYTES + MAX_ROW_BYTES).encode()


def _spans(text: TextFile, start: int, size: int, separator: str) -> Iterator[range]:
    length = text.path.stat().st_size
    while True:
        window = text.saved(range(start, start + size + MAX_ROW_BYTES))
        end = start + row_end(window, size, separator)
        yield range(start, end)
        if end >= length or end == start:
            return
        start = end
