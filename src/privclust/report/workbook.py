"""The segments as people read them in a spreadsheet: a column for each, and their guarantee."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any, BinaryIO

from xlsxwriter import Workbook

from privclust.release import Release
from privclust.report.meaning import meaning_of
from privclust.report.measures import measures_of, sizes_of
from privclust.report.numbers import format_share
from privclust.report.verdict import verdict_of
from privclust.tables.xlsx_output import write_text


def write_workbook(file: BinaryIO, release: Release) -> None:
    measures, names = measures_of(release), release.names
    rows = [
        ["Figure (95% interval)" if release.description else "Centre", *names],
        ["Segment", *map(str, release.numbers)],
        ["Size", *map(str, sizes_of(release))],
        *([["Stability", *map(format_share, release.stability)]] if release.stability else []),
        *([m.label(), *(str(m.shown(n)) for n in range(len(names)))] for m in measures),
        [],
        *([] if release.guarantee.shareable else [["NOT PRIVATE. Do not share this workbook."]]),
        *([" ".join(verdict)] for verdict in [verdict_of(release)] if verdict),
        *([sentence] for sentence in meaning_of(release, measures)),
        ["The next sheet has the guarantee, and any notes on these figures."],
    ]
    sentences = [*str(release.guarantee).split("\n"), *(f"Note: {n}" for n in release.notes)]

    # In memory, so that no confidential figure passes through a temporary file.
    with Workbook(packed := BytesIO(), {"in_memory": True}) as book:
        heading = book.add_format({"bold": True, "text_wrap": True})
        sheet = _add_sheet(book, "Segments", rows, heading)
        sheet.set_column(0, 0, 40)
        sheet.set_column(1, len(names), 28)
        sheet.freeze_panes(1, 1)
        sheet = _add_sheet(book, "Guarantee", [[sentence] for sentence in sentences], heading)
        sheet.set_column(0, 0, 120, book.add_format({"text_wrap": True}))
    file.write(packed.getvalue())


def _add_sheet(book: Workbook, name: str, rows: Sequence[Sequence[str]], heading: Any) -> Any:
    """Every cell is text, so that no name or level can run as a formula."""
    sheet = book.add_worksheet(name)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            write_text(sheet, row, column, cell, None if row else heading)
    return sheet
