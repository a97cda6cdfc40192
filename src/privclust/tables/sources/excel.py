"""Excel and OpenDocument workbooks. A sheet has a million rows or fewer, so it is read whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

import fastexcel
import polars as pl

from privclust.errors import TableError
from privclust.tables.columns.selection import block_rows, check_width
from privclust.tables.layout.header import find_header
from privclust.tables.names import listed, locate
from privclust.tables.schema import Layout
from privclust.tables.sources.source import SAMPLE_ROWS, ReadAs, Source, is_blank


@dataclass(frozen=True)
class Rows:
    file: Path
    text: pl.DataFrame
    numbers: pl.DataFrame
    """The exact value of each number cell, as its text is rounded."""

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        if read_as is ReadAs.TEXT:
            return self.text[list(names)]
        return pl.DataFrame([_stored(self.text[name], self.numbers[name]) for name in names])


def open_workbook(file: Path, layout: Layout) -> Source:
    try:
        book = fastexcel.read_excel(file.read_bytes())
        sheet = _choose_sheet(book, layout.sheet)
        text, numbers = (
            book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
            for dtype in ("string", "float")
        )
    except fastexcel.FastExcelError:
        raise TableError(
            f"{file} is not a readable workbook. If it is an archive, unpack it; "
            "if it has a password or is damaged, save it again."
        ) from None
    rows = [[(cell or "").strip() for cell in row] for row in text.head(SAMPLE_ROWS).iter_rows()]
    # A sheet's rows are as long as its longest, so a short header is no sign of row names.
    check_width(layout.width or 0)
    rows = [row + [""] * ((layout.width or 0) - len(row)) for row in rows]
    header = find_header(rows, layout.header, layout.width)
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


def _named(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """A pinned width may reach past the last column in use."""
    columns = chain(frame, repeat(frame.to_series().clear(frame.height)))
    return pl.DataFrame(dict(zip(names, columns, strict=False)))


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        return names[locate([wanted], names, "sheet")[0]]
    if len(names) == 1:
        return names[0]
    filled = [name for name in names if book.load_sheet(name, header_row=None, n_rows=1).width]
    if len(filled) > 1:
        raise TableError(f"Several sheets hold data: {listed(filled)}. Choose one with --sheet.")
    return (filled or names)[0]


def _stored(text: pl.Series, numbers: pl.Series) -> pl.Series:
    # Dates and Booleans also have a number, but their text shows that they are none.
    is_number = numbers.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null()
    if (is_number | text.is_null()).all():
        return numbers
    # With an exponent, a number reads the same whichever decimal mark the text cells use.
    exact = numbers.cast(pl.String).str.replace(r"^([^e]*[0-9])$", "${1}e0")
    return exact.zip_with(is_number, text)
