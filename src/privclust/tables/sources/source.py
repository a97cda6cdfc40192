"""What every file format gives the reader: names, a sample, and parts that load themselves."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

import polars as pl

from privclust.tables.sources.codes import Codes

MISALIGNED = ""
"""An optional Boolean column that marks rows whose cells have shifted. No real name is blank."""

SAMPLE_ROWS = 1_000


class ReadAs(Enum):
    """How the cells of a part are wanted. The rows are the same in every form."""

    TEXT = auto()
    STORED = auto()
    """Numbers that the file stores as numbers keep their value, in double precision."""
    PARSED = auto()
    """Quicker: text may be parsed already, with a decimal point, and single precision may stay."""
    LISTS = auto()
    """As TEXT, but a column of lists stays one, of text or of numbers."""

    @property
    def is_text(self) -> bool:
        return self in (ReadAs.TEXT, ReadAs.LISTS)


class Cells(Protocol):
    """Consecutive rows of a file or a frame."""

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame: ...


class Partition(Cells, Protocol):
    """A picklable description of consecutive rows of a file, which any worker can load."""

    @property
    def file(self) -> Path: ...


@dataclass(frozen=True)
class Source:
    """One opened file."""

    names: tuple[str, ...]
    parts: Iterable[Partition]
    sample: pl.DataFrame
    """The first rows, as stored."""
    numeric: frozenset[str] | None = None
    """The numeric columns, where the file's metadata gives them."""
    separator: str | None = None
    inferred: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    remote_parts: Sequence[Partition] | None = None
    """Parts, maybe coarser, that carry no rows. None if the format can only be read whole."""
    pins: Mapping[str, object] = field(default_factory=dict)
    """The layout settings that would say what was inferred, where some can."""
    codes: Mapping[str, Codes] = field(default_factory=dict)
    """The columns that have value labels."""
    fetched: frozenset[str] | None = None
    """The columns that `parts` have, if they are a snapshot of only some."""
    refetch: Callable[[Sequence[str], bool], Iterable[Partition]] | None = None

    def parts_with(self, names: Sequence[str], *, first_only: bool = False) -> Iterable[Partition]:
        """Parts that have these columns. Their rows need not line up with those of `parts`.

        With `first_only`, there may be no more than the first.
        """
        if self.refetch and not set(names) <= (self.fetched or set()):
            return self.refetch(names, first_only)
        return self.parts


def without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    blank = pl.repeat(True, frame.height, eager=True)
    for column in frame:
        blank &= is_blank(column)
        if not blank.any():
            return frame
    return frame.filter(~blank)


def is_blank(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String or cells.null_count() == len(cells):
        return cells.is_null()
    return (cells.str.strip_chars() == "").fill_null(True)
