"""Notices of cells and rows that may not mean what they were read as. They change no value."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import partial

import numpy as np
import polars as pl

from privclust.engines import Blocks
from privclust.schema.columns import Column, NumberColumn
from privclust.support.names import listed
from privclust.tables.cells.boxes import lists_boxes
from privclust.tables.cells.rows import Rows
from privclust.tables.cells.spellings import LIMIT_SIGN

_FOOTER_ROWS = 20
_MIN_SUMMED = 4
_NAMED_IN_NOTICE = 12
_MOST_CODES = 40  # each has to be listed in a schema


def spelling_notices(
    sample: pl.DataFrame, used: Iterable[tuple[str, Column]], chosen_by_user: bool
) -> Iterator[str]:
    """Of limits and ticked boxes in the first rows: in the columns used, or else in any."""
    columns = dict(used)
    texts = [cells for cells in sample if cells.dtype == pl.String]
    if chosen_by_user:
        texts = [cells for cells in texts if _drops_limits(columns.get(cells.name))]
    elif boxes := [cells.name for cells in texts if lists_boxes(cells)]:
        yield (
            f"Cells such as 3,4 look like lists of ticked boxes in {listed(boxes)}. "
            "If they are numbers, name the columns with --columns and give --decimal ,"
        )
    limit = LIMIT_SIGN + r"-?[0-9][0-9.,]{0,12}\s*$"
    limits = (cells.filter(cells.str.contains(limit)) for cells in texts)
    if found := [f"{c.mode().sort()[0].strip()!r} in {c.name!r}" for c in limits if len(c)]:
        yield (
            f"Limits are not read as numbers: {_some(found)}. To use them, give the column "
            'censored = "limit" or "half" in a schema.'
        )


def _drops_limits(column: Column | None) -> bool:
    return isinstance(column, NumberColumn) and column.censored == "missing"


def code_notices(codes: Iterable[tuple[str, float | date]]) -> Iterator[str]:
    """Each code comes after its column's name."""
    shown = ((name, code if isinstance(code, date) else f"{code:.10g}") for name, code in codes)
    if found := [f"{code} in {name!r}" for name, code in shown]:
        yield (
            'Some values look like codes for "not recorded", but count as numbers: '
            f"{_some(found, _MOST_CODES)}. If they are codes, list them under the column's "
            "`missing` in a schema."
        )


def totals_notices(blocks: Blocks[Rows], used: Sequence[int]) -> Iterator[str]:
    """For a table that is small enough to join into one block, where the engine holds the rows."""
    whole = blocks.shuffle(partial(_one_piece, list(used)), 1, None)
    (below,) = whole.run(_rows_below_totals, "Reading") if used else [None]
    if below is not None:
        row = f"Row {below + 1} from the end" if below else "The last row"
        yield (
            f"{row} looks like the totals of the others. If so, delete it and run "
            "again: the guarantee does not cover a row that is made from other people's."
        )


def _one_piece(used: list[int], rows: Rows) -> list[pl.DataFrame]:
    return [pl.DataFrame({str(at): rows.values[:, at] for at in used})]


def _rows_below_totals(pieces: list[pl.DataFrame]) -> int | None:
    """How many rows, such as a footer's, follow a row of sums near the end."""
    values = pl.concat(pieces).to_numpy()
    start = max(_MIN_SUMMED, len(values) - _FOOTER_ROWS)
    with np.errstate(all="ignore"):
        # The people may end above any of these rows, as averages may stand above the sums.
        sums = np.nansum(values[: start - 1], axis=0) + np.nancumsum(values[start - 1 :], axis=0)
        for at, row in enumerate(values[start:]):
            below = values[start + at + 1 :]
            matches = np.isclose(row, sums[: at + 1], rtol=1e-3, atol=0) & (row != 0)
            is_footer = np.isfinite(below).any(axis=1).sum() <= min(3, len(values) // 20)
            if is_footer and 2 * matches.sum(axis=1).max() > np.isfinite(row).sum():
                return len(below)
    return None


def _some(found: Sequence[str], most: int = _NAMED_IN_NOTICE) -> str:
    return ", ".join(found[:most]) + (", and more" if len(found) > most else "")
