"""Workbook output, in which text stays text, and nothing is cut to fit a sheet."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from io import BytesIO
from pathlib import Path
from traceback import clear_frames
from typing import Any, BinaryIO

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from privclust.errors import OutputError

MAX_ROWS = 1_048_575  # below the header
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767

_REMEDY = "End --out in .csv or .parquet instead."


def check_fits(rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, MAX_ROWS, "rows below its header"),
        (columns, MAX_COLUMNS, "columns"),
    ):
        if count > most:
            raise OutputError(
                f"An Excel sheet holds {most:,} {what}, and this table needs {count:,}. {_REMEDY}"
            )


def write_xlsx(
    file: BinaryIO, names: Sequence[str], frames: Iterable[pl.DataFrame], scratch: Path
) -> None:
    """Write one sheet. Its rows pass through `scratch`, a private folder."""
    check_fits(0, len(names))
    _check_cells(pl.Series("the header", names, pl.String))
    options = {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True}
    book = Workbook(packed := BytesIO(), options)
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    # Closing the book would pack it, which a run that failed should not wait for.
    with closing(sheet.row_data_fh):
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(names):
            write_text(sheet, 0, column, name, bold)
        written = 0
        for frame in frames:
            check_fits(written + frame.height, frame.width)
            _write_rows(sheet, written + 1, frame)
            written += frame.height
        try:
            book.close()
        except FileCreateError as error:
            (cause,) = error.args  # an OSError, such as a full disk
            clear_frames(cause.__traceback__)  # or the half-made archive complains on exit
            raise cause from None
    file.write(packed.getbuffer())


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    """Write a cell that is never taken for a number, a formula, a link or markup."""
    if text.startswith("<r>") and text.endswith("</r>"):
        # Some versions of XlsxWriter take this for markup of their own, unless it comes in pieces.
        sheet.write_rich_string(row, column, "<", "r", text[2:], *([style] if style else []))
    else:
        sheet.write_string(row, column, text, style)


def _write_rows(sheet: Any, first: int, frame: pl.DataFrame) -> None:
    columns = [cells if cells.dtype.is_numeric() else cells.cast(pl.String) for cells in frame]
    for cells in columns:
        _check_cells(cells)
    for row, values in enumerate(pl.DataFrame(columns).iter_rows(), first):
        for column, value in enumerate(values):
            if isinstance(value, str):
                write_text(sheet, row, column, value)
            elif value is not None:
                sheet.write_number(row, column, value)


def _check_cells(cells: pl.Series) -> None:
    if cells.dtype.is_float() and not cells.is_finite().all():
        raise OutputError(
            f"An Excel sheet cannot hold the NaN or infinity in {cells.name!r}. {_REMEDY}"
        )
    if cells.dtype == pl.String:
        # Excel counts in UTF-16, where an emoji is two characters.
        lengths = cells.str.len_chars() + cells.str.count_matches(r"[^\x00-\uFFFF]")
        if (lengths > MAX_CHARACTERS).any():
            raise OutputError(
                f"An Excel cell holds {MAX_CHARACTERS:,} characters, and one in {cells.name!r} "
                f"has more. {_REMEDY}"
            )
