"""Splitting the first rows of a text file into cells, and inferring what separates them."""

import re
from collections import Counter
from itertools import takewhile

from privclust.errors import TableError
from privclust.schema.schema import SEPARATORS
from privclust.tables.layout.header import is_number, numeric_columns
from privclust.tables.layout.quoting import standard

_SEPARATOR_WORDS = {mark: word for word, mark in SEPARATORS.items()}
_ROWS_TO_JUDGE = 200
_CELLS_TO_JUDGE = 50_000
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]+,\d+")

Rows = list[list[str]]


def split_rows(head: bytes, separator: str, limit: int) -> list[list[str]]:
    """The trimmed cells of up to `limit` rows. A blank line is a row too."""
    mark = re.escape(separator)
    cell = re.compile(rf'(?:"([^"]*(?:""[^"]*)*)")?([^{mark}\n]*)({mark}|\n)')
    rows: list[list[str]] = []
    row: list[str] = []
    for match in cell.finditer(standard(head, separator).decode()):
        row.append(((match[1] or "").replace('""', '"') + match[2]).strip())
        if match[3] == "\n":
            rows.append(row)
            row = []
            if len(rows) == limit:
                break
    return rows


def find_separator(head: bytes, header: int | None = None) -> str:
    """Of the marks that split most rows, the one that leaves the most digits in whole numbers.

    `header` is the row of the names, if the user gave it.
    """
    head = head[: head.find(b"\n", 8 * _CELLS_TO_JUDGE) + 1 or None]
    titles = min(header - 1, _ROWS_TO_JUDGE // 2) if header else 0
    splits = {}
    for mark in "\t;|, ":
        if mark.encode() in head:
            rows = [row for row in split_rows(head, mark, _ROWS_TO_JUDGE)[titles:] if any(row)]
            later = _body(rows)
            if 2 * sum(len(row) > 1 for row in later) > len(later) and not _is_prose(rows, mark):
                splits[mark] = rows
    spaced = splits.pop(" ", None)
    best = max(splits, key=lambda mark: _digits(splits[mark]), default=None)
    # Spaces also stand inside cells, so they win only where the others plainly fail.
    if spaced and (best is None or (best == "," and _decimal_commas(spaced, splits[","]))):
        best, splits[" "] = " ", spaced
    if best is None:
        # One column, in which a comma belongs to its number. Any mark that is rare will do.
        return next((m for m in ";|" if 10 * head.count(m.encode()) <= head.count(b"\n")), "\t")
    _refuse_one_column(splits[best], best, header)
    return best


def describe(separator: str) -> str:
    return f"{_SEPARATOR_WORDS[separator]}s between cells"


def _body(rows: Rows) -> Rows:
    return rows[len(rows) // 2 :]  # past any titles


def _has_numbers(rows: Rows) -> bool:
    # In a table of two or three rows, the body still holds the header.
    return bool(numeric_columns(_body(rows)[1:] or rows[-1:]))


def _even_length(rows: Rows) -> int | None:
    """The number of cells that nearly all rows have, if there is one."""
    ((length, count),) = Counter(map(len, _body(rows))).most_common(1)
    return length if count >= 0.9 * len(_body(rows)) else None


def _is_prose(rows: Rows, mark: str) -> bool:
    """Whether the mark only stands within one column's text. Split, a line could pass for names."""
    body, length = _body(rows), _even_length(rows)
    has_numbers = _has_numbers(rows)
    if mark != " ":
        return len(rows[0]) == 1 and not (length or has_numbers)
    cells = [cell for row in body for cell in row]
    if 2 * sum(map(is_number, cells)) > len(cells):
        return False
    if len(rows[0]) == 1:
        return True
    # R writes no name above its row names.
    return length is None or not (has_numbers or length - len(rows[0]) in (0, 1))


def _digits(rows: Rows) -> int:
    return sum(len(cell) for row in rows for cell in row if is_number(cell))


def _decimal_commas(spaced: Rows, by_commas: Rows) -> bool:
    """Whether the commas belong to numbers between spaces. In `42,19 €` they may not."""
    with_comma = [cell for row in spaced for cell in row if "," in cell]
    if sum(bool(_DECIMAL_COMMA.fullmatch(cell)) for cell in with_comma) <= 0.9 * len(with_comma):
        return False
    length = _even_length(by_commas)
    if length is None:
        return True
    above = list(takewhile(lambda row: not any(map(_DECIMAL_COMMA.fullmatch, row)), spaced))
    if not above:
        raise TableError(
            "The cells may be separated by commas, or by spaces with decimal commas. "
            "Give --separator comma or --separator space."
        )
    return " ".join(above[-1]).count(",") + 1 != length


def _refuse_one_column(rows: Rows, mark: str, header: int | None) -> None:
    """Under one name, `1,5` may be one number or two, and `Lee, Ann` a person or two names."""
    word = _SEPARATOR_WORDS[mark]
    if len(rows[0]) == 1 and header != 0 and mark != "\t" and not _has_numbers(rows):
        raise TableError(
            f"The first row may name one column of text with {word}s in it, or be a title. Give "
            "--separator tab for one column, or the row of the names with --header."
        )
    number = r"[-+]?[\d.]+(,\d+)?|[-+]?\d{1,3}([, ]\d{3})+([.,]\d+)?"
    lines = [mark.join(row) for row in rows[1:]]
    whole = sum(bool(re.fullmatch(number, line)) for line in lines)
    has_header = any(len(row) > 1 and not any(map(is_number, row)) for row in rows)
    if len(rows[0]) == 1 and not has_header and whole > 0.8 * len(lines):
        raise TableError(
            f"Each row may be one number with a {word} in it, or several numbers. Give "
            f"--separator semicolon for one column, or --separator {word} for several."
        )
