"""Excel and OpenDocument workbooks. A sheet has a million rows or fewer, so it is read whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

import fastexcel
import polars as pl

from privclust.errors import TableError
from privclust.schema.schema import Layout
from privclust.support.names import listed, locate
from privclust.tables.cells.selection import block_rows, check_width
from privclust.tables.cells.series import mixed
from privclust.tables.layout.stack import find_stacked_header
from privclust.tables.sources.extent import DAMAGE, check_extent
from privclust.tables.sources.source import SAMPLE_ROWS, ReadAs, Source, is_blank


@dataclass(frozen=True)
class Rows:
    file: Path
    text: pl.DataFrame
    numbers: pl.DataFrame
    """The exact value of each number cell, as its text is rounded. Null for any other cell."""

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        if read_as.is_text:
            return self.text[list(names)]
        return pl.DataFrame([mixed(self.text[name], self.numbers[name]) for name in names])


def open_workbook(file: Path, layout: Layout) -> Source:
    try:
        content = file.read_bytes()
        book = fastexcel.read_excel(content)
        sheet = _choose_sheet(book, content, layout.sheet)
        text, numbers = _load(book, sheet)
    except (fastexcel.FastExcelError, *DAMAGE):
        raise TableError(
            f"{file} is not a readable workbook. If it is an archive, unpack it; "
            "if it has a password or is damaged, save it again."
        ) from None
    rows = [[(cell or "").strip() for cell in row] for row in text.head(SAMPLE_ROWS).iter_rows()]
    # A sheet's rows are as long as its longest, so a short header is no sign of row names.
    check_width(layout.width or 0)
    rows = [row + [""] * ((layout.width or 0) - len(row)) for row in rows]
    header = find_stacked_header(rows, layout)
    names = header.names
    # Whether a row is blank must not turn on the width, in which other rows have a say.
    filled = pl.DataFrame([~is_blank(column) for column in text[header.skip :]]).max_horizontal()
    text, numbers = (_named(f[header.skip :].filter(filled), names) for f in (text, numbers))
    step = block_rows(len(names))
    parts = [
        Rows(file, text.slice(start, step), numbers.slice(start, step))
        for start in range(0, max(1, text.height), step)
    ]
    sample = parts[0].load(names, ReadAs.STORED).head(SAMPLE_ROWS)
    pins = {"sheet": sheet, **header.pins}
    return Source(names, parts, sample, inferred=header.inferred, notices=header.notices, pins=pins)


def _load(book: fastexcel.ExcelReader, sheet: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    text, floats, truths = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float", "boolean")
    )
    # The library makes a float of the text 3.300 too, but a Boolean only of a number or a Boolean.
    return text, pl.DataFrame([floats[cells.name].set(cells.is_null(), None) for cells in truths])


def _named(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """A pinned width may reach past the last column in use."""
    columns = chain(frame, repeat(frame.to_series().clear(frame.height)))
    return pl.DataFrame(dict(zip(names, columns, strict=False)))


def _choose_sheet(book: fastexcel.ExcelReader, content: bytes, wanted: str | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        names = [names[locate([wanted], names, "sheet")[0]]]
    for name in names:
        check_extent(content, name)
    if len(names) == 1:
        return names[0]
    # Left to guess a type, the library logs a line for each empty column.
    tops = (book.load_sheet(name, header_row=None, n_rows=1, dtypes="string") for name in names)
    filled = [top.name for top in tops if top.width]
    if len(filled) > 1:
        sheets = listed(filled, len(filled))
        raise TableError(f"Several sheets hold data: {sheets}. Choose one with --sheet.")
    return (filled or names)[0]
