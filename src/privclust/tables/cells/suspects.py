"""Notices of cells and rows that may not mean what they were read as. They change no value."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from privclust.engines import Blocks
from privclust.schema.columns import Column, NumberColumn
from privclust.support.arrays import Floats
from privclust.support.names import listed
from privclust.tables.cells.boxes import lists_boxes
from privclust.tables.cells.rows import Rows
from privclust.tables.cells.spellings import LIMIT_SIGN

_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3)]
_CODES = [*_NINES, 77, 88, 777, 888, 7777, 8888, 99.9, 99.99, 999.9, 999.99, 9999.9]
_CODES += [-code for code in (*_CODES, 1, 7, 8, 9)]
_ROWS_FOR_CODES = 2_000
_FOOTER_ROWS = 20
_MIN_SUMMED = 4
_NAMED_IN_NOTICE = 12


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


def find_codes(values: Floats) -> list[tuple[int, float]]:
    """The column and value of each likely code for "not recorded" in a block's first rows."""
    head = values[:_ROWS_FOR_CODES]
    ends = [end.reduce(head, initial=np.nan) for end in (np.fmin, np.fmax)]
    suspects = np.flatnonzero(np.isin(ends, _CODES).any(axis=0)).tolist()
    return [(at, code) for at in suspects for code in _codes(head[:, at])]


def code_notices(codes: Iterable[tuple[int, float]], names: Mapping[int, str]) -> Iterator[str]:
    """`names` has the numeric columns in use, by place."""
    if found := [f"{code:.10g} in {names[at]!r}" for at, code in codes if at in names]:
        yield (
            f'Some values look like codes for "not recorded", but count as numbers: {_some(found)}.'
            " If they are codes, list them under the column's `missing` in a schema."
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


def _codes(values: Floats) -> list[float]:
    """The usual codes that recur, and lie far from all other values or alone below zero."""
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    usual = np.isin(levels, _CODES)
    if (~usual).sum() < 2:
        return []
    low, high = map(float, levels[~usual][[0, -1]])
    return [
        code
        for code in levels[usual & (counts > 1)].tolist()
        if max(low - code, code - high) > high - low or code + 1 < low >= 0 > code
    ]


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


def _some(found: Sequence[str]) -> str:
    more = ", and more" if len(found) > _NAMED_IN_NOTICE else ""
    return ", ".join(found[:_NAMED_IN_NOTICE]) + more
