"""Finding the names and the first row of data among the first rows of a sheet or text file.

Names are published, so a row gives them only if it is all text or the user has pointed to it.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, zip_longest

from privclust.errors import TableError
from privclust.support.names import is_identifier, tidy, unnamed
from privclust.tables.cells.selection import check_width
from privclust.tables.cells.spellings import MISSING

Row = Sequence[str]

_NUMBER = re.compile(r"[-+−$€£¥( ]*[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?\s?[$€£¥%]?\)?|[-+]?[iI]nf")
_MAX_TITLE_ROWS = 100
_BODY_ROWS = 200


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    skip: int
    """How many rows, blank ones included, come before the data."""
    inferred: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    cells: Row = ()
    """The row that gave the names, if one did."""
    pins: Mapping[str, int] = field(default_factory=dict)
    """The layout settings that would say what was inferred, where some can."""


def is_number(cell: str) -> bool:
    """Whether a trimmed cell looks like a number in any style."""
    return _NUMBER.fullmatch(cell) is not None


def find_header(rows: Sequence[Row], pinned: int | None, width: int | None = None) -> Header:
    """`rows` hold trimmed cells. `pinned` is the header's row from 1, or 0 for none."""
    # Under a pinned layout the rows of data have no say, not even to refuse it.
    if pinned == 0 and width:
        check_width(width)
        return Header(unnamed(width), 0)
    header = _find(rows[:pinned] if pinned and width else rows, pinned)
    names = header.names
    if width is not None:
        check_width(width)
        if header.cells:  # so that the pinned width, and not the rows, says if they have names
            names = _tidy_header(
                ["", *header.cells] if width == len(header.cells) + 1 else header.cells
            )
        return replace(header, names=tidy([*names, *[None] * width][:width]))
    row = rows[header.skip - 1] if header.skip else ()
    if len(names) == len(row) == _reach(row):
        return header
    # The rows had a say in the width, which decides the rows that count as misaligned.
    return replace(header, inferred=(*header.inferred, f"a width of {len(names)}"))


