"""Quotes in delimited text.

A quote opens a cell only if it stands first in it and its partner stands last. Any other quote,
as in `5'11"`, is an ordinary character.
"""

import re
from codecs import BOM_UTF8

import numpy as np

from privclust.errors import TableError

MAX_ROW_BYTES = 2**20


def row_end(data: bytes, start: int, separator: str) -> int:
    """Where the row that covers `start` ends.

    `data` begins with a row, and reaches `MAX_ROW_BYTES` past `start` or to the end of the file.
    """
    end = _line_end(data, start)
    if data.find(b'"', 0, end) >= 0 and not _is_regular(data[:end], separator):
        for cell in _quoted_cell(separator).finditer(data):
            if cell.start() >= end:
                break
            if cell.end() >= end:
                end = _line_end(data, cell.end())
    if end - start >= MAX_ROW_BYTES:
        raise TableError(
            "A row is longer than the limit of 1 MB. Shorten or remove its long cells."
        )
    return end


def standard(data: bytes, separator: str) -> bytes:
    """The same rows as strict CSV. Runs of spaces, where they separate, become one space.

    Any row can send its neighbours the slow way, so both ways must give the same cells.
    """
    if not data.endswith(b"\n"):
        data += b"\n"
    if separator == " " or (b'"' in data and not _is_regular(data, separator)):
        return _mended(data, separator)
    return _plain(data)


def _plain(data: bytes) -> bytes:
    """Without what only a cell's place would hide: byte-order marks, and returns at line ends."""
    if BOM_UTF8[:1] in data:  # one byte is found far sooner than several
        data = data.replace(BOM_UTF8, b"")
    # Outside quotes such a return is only padding.
    return data.replace(b"\r\n", b"\n") if b'"' in data and b"\r" in data else data


def _mended(data: bytes, separator: str) -> bytes:
    pieces = _quoted_cell(separator).split(data)
    # Quoted cells stand aside as lone quotes while the text around them is mended.
    around = b'"'.join(piece.replace(b'"', b"\xff") for piece in pieces[::2])
    if separator == " ":
        around = re.sub(rb"[ \t\r]{2,}|[\t\r]", b" ", around.replace(BOM_UTF8, b"")).lstrip(b" ")
        around = around.replace(b"\n ", b"\n").replace(b" \n", b"\n")
    pieces[::2] = (_quote_strays(piece, separator) for piece in around.split(b'"'))
    return _plain(b"".join(pieces))


def swallowed_rows(data: bytes, separator: str, width: int) -> str | None:
    """The start of a quoted cell of strict CSV whose inner lines have the shape of whole rows."""
    if separator == " " or width == 1:  # any prose has that shape
        return None
    for cell in data.split(b'"')[1::2]:
        inner = cell.split(b"\n")[1:-1]
        shaped = sum(line.count(separator.encode()) >= width - 1 for line in inner if line.strip())
        if shaped >= 3 and 5 * shaped > 4 * len(inner):
            return cell[:30].decode(errors="replace")
    return None


def _quote_strays(text: bytes, separator: str) -> bytes:
    """Quote each cell that holds a stray quote, marked by a byte that UTF-8 never has."""
    if b"\xff" not in text:
        return text
    return re.sub(
        rb"(?<![^%b\n])[^%b\n\xff]*\xff[^%b\n]*" % ((re.escape(separator).encode(),) * 3),
        lambda cell: b'"%b"' % cell[0].replace(b"\xff", b'""'),
        text,
    )


def _line_end(data: bytes, start: int) -> int:
    return data.find(b"\n", start) + 1 or len(data)


def _quoted_cell(separator: str) -> re.Pattern[bytes]:
    edges = rb" \t\r" if separator == " " else re.escape(separator).encode()
    padding = rb"(?:%b)*+" % (BOM_UTF8 if separator == " " else BOM_UTF8 + rb"|[ \r]")
    return re.compile(
        rb'(?<![^%b\n])%b("[^"]*+(?:""[^"]*+)*+")%b(?![^%b\n])' % (edges, padding, padding, edges)
    )


def _is_regular(data: bytes, separator: str) -> bool:
    """Whether all quotes pair up at the edges of cells. This is the quick, usual case."""
    text = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    edges = list(b'"\n' + separator.encode())
    before, after = quotes[::2] - 1, quotes[1::2] + 1
    # A carriage return is an edge only as part of a line end.
    after += (text[after] == ord("\r")) & (text.take(after + 1, mode="clip") == ord("\n"))
    return len(before) == len(after) and bool(np.isin(text[np.r_[before, after]], edges).all())
