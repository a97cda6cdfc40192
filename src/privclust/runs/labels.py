"""The confidential file that gives each row's or person's cluster, written a block at a time."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from privclust.engines import Blocks
from privclust.errors import OutputError
from privclust.support.arrays import Ints
from privclust.support.files import write_file
from privclust.support.names import locate
from privclust.tables.people.labels import PLAIN, LabelColumns, distinct_names, person_header
from privclust.tables.read import TableFile
from privclust.tables.table import Table
from privclust.tables.writing.csv import write_csv

FOR_ROWS = "drop --per-person"
_ACTIVITY = "Labelling"


class LabelSheet:
    """Made before a fit, so that a mistake in `keep` costs no privacy."""

    def __init__(
        self, source: TableFile, keep: Sequence[str], columns: LabelColumns = PLAIN
    ) -> None:
        self._source, self._columns = source, columns
        self._kept = [source.names[at] for at in dict.fromkeys(locate(keep, source.names))]
        self._own = [*["file"] * (len(source.files) > 1), "row", *columns.header]
        self.header = distinct_names([*self._own, *self._kept])

    def check(self) -> None:
        """Read the kept columns once, so that damage to them shows before any privacy is spent."""
        if self._kept:
            deque(self._source.text(self._kept).run(len, "Checking"), maxlen=0)

    def write(self, file: BinaryIO, labels: Blocks[Ints], sizes: Sequence[int]) -> None:
        write_csv(file, self.header, self.lines(labels, sizes))

    def lines(self, labels: Blocks[Ints], sizes: Sequence[int]) -> Iterator[pl.DataFrame]:
        return self.frames(labels, sizes).run(pl.DataFrame, _ACTIVITY)

    def prepare_parts(self, folder: Path) -> None:
        """Make the folder for `write_parts`, and see that the workers can reach it."""
        folder.mkdir(mode=0o700)
        if not all(self._source.parts.run(partial(_can_write, folder.absolute()), "Checking")):
            raise OutputError(
                "Some workers cannot write where the result goes. Choose an --out that they share "
                "with this machine, under the same path and user."
            )

    def write_parts(self, folder: Path, labels: Blocks[Ints], sizes: Sequence[int]) -> None:
        """Have each worker write the labels of its own blocks, as Parquet."""
        frames = self.frames(labels, sizes)
        paths = [folder.absolute() / f"part-{at:06}.parquet" for at in range(len(sizes))]
        deque(frames.zip(labels.engine.blocks(paths)).run(_write_part, _ACTIVITY), maxlen=0)
        for draft in folder.glob(".*"):  # left by a worker that died
            draft.unlink()

    def _starts(self, sizes: Sequence[int]) -> list[tuple[str, int]]:
        """For each block, its file and its first row's number there."""
        starts, seen = [], Counter[str]()
        files = self._source.block_files().run(str, _ACTIVITY)
        for file, size in zip(files, sizes, strict=True):
            # A file's name need not be UTF-8, which the labels are.
            starts.append((file.encode(errors="backslashreplace").decode(), seen[file] + 1))
            seen[file] += size
        return starts

    def frames(self, labels: Blocks[Ints], sizes: Sequence[int]) -> Blocks[pl.DataFrame]:
        starts = labels.engine.blocks(self._starts(sizes))
        frames = labels.map(self._columns).zip(starts).map(partial(_numbered, self._own))
        return self._with_kept(frames, self.header)

    def _with_kept(self, frames: Blocks[pl.DataFrame], names: list[str]) -> Blocks[pl.DataFrame]:
        if not self._kept:
            return frames
        return frames.zip(self._source.text(self._kept)).map(partial(_joined, names))


class PersonSheet(LabelSheet):
    """A line for each person of `table`, in the block of their first row."""

    def __init__(
        self, source: TableFile, keep: Sequence[str], table: Table, columns: LabelColumns = PLAIN
    ) -> None:
        assert table.person is not None and table.people
        super().__init__(source, keep, columns)
        self._people = table.people
        self._kept = [name for name in self._kept if name != table.person]
        self.header = person_header(table.person, self._kept, columns)

    def frames(self, labels: Blocks[Ints], sizes: Sequence[int]) -> Blocks[pl.DataFrame]:
        rows = self._with_kept(labels.map(self._columns), self.header[1:])
        return self._people.lines(self.header, rows)


def _numbered(names: list[str], block: tuple[pl.DataFrame, tuple[str, int]]) -> pl.DataFrame:
    labels, (file, first) = block
    rows = np.arange(first, first + len(labels))
    return labels.with_columns(row=rows, file=pl.lit(file))[names]


def _joined(names: list[str], frames: tuple[pl.DataFrame, pl.DataFrame]) -> pl.DataFrame:
    columns = (column for frame in frames for column in frame)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _can_write(folder: Path, _: object) -> bool:
    return os.access(folder, os.W_OK)


def _write_part(block: tuple[pl.DataFrame, Path]) -> None:
    frame, path = block
    # A worker can outlast a run that was stopped, and must not bring its folder back.
    with write_file(path, private=True, make_folders=False) as file:
        frame.write_parquet(file)
