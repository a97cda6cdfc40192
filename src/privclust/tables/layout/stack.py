"""Rows between the names and the data, such as a survey's questions and import codes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile, zip_longest

from privclust.errors import TableError
from privclust.schema.schema import Layout
from privclust.support.names import is_identifier, tidy
from privclust.tables.layout.header import Header, Row, find_header, is_name, numeric_columns

_MAX_STACK = 10
_BODY_ROWS = 200
_IMPORT_CODE = re.compile(r"""\{["']ImportId["']""")
_LABEL = re.compile(r"[?？]|^[(\[].*[)\]]$|^(Open-Ended )?Response$")


def find_stacked_header(rows: Sequence[Row], layout: Layout) -> Header:
    """The header, with the further rows that belong to it."""
    header = find_header(rows, layout.header, layout.width)
    if layout.first_row is not None:
        if layout.first_row > len(rows) + 1:
            raise TableError(f"The table ends before row {layout.first_row}. Check `first_row`.")
        return _down_to(layout.first_row, header, rows)
    depth = _depth(rows[header.skip :]) if header.cells else 0
    if not depth:
        return header
    first_row = header.skip + depth + 1
    if layout.header is not None:  # the rows have no say in a pinned layout
        notice = (
            f"The rows above row {first_row} look like more of the header, but count as people. "
            f"If they are not, set first_row = {first_row} in a schema's layout."
        )
        return replace(header, notices=(*header.notices, notice))
    return replace(
        _down_to(first_row, header, rows),
        inferred=(*header.inferred, f"data from row {first_row}"),
        pins={**header.pins, "first_row": first_row},
    )


def _down_to(first_row: int, header: Header, rows: Sequence[Row]) -> Header:
    names = list(header.names)
    for row in rows[header.skip : first_row - 1] if header.cells else ():
        for at, (name, label) in enumerate(zip(names, row, strict=False)):
            # "Q7" above "Your phone number" must still be known for what it is.
            if is_identifier(label) and not (is_identifier(name) or _IMPORT_CODE.match(label)):
                names[at] = f"{name} ({label})"
    return replace(header, names=tidy(names), skip=first_row - 1)


def _depth(rows: Sequence[Row]) -> int:
    """How many of the rows under the names are not people."""
    top = rows[:_MAX_STACK]
    for depth, row in enumerate(top, start=1):
        if 2 * sum(bool(_IMPORT_CODE.match(cell)) for cell in row) > len(row):
            return depth
    filled = [row for row in rows[:_BODY_ROWS] if any(row)]
    body = filled[min(len(filled) // 2, _MAX_STACK) :]
    numeric = numeric_columns(body) if body else []
    columns = list(map(set, zip_longest(*body)))

    def words(row: Row) -> list[str]:
        # A person's words, such as "refused", recur in other rows.
        cells = ((row[at], columns[at]) for at in numeric if at < len(row))
        return [cell for cell, others in cells if is_name(cell) and cell not in others]

    def is_wordy(row: Row) -> bool:
        return len(words(row)) == sum(bool(row[at]) for at in numeric if at < len(row))

    wordy = enumerate(map(words, takewhile(is_wordy, top)), start=1)
    return max((depth for depth, cells in wordy if _are_labels(cells)), default=0)


def _are_labels(words: Sequence[str]) -> bool:
    """One or two plain words in place of numbers may well be a person's."""
    phrases = {cell for cell in words if " " in cell}
    marked = sum(bool(_LABEL.search(cell)) for cell in words)
    return len(set(words)) > 2 or len(phrases) > 1 or 2 * marked > len(words)
