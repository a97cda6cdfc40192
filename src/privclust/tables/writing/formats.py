"""The one writer of a table that the user names: the extension chooses the format."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl
import pyarrow.parquet as pq

from privclust.support.files import write_file
from privclust.support.scratch import scratch_folder
from privclust.tables.writing.csv import write_csv
from privclust.tables.writing.xlsx import check_fits, write_xlsx

CSV, PARQUET, XLSX = ".csv", ".parquet", ".xlsx"


def extension(path: Path) -> str:
    return path.suffix.lower()


def extension_notices(path: Path) -> list[str]:
    """A warning if the name promises a format that is not written."""
    if extension(path) in (CSV, PARQUET, XLSX, ".txt", ""):
        return []
    return [
        f"{path} is written as plain CSV, whatever its name suggests. For another format, end "
        f"--out in {PARQUET} or {XLSX}."
    ]


@dataclass(frozen=True)
class TableWriter:
    path: Path
    file: BinaryIO

    @property
    def typed(self) -> bool:
        """Whether the format tells numbers from text."""
        return extension(self.path) in (PARQUET, XLSX)

    def check_size(self, rows: int, columns: int) -> None:
        """Refuse a table that `write` would refuse, before the work of making it."""
        if extension(self.path) == XLSX:
            check_fits(rows, columns)

    def write(self, names: Sequence[str], frames: Iterable[pl.DataFrame]) -> None:
        """Write the columns `names` of each frame, holding one frame at a time."""
        blocks = (pl.DataFrame([frame.get_column(name) for name in names]) for frame in frames)
        if extension(self.path) == PARQUET:
            _write_parquet(self.file, names, blocks)
        elif extension(self.path) == XLSX:
            with scratch_folder(self.path.resolve().parent) as scratch:
                write_xlsx(self.file, names, blocks, scratch)
        else:
            write_csv(self.file, names, blocks)


@contextmanager
def write_table(path: Path, *, overwrite: bool) -> Iterator[TableWriter]:
    """As `write_file`, for a confidential table."""
    with write_file(path, private=True, overwrite=overwrite, rows=True) as file:
        yield TableWriter(path, file)


def _write_parquet(file: BinaryIO, names: Sequence[str], frames: Iterator[pl.DataFrame]) -> None:
    tables = (frame.to_arrow(compat_level=pl.CompatLevel.oldest()) for frame in frames)
    first = next(tables, pl.DataFrame(schema=list(names)).to_arrow())
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))
