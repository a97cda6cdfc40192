"""Splitting the first rows of a text file into cells, and inferring what separates them."""

import re

from privclust.errors import TableError
from privclust.tables.layout.header import is_number
from privclust.tables.layout.quoting import standard
from privclust.tables.schema import SEPARATORS

_SEPARATOR_WORDS = {mark: word for word, mark in SEPARATORS.items()}
_ROWS_TO_JUDGE = 200
_CELLS_TO_JUDGE = 50_000


def split_rows(head: bytes, separator: str, limit: int) -> list[list[str]]:
    """The trimmed cells of up to `limit` rows. A blank line is a row too."""
    mark = re.escape(separator)
    cell = re.compile(rf'(?:"([^"]*(?:""[^"]*)*)")?([^{mark}\n]*)({mark}|\n)')
    rows: list[list[str]] = []
    row: list[str] = []
    for match in cell.finditer(standard(head, separator).decode().removesuffix("\n") + "\n"):
        row.append(((match[1] or "").replace('""', '"') + match[2]).strip())
        if match[3] == "\n":
            rows.append(row)
            row = []
            if len(rows) == limit:
                break
    return rows


def find_separator(head: bytes) -> str:
    """Of the marks that split most rows, the one that leaves the most digits in whole numbers."""
    head = head[: head.find(b"\n", 8 * _CELLS_TO_JUDGE) + 1 or None]
    splits = {}
    for mark in "\t;|, ":
        if mark.encode() in head:
            rows = [row for row in split_rows(head, mark, _ROWS_TO_JUDGE) if any(row)]
            later = rows[len(rows) // 2 :]  # past any titles
            if 2 * sum(len(row) > 1 for row in later) > len(later):
                splits[mark] = rows
    spaced = splits.pop(" ", None)
    best = max(splits, key=lambda mark: _digits(splits[mark]), default=None)
    # Spaces also stand inside cells, so they win only where the others plainly fail.
    if spaced and (best is None or (best == "," and _decimal_commas(spaced))):
        best, splits[" "] = " ", spaced
    if best is None:
        return ";"  # one column, in which a comma belongs to its number
    _refuse_one_column(splits[best], best)
    return best


def describe(separator: str) -> str:
    return f"{_SEPARATOR_WORDS[separator]}s between cells"


def _digits(rows: list[list[str]]) -> int:
    return sum(len(cell) for row in rows for cell in row if is_number(cell))


def _decimal_commas(rows: list[list[str]]) -> bool:
    with_comma = [cell for row in rows for cell in row if "," in cell]
    decimals = sum(bool(re.fullmatch(r"[-+]?[\d.]+,\d+", cell)) for cell in with_comma)
    return decimals > 0.9 * len(with_comma)


def _refuse_one_column(rows: list[list[str]], mark: str) -> None:
    """Under one name, `1,5` may be one number or two."""
    number = r"[-+]?[\d.]+(,\d+)?|[-+]?\d{1,3}([, ]\d{3})+([.,]\d+)?"
    lines = [mark.join(row) for row in rows[1:]]
    whole = sum(bool(re.fullmatch(number, line)) for line in lines)
    has_header = any(len(row) > 1 and not any(map(is_number, row)) for row in rows)
    if len(rows[0]) == 1 and not has_header and whole > 0.8 * len(lines):
        word = _SEPARATOR_WORDS[mark]
        raise TableError(
            f"Each row may be one number with a {word} in it, or several numbers. Give "
            f"--separator semicolon for one column, or --separator {word} for several."
        )