def _find(rows: Sequence[Row], pinned: int | None) -> Header:
    if not any(map(any, rows)):
        raise TableError("The table is empty. Give a file with at least one row.")
    check_width(max(map(_reach, rows[:_MAX_TITLE_ROWS])))
    if pinned == 0:
        return Header(unnamed(_usual_length(rows)), 0)
    if pinned is not None:
        if pinned > len(rows) or not any(rows[pinned - 1]):
            raise TableError(f"Row {pinned} holds no names. Give the header's row with --header.")
        cells = _with_row_above(rows, pinned)
        return Header(_names(cells, rows[pinned:]), pinned, cells=cells)

    top = [(at, row) for at, row in enumerate(rows, start=1) if any(row)][:_MAX_TITLE_ROWS]
    filled = [row for row in rows if any(row)][:_BODY_ROWS]
    body = filled[min(len(filled) // 2, _MAX_TITLE_ROWS) :]
    numeric = numeric_columns(body)
    in_use = sum(map(any, _columns(body)))
    candidates: list[tuple[int, Row]] = []
    for at, row in top:
        under_titles = all(_filled(above) + 1 < _filled(row) for _, above in candidates)
        if under_titles and _counts_up(row, rows[at : at + _BODY_ROWS]):
            return _numbered_header(at, _usual_length(rows[at - 1 :]))
        # pandas leaves the cell above its index blank.
        indexed = not row[0] and [_cell(below, 0) for below in rows[at : at + 2]] == ["0", "1"]
        wide = 2 * (_filled(row) + indexed) > in_use
        if _is_split_header(rows[at - 1 :], numeric):
            candidates.append((at + 1, _with_row_above(rows, at + 1)))
        elif wide and _is_header(row, numeric, filled):
            candidates.append((at, row))
        elif 2 * sum(is_number(_cell(row, column)) for column in numeric) > len(numeric):
            break
        if wide and not numeric:  # among words alone, any later row may be a person
            break
    if candidates:
        # The earliest of the fullest: titles are shorter, and later rows may be people.
        # A header's first cell may be blank, above the rows' names.
        at, _ = max(candidates, key=lambda candidate: _filled(candidate[1][1:]))
        row = _with_row_above(rows, at)
        inferred = (f"a header in row {at}",)
        return Header(_names(row, rows[at:]), at, inferred, cells=row, pins={"header": at})
    return _no_header(top, numeric, _usual_length(rows))


def _no_header(top: Sequence[tuple[int, Row]], numeric: Sequence[int], length: int) -> Header:
    at, first = next(((at, row) for at, row in top if not _is_title(row, length)), top[0])
    if sum(is_name(_cell(first, column)) for column in numeric) > 1:
        raise TableError(
            f"Row {at} has both words and numbers, so it may be names or data. "
            f"Give --header {at} if it holds the names, or --header 0 if there are none."
        )
    above = [row for position, row in top if position < at]
    if above and 1 < len(above[-1]) == sum(map(is_name, above[-1])):
        raise _too_few_names(len(above[-1]), length)
    if at > top[0][0]:  # no setting skips titles without also naming a header
        return Header(unnamed(length), at - 1, ("no header", f"data from row {at}"))
    return Header(unnamed(length), at - 1, ("no header",), pins={"header": 0})


def _is_header(row: Row, numeric: Sequence[int], rows: Sequence[Row]) -> bool:
    if any(map(is_number, row)):
        return False
    named = sum(is_name(_cell(row, column)) for column in numeric)
    # A person whose numbers are all words such as "refused" shares values with other rows.
    others = [other for other in rows if other != row]
    shared = sum(
        any(_cell(other, column) == cell for other in others)
        for column, cell in enumerate(row)
        if cell
    )
    if not numeric:
        return 2 * shared < len(row) and any(map(is_name, row))
    unnamed_index = numeric[0] == 0 and row[0] in ("", "#")
    return 3 * named >= 2 * (len(numeric) - unnamed_index) and named > shared


def _is_split_header(rows: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Whether the first two rows fill each other's gaps, as a survey's questions and items do."""
    upper, lower = rows[0], rows[1] if len(rows) > 1 else ()
    both, body = _with_row_above(rows, 2) if lower else lower, rows[2:_BODY_ROWS]
    items = {column: cell for column, cell in enumerate(lower) if cell}
    if both == lower or len(items) < 2:
        return False
    below = {column: {_cell(row, column) for row in body} for column in items}
    # A ticked box repeats its item's name, and its column holds nothing else.
    ticked = {column for column, cell in items.items() if below[column] == {cell, ""}}
    telling = ticked if numeric and len(ticked) == len(items) else numeric
    unticked = [["" if at in ticked else cell for at, cell in enumerate(row)] for row in body]
    return (
        any(column in telling and not _cell(upper, column) for column in items)
        # A person's words, such as "refused", recur in other rows.
        and not any(items[column] in below[column] for column in items.keys() - ticked)
        and _is_header(both, numeric, unticked)
    )


def _with_row_above(rows: Sequence[Row], at: int) -> Row:
    """The names in row `at`, completed from the row above if the header takes up both."""
    upper, lower = rows[at - 2] if at > 1 else (), rows[at - 1]
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    gaps = any(top and not name for top, name in pairs)
    repeats = len(set(lower) - {""}) < _filled(lower)
    if not (gaps or repeats) or not any(upper[1:]) or any(map(is_number, upper)):
        return lower
    items, heading = [], ""
    for top, name in pairs:
        heading = (top or heading) if name else ""  # a heading spans the items to its right
        items.append((name or top, heading))
    # "Home" under "Phone" must still be known for what it is, and one "Mon" from another.
    plain = Counter(name for name, heading in items if not is_identifier(heading))
    return [
        f"{name} ({heading})" if is_identifier(heading) or (heading and plain[name] > 1) else name
        for name, heading in items
    ]


def is_name(cell: str) -> bool:
    # A number with a unit or a limit, such as "72 kg" or "<5 mg", is a measurement.
    measurement = re.fullmatch(r"[<>≤≥~=\s]*[-+]?\d[\d.,]*\s?[^\W\d]{1,3}(/\w+)?", cell)
    has_letter = re.search(r"[^\W\d_]", cell)
    missing = cell.lower() in MISSING and cell != "Na"  # sodium
    return bool(has_letter and not (measurement or missing or is_number(cell)))


def _is_title(row: Row, length: int) -> bool:
    narrow = _reach(row) == 1 < length or 2 * len(row) <= length
    return narrow and not is_number(row[0])


def _counts_up(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row's numbers are a run of years, or the 0, 1, 2 of unnamed pandas columns."""
    cells = {column: cell for column, cell in enumerate(row) if is_number(cell)}
    if len(cells) < 3 or not all(re.fullmatch("[0-9]{1,4}", cell) for cell in cells.values()):
        return False
    run = [int(cell) for cell in cells.values()]
    if run == list(range(len(run))):
        return any(not _cell(other, max(cells)).isdigit() for other in below[:5] if any(other))
    steps = {later - earlier for earlier, later in pairwise(run)}
    under = [_cell(other, min(cells)) for other in below if any(other)]
    years_under = sum(bool(re.fullmatch(r"(19|20)\d\d", cell)) for cell in under)
    return steps in ({1}, {5}, {10}) and 1800 <= run[0] <= 2100 and 2 * years_under < len(under)


def _numbered_header(at: int, width: int) -> Header:
    notice = (
        f"Row {at} looks like a header, but it holds numbers, so the columns are named "
        f"column_1 and so on. Give --header {at} to use its names, or --header 0 if it is data."
    )
    return Header(unnamed(width), at, (f"a header of numbers in row {at}",), (notice,))


def _names(header: Row, below: Sequence[Row]) -> tuple[str, ...]:
    body = [row for row in below[:_BODY_ROWS] if any(row)]
    reaches = sorted(map(_reach, body)) or [0]
    usual = reaches[(len(reaches) - 1) // 2]
    if usual == len(header) + 1 and _labels_rows([row[0] for row in body]):
        header = ["", *header]  # R writes no name above its row names
    if usual > len(header):
        raise _too_few_names(len(header), usual)
    width = max(_reach(header), reaches[-2] if len(reaches) > 1 else usual)
    return _tidy_header(header[:width])


def _tidy_header(cells: Row) -> tuple[str, ...]:
    return tidy([cells[0] or "index", *cells[1:]])


def _too_few_names(names: int, cells: int) -> TableError:
    return TableError(
        f"The header has {names} names, but most rows have {cells} cells. Name every column, put "
        "quotes around numbers with commas, or give the right --separator or --header."
    )


def _labels_rows(cells: Sequence[str]) -> bool:
    counted = all(cell == str(number) for number, cell in enumerate(cells, start=1))
    return counted or (len(set(cells)) == len(cells) and not any(map(is_number, cells)))


def numeric_columns(body: Sequence[Row]) -> list[int]:
    known = ([cell for cell in cells if cell.lower() not in MISSING] for cells in _columns(body))
    return [at for at, cells in enumerate(known) if 2 * sum(map(is_number, cells)) > len(cells)]


def _columns(rows: Sequence[Row]) -> list[list[str]]:
    return [[_cell(row, column) for row in rows] for column in range(_usual_length(rows))]


def _usual_length(rows: Sequence[Row]) -> int:
    """The greatest number of cells that is not an exception."""
    lengths = Counter(len(row) for row in rows if any(row))
    return max(length for length, count in lengths.items() if 4 * count > max(lengths.values()))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _reach(row: Row) -> int:
    """The number of cells up to the last filled one."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1]), 0)


def _cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""
