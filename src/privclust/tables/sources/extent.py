"""Refusing a sheet that a stray cell makes vast: the library sets aside room for every gap."""

import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from string import ascii_uppercase, digits
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol

from privclust.errors import TableError

MAX_GAPS = 20_000_000
DAMAGE = (BadZipFile, ElementTree.ParseError, EOFError, KeyError, zlib.error)
"""What `check_extent` raises for a file that is no sound workbook."""

_BOOK = "xl/workbook.xml"
_READ_BYTES = 2**22
# A cell that has only a format has no child, and takes no room.
_FILLED = r"""<(?:\w+:)?c\s(?:[^>]*\s)?r=["'][A-Z]{1,3}[0-9]{1,9}["'](?:[^>]*[^/>])?>\s*<[^/]"""


def check_extent(workbook: bytes, sheet: str) -> None:
    """Only XLSX is looked into. The size that a sheet declares is often wrong, so it is ignored."""
    if not is_zipfile(BytesIO(workbook)):
        return
    with ZipFile(BytesIO(workbook)) as archive:
        if _BOOK not in archive.namelist():
            return
        with archive.open(_path(archive, sheet)) as stream:
            pieces = list(_corners(stream))
    if not pieces:
        return
    counts, lowest, rightmost = zip(*pieces, strict=True)
    bottom = max(lowest, key=lambda cell: xl_cell_to_rowcol(cell)[0])
    right = max(rightmost, key=lambda cell: xl_cell_to_rowcol(cell)[1])
    area = (xl_cell_to_rowcol(bottom)[0] + 1) * (xl_cell_to_rowcol(right)[1] + 1)
    if area > MAX_GAPS + 10 * sum(counts):
        raise TableError(
            f"The sheet {sheet!r} is nearly all empty, yet reaches to "
            f"{' and '.join(dict.fromkeys((bottom, right)))}. Delete any stray cell there, "
            "or save the table as CSV."
        )


def _path(archive: ZipFile, sheet: str) -> str:
    book, links = (
        ElementTree.fromstring(archive.read(name)) for name in (_BOOK, "xl/_rels/workbook.xml.rels")
    )
    entry = {entry.get("name"): entry for entry in book.iterfind(".//{*}sheet")}[sheet]
    link_id = next((value for key, value in entry.items() if key.endswith("}id")), None)
    target = {link.get("Id"): link.attrib["Target"] for link in links}[link_id]
    paths = {path.lower(): path for path in archive.namelist()}
    return paths["xl/" + re.sub("^/?xl/", "", target.lower())]


def _corners(stream: IO[bytes]) -> Iterator[tuple[int, str, str]]:
    """For each piece of a sheet: how many cells are filled, the lowest, and the rightmost."""
    overlap = b""
    while piece := stream.read(_READ_BYTES):
        tags = pl.Series([(overlap + piece).decode("latin-1")]).str.extract_all(_FILLED)[0]
        overlap = piece[-256:]
        if len(tags):
            cells = tags.str.extract(r"""\sr=["'](\w+)""")
            rows = cells.str.strip_chars_start(ascii_uppercase).cast(pl.Int64)
            columns = cells.str.strip_chars_end(digits).str.pad_start(3)
            yield len(cells), cells.item(rows.arg_max()), cells.item(columns.arg_max())
