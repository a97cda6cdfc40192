"""The columns that `where` cuts from a long table, held as entries of only the rows they choose.

A matrix of rows by such columns would be nearly all blank, and grow with both.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.schema.columns import (
    CollectedColumn,
    Column,
    NumberColumn,
    holds_numbers,
    reads_flags,
)
from privclust.support.arrays import Floats, Ints
from privclust.tables.cells.choosing import chosen_rows
from privclust.tables.cells.markers import codes_in
from privclust.tables.cells.rows import ORDER, Reader, Rows, Wanted, keeps_text
from privclust.tables.cells.series import listed_cells
from privclust.tables.cells.texts import Texts
from privclust.tables.sources.source import Cells, ReadAs

ENTRIES = "entries"
"""The extra that lists each row's entries: a column's place among these, a value and an order."""

_ONLY_COUNTS: Wanted = [("", NumberColumn(aggregate="count"))]


class Entries(NamedTuple):
    """Of one column."""

    rows: Ints
    values: Floats
    order: Floats


def is_sparse(column: Column) -> bool:
    return bool(column.where) and not (isinstance(column, CollectedColumn) or keeps_text(column))


def by_column(listed: pl.Series, columns: int) -> list[Entries]:
    rows = np.repeat(np.arange(len(listed)), listed.list.len().to_numpy())
    flat = listed.explode(empty_as_null=False, keep_nulls=False).struct.unnest()
    places, values, keys = (cells.to_numpy() for cells in flat)
    order = np.argsort(places, kind="stable")
    ends = np.cumsum(np.bincount(places, minlength=columns))[:-1]
    return [Entries(rows[own], values[own], keys[own]) for own in np.split(order, ends)]


@dataclass(frozen=True)
class SparseReader:
    """As its reader, but `values` hold only the `dense` columns, or else a count of rows."""

    reader: Reader

    @property
    def dense(self) -> list[int]:
        return [at for at, (_, column) in enumerate(self.reader.columns) if not is_sparse(column)]

    def __call__(self, part: Cells) -> Rows:
        reader, dense = self.reader, self.dense
        sparse = [at for at, (_, column) in enumerate(reader.columns) if is_sparse(column)]
        columns = [reader.columns[at] for at in sparse]
        whole = replace(reader, columns=[reader.columns[at] for at in dense] or _ONLY_COUNTS)(part)
        consulted = [name for _, column in columns for name in column.where]
        text = Texts(part, consulted, [], reader.style, reader.as_of)
        chosen = chosen_rows(text, [column for _, column in columns], reader.style.decimal)
        taken, blocks = partial(_Taken, cache(partial(_column, part))), dict[int, Rows]()
        for family in _families(text, columns):
            alone = replace(reader, columns=[columns[family[0]]], person=None, chooses=False)
            found = _read_as_one(alone, taken, [chosen[at] for at in family])
            blocks |= zip(family, found, strict=True)
        own = [blocks[at] for at in range(len(columns))]

        counts = np.hstack([whole.counts[:, : len(dense)], *(each.counts for each in own)])
        placed = [(dense, whole), *(([at], each) for at, each in zip(sparse, own, strict=True))]
        return Rows(
            whole.values,
            whole.extras | {ENTRIES: _by_row(chosen, own, len(text))},
            counts[:, np.argsort([*dense, *sparse])],
            whole.misaligned,
            [*text.counts, *(dates for _, each in placed for dates in each.dates)],
            text.unmet.union(*(each.unmet for _, each in placed)),
            frozenset((places[at], m) for places, each in placed for at, m in each.unmatched),
            [flags for _, each in placed for flags in each.flags],
            [(places[at], code) for places, each in placed for at, code in codes_in(each.values)],
        )


def _read_as_one(
    reader: Reader, taken: Callable[[Ints], Cells], chosen: Sequence[Ints]
) -> Iterator[Rows]:
    """What the reader's one column holds in each choice of rows."""
    every = np.unique(np.concatenate(chosen))
    together = reader(taken(every))
    for rows in chosen:
        places = np.searchsorted(every, rows)
        values, counts = together.values[places], np.zeros_like(together.counts)
        counts[0] = np.sum(~np.isnan(values))
        if together.counts[1:].any() and counts[0, 0] < len(rows):  # some faults may be its own
            counts = reader(taken(rows)).counts
        extras = {key: cells[places] for key, cells in together.extras.items()}
        yield replace(together, values=values, extras=extras, counts=counts)


def _families(text: Texts, columns: Wanted) -> list[list[int]]:
    """The places of the columns that read their cells alike, and so can be read as one."""
    families = defaultdict[object, list[int]](list)
    for at, (name, column) in enumerate(columns):
        key: object = at
        if type(column) is NumberColumn and column.is_measurement and not reads_flags(column):
            marks = column.missing, column.decimal, column.censored
            key = name, holds_numbers(column), marks, column.order_by, text.calendar(column)
        families[key].append(at)
    return list(families.values())


def _by_row(chosen: Sequence[Ints], columns: Sequence[Rows], height: int) -> pl.Series:
    rows, unordered = np.concatenate(chosen), [pl.Series(np.zeros(len(own))) for own in chosen]
    orders = (
        c.extras.get(ORDER.format(0), none) for c, none in zip(columns, unordered, strict=True)
    )
    flat = pl.DataFrame(
        {
            "place": np.repeat(np.arange(len(chosen), dtype=np.uint16), list(map(len, chosen))),
            "value": np.concatenate([each.values[:, 0] for each in columns]),
            "order": pl.concat(orders),
        }
    )
    flat = flat[np.argsort(rows, kind="stable")]
    return listed_cells(flat.to_struct(), np.bincount(rows, minlength=height))


def _column(part: Cells, name: str, read_as: ReadAs) -> pl.Series:
    return part.load([name], read_as)[name]


@dataclass(frozen=True)
class _Taken:
    """Some rows of a part, of which none is misaligned."""

    column: Callable[[str, ReadAs], pl.Series]
    rows: Ints

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        return pl.DataFrame([self.column(name, read_as).gather(self.rows) for name in names])
