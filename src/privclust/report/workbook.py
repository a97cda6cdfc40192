"""The segments as people read them in a spreadsheet: a column for each, and their guarantee."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, partial
from io import BytesIO
from typing import Any, BinaryIO

import polars as pl
from xlsxwriter import Workbook

from privclust.model.contrasts import contrast_lines, has_contrasts
from privclust.model.figures import Figure
from privclust.model.record import Record
from privclust.report import items
from privclust.report.changes import Changes, Course, changes_since, signed
from privclust.report.classes import MEANING, Classes, classes_of
from privclust.report.meaning import meaning_of
from privclust.report.measures import Measure, Shown, measures_of, population_shares, sizes_of
from privclust.report.methods import methods_of
from privclust.report.paper import PaperTable, paper_table
from privclust.report.verdict import verdict_of
from privclust.report.whom import Whom, outsiders_of, whom_of
from privclust.support.numbers import format_share
from privclust.tables.writing.xlsx import MAX_ROWS, write_text


def write_workbook(file: BinaryIO, release: Record) -> None:
    measures, names = measures_of(release), release.names
    rows = [
        ["Figure (95% interval)" if release.description else "Centre", *names, "Whom it is about"],
        ["Segment", *map(str, release.numbers)],
        ["Size", *map(str, sizes_of(release)), _whom(whom_of(release))],
        *(
            [m.term.capitalize(), *(str(m.shown(n)) for n in range(len(names)))]
            for m in filter(None, [population_shares(release)])
        ),
        *([["Stability", *map(format_share, release.stability)]] if release.stability else []),
        *(
            [
                m.label(),
                *(str(m.shown(n)) for n in range(len(names))),
                _whom(m.whom._replace(remark=m.remark)),
            ]
            for m in measures
        ),
        [],
        *([str(each)] for each in outsiders_of(release)),
        *([] if release.guarantee.shareable else [["NOT PRIVATE. Do not share this workbook."]]),
        *([" ".join(verdict)] for verdict in [verdict_of(release)] if verdict),
        *([sentence] for sentence in meaning_of(release, measures)),
        ["The last sheet has the guarantee, and any notes on these figures."],
    ]
    tables = {"Segments": rows}
    if classes := classes_of(release):
        tables["Model"] = _model_rows(classes, names)
    if listed := items.items_of(release):
        tables["Items"] = _item_rows(listed, names)
    if changes := changes_since(release, measures):
        tables["Changes"] = _rows_of(changes, release.numbers)
    sentences = [*str(release.guarantee).split("\n"), *(f"Note: {n}" for n in release.notes)]

    # In memory, so that no confidential figure passes through a temporary file.
    with Workbook(packed := BytesIO(), {"in_memory": True}) as book:
        book.set_properties({"created": datetime(1980, 1, 1)})  # one release, one file
        heading = book.add_format({"bold": True, "text_wrap": True})
        for title, table in tables.items():
            sheet = _add_sheet(book, title, table, heading)
            sheet.set_column(0, 0, 48)
            sheet.set_column(1, len(table[0]), 28)
            sheet.freeze_panes(1, 1)
        if paper := paper_table(release, measures):
            _add_paper_table(book, paper, names, heading)
        if has_contrasts(release):
            _add_contrasts(book, release, heading)
        prose = {"Methods": ["Methods", methods]} if (methods := methods_of(release)) else {}
        for title, paragraphs in (prose | {"Guarantee": sentences}).items():
            sheet = _add_sheet(book, title, [[each] for each in paragraphs], heading)
            sheet.set_column(0, 0, 120, book.add_format({"text_wrap": True}))
    file.write(packed.getvalue())


def _add_paper_table(book: Workbook, paper: PaperTable, names: list[str], heading: Any) -> None:
    header = ["", *(each for name in ["Overall", *names] for each in (name, "95% low", "95% high"))]
    labels = ([f"{'    ' * line.indented}{line.label}"] for line in paper.lines)
    sheet = _add_sheet(book, "Table", [header, *labels, [], [paper.caption]], heading)
    style = cache(lambda form: book.add_format({"num_format": form}))
    for row, line in enumerate(paper.lines, 1):
        for at, (figure, shown) in enumerate(zip(line.figures, line.shown, strict=True)):
            decimals = "0" * len(shown.value.partition(".")[2])
            form = "0.0%" if line.is_share else f"#,##0.{decimals}".rstrip(".")
            estimate = None if None in figure else figure.estimate  # beside an open side, far out
            sheet.write_row(row, 1 + 3 * at, (estimate, *figure[1:]), style(form))
    sheet.set_column(0, 0, 44)
    sheet.set_column(1, len(header), 13)
    sheet.freeze_panes(1, 1)


def _add_contrasts(book: Workbook, release: Record, heading: Any) -> None:
    lines = contrast_lines(release).head(MAX_ROWS)
    keys = lines.drop(Figure._fields).cast(pl.String).fill_null("")
    sheet = _add_sheet(book, "Contrasts", [lines.columns, *keys.rows()], heading)
    style = book.add_format({"num_format": "#,##0.000"})
    for row, figure in enumerate(lines.select(Figure._fields).rows(), 1):
        sheet.write_row(row, keys.width, figure, style)
    sheet.set_column(1, lines.width, 16)
    sheet.freeze_panes(1, 0)


def _model_rows(classes: Classes, names: list[str]) -> list[list[str]]:
    lines = (
        [name if level is None else f"{name} = {level}", *map(str, cells)]
        for name, own in classes.variables
        for level, cells, _ in own
    )
    spread = "A number has its centre, and the range that holds about two thirds of the class."
    meaning = filter(None, [MEANING, spread * classes.has_numbers, classes.sharpness])
    return [["Class", *names], ["Weight", *classes.weights], *lines, [], *([m] for m in meaning)]


def _item_rows(listed: list[list[items.Item]], names: list[str]) -> list[list[str]]:
    lines = (
        [name, each.column, each.name, str(each.share), str(each.overall), "▲" * each.distinctive]
        for name, own in zip(names, listed, strict=True)
        for each in own
    )
    header = ["Segment", "Column", "Item", "Share (95% interval)", "In all segments", "Distinctive"]
    return [header, *lines, [], [items.MEANING]]


def _whom(whom: Whom) -> str:
    return "; ".join(filter(None, whom))


def _rows_of(changes: Changes, numbers: list[int]) -> list[list[str]]:
    courses, places = changes.courses, {number: at for at, number in enumerate(numbers)}

    def row(label: str, cell: Callable[[Course], object]) -> list[str]:
        return [label, *("" if (own := cell(each)) is None else str(own) for each in courses)]

    def changed(measure: Measure, course: Course) -> Shown | None:
        return signed(measure.shown(places[course.number])) if course.status == "kept" else None

    return [
        row(f"Change since {changes.since} (95% interval)", lambda course: course.name),
        row("Segment", lambda course: course.number),
        row("Status", lambda course: course.status),
        row("Overlap", lambda course: course.overlap and format_share(course.overlap)),
        row("Size before", lambda course: course.before),
        row("Size now", lambda course: course.after),
        row("Size", lambda course: course.growth if course.status == "kept" else None),
        *(row(measure.label(), partial(changed, measure)) for measure in changes.measures),
        row("Clear changes", lambda course: "; ".join(words for words, _ in course.moves)),
        [],
        *([sentence] for sentence in changes.meaning),
    ]


def _add_sheet(book: Workbook, name: str, rows: Sequence[Sequence[str]], heading: Any) -> Any:
    """These cells are text, so that no name or level can run as a formula."""
    sheet = book.add_worksheet(name)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            write_text(sheet, row, column, cell, None if row else heading)
    return sheet
