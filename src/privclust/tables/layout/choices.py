"""Which choices of layout are left to a file's rows. The guarantee publishes these words.

They never say how a choice came out, nor whether it was close: either could show one person's row.
"""

import re
from collections.abc import Iterator, Sequence

from privclust.schema.schema import Layout
from privclust.tables.layout.marks import pinned_decimal


def text_choices(layout: Layout) -> Iterator[str]:
    if not (layout.header or layout.line_ends):  # the first line decides, and it may be a person's
        yield "the line ends"
    if layout.separator is None:
        yield "the separator"
    if layout.header is None:
        yield "the header"
    if layout.width is None:  # which decides the rows that count as misaligned
        yield "the number of columns"


def is_pinned(layout: Layout) -> bool:
    """Whether a text file's rows have no say in how they are split into cells."""
    return not any(text_choices(layout))


def workbook_choices(layout: Layout, named: Sequence[str], names: Sequence[str]) -> Iterator[str]:
    """`named` are those of the sheet's `names` that the options or the schema ask for."""
    if layout.sheet is None:
        yield "the sheet"
    if layout.header is None:
        yield "the header"
    # Reading starts there, which moves the names that are made from a column's place.
    stems = {match[1] for name in named if (match := re.fullmatch(r"(.*)_\d+", name))}
    by_place = "index" in named or stems & {"column", *names}
    if by_place or not (layout.header and named):
        yield "the first column in use"


def mark_choices(layout: Layout) -> Iterator[str]:
    if pinned_decimal(layout) is None:
        yield "the decimal mark"
    if layout.thousands is None:
        yield "the thousands mark"
