"""Cells to yes or no, for the aggregate "any"."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.errors import TableError
from privclust.schema.columns import ANY_CELL, NumberColumn
from privclust.support.arrays import Floats, Mask
from privclust.tables.cells.categories import among, counted_notices
from privclust.tables.cells.dates import doubtful, written_days

_YES = ("1", "true", "t", "yes", "y")
NO = ("0", "false", "f", "no", "n")
_DIGITS = range(2, 10)
_STRAY = 100  # one cell in so many may be unclear


class FlagCounts(NamedTuple):
    """Of the filled cells of a column that lists no `yes`."""

    name: str
    pinned: bool
    no: int
    yes: int
    """All the others, among which are the three kinds below."""
    digits: int
    """From 2 to 9, which may be counts or codes."""
    amounts: int
    """Other numbers above 0."""
    others: int
    """Negative numbers, and words that are neither a yes nor a date."""

    @property
    def unclear(self) -> int:
        """Counts have zeros or larger numbers beside them, and a survey's 1 and 2 have neither."""
        coded = _STRAY * self.no < self.digits > self.amounts
        return self.others + self.digits * coded


def to_flags(
    cells: pl.Series, numbers: Floats, column: NumberColumn, decimal: str
) -> tuple[Mask, FlagCounts]:
    """Which filled cells say yes. `numbers` has the value of those that are numbers."""
    filled = cells.is_not_null().to_numpy()
    no = filled & (among(cells, NO, decimal) | (numbers == 0))
    yes = filled & ~no
    rest = yes & ~among(cells, _YES, decimal)
    digits = np.isin(numbers[rest], _DIGITS)
    amounts = (numbers[rest] > 0) & ~digits
    unread = cells.filter(rest & ~(numbers > 0))
    others = np.isnan(written_days(unread, column.date_format)) & ~doubtful(unread)
    counts = (int(each.sum()) for each in (no, yes, digits, amounts, others))
    return yes, FlagCounts(cells.name.rstrip(), column.yes == ANY_CELL, *counts)


def checked_flags(blocks: Iterable[FlagCounts]) -> FlagCounts:
    names, pinned, *counts = zip(*blocks, strict=True)
    total = FlagCounts(names[0], pinned[0], *map(sum, counts))
    if not total.pinned and total.unclear > max(1, total.yes // _STRAY):
        raise TableError(
            f'For the aggregate "any", {total.unclear:,} cells of {total.name!r} are neither '
            "plainly yes nor no. Which words or codes mean yes? List them in the schema's column, "
            'as in `yes = ["Positive"]`, or write `yes = "*"` if every filled cell does.'
        )
    return total


def flag_notices(flags: Iterable[FlagCounts]) -> tuple[str, ...]:
    unclear = {each.name: each.unclear for each in flags}
    return counted_notices("Cells that are neither yes nor no count as yes", unclear.items())
