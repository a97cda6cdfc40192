"""A block of cells to a block of values. Each row is read alone, and none can fail the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, assert_never

import numpy as np
import polars as pl

from privclust.schema.columns import (
    CategoryColumn,
    Column,
    DateColumn,
    NumberColumn,
    Range,
    holds_numbers,
    is_count,
)
from privclust.support.arrays import Floats, Ints, Mask
from privclust.tables.cells.categories import among, filled_text, to_places
from privclust.tables.cells.dates import DAYS_IN, day_number, doubtful, look_like_dates, to_days
from privclust.tables.cells.numbers import Style, parse, to_numbers
from privclust.tables.sources.source import MISALIGNED, Cells, ReadAs

Wanted = Sequence[tuple[str, Column]]
"""Columns to read, each under the table's own name for its source."""

PERSON, TEXT, ORDER = "person", "text {}", "order {}"
_FALSE = ("0", "false", "f", "no", "n")


class DateCounts(NamedTuple):
    """Of the filled cells of a column that is read as dates, or to order or choose rows."""

    name: str
    read: int
    unreadable: int
    doubtful: int
    """Those that only a `date_format` could settle, where there is none."""


@dataclass(frozen=True)
class Rows:
    values: Floats
    extras: dict[str, pl.Series]
    """The PERSON cells, and by a column's place its TEXT and the keys of its ORDER."""
    counts: Ints
    """For each column: its numbers, unreadable cells, those in another style, and if dates."""
    misaligned: int
    dates: Sequence[DateCounts] = ()
    unmet: frozenset[tuple[str, str]] = frozenset()
    """The cells that a `where` lists and no row has, each after its column's name."""

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + sum(int(e.estimated_size()) for e in self.extras.values())


@dataclass(frozen=True)
class Reader:
    columns: Wanted
    person: str | None
    style: Style
    as_of: date | None

    def __call__(self, part: Cells) -> Rows:
        names = [name for name, column in self.columns if _is_text(column)]
        names += (name for _, column in self.columns for name in column.consulted)
        names += [] if self.person is None else [self.person]
        if not names:
            return self._numbers(self.columns, part)

        text = _Text(part, list(dict.fromkeys(names)), self.style)
        chosen = {at: text.chosen(c) for at, (_, c) in enumerate(self.columns) if c.where}
        numeric = [at for at, (_, column) in enumerate(self.columns) if holds_numbers(column)]
        values: Floats = np.ones((len(text), len(self.columns)))  # what a row adds to a count
        counts = np.zeros((4, len(self.columns)), np.int64)
        if numeric:
            block = self._numbers(
                [self.columns[at] for at in numeric], part, *map(chosen.get, numeric)
            )
            counts[:, numeric] = block.counts
            if len(numeric) == len(self.columns):
                values = block.values
            else:
                values[:, numeric] = block.values

        extras = {} if self.person is None else {PERSON: text.cells(self.person)}
        for at, (name, column) in enumerate(self.columns):
            rows = chosen.get(at)
            if is_count(column) and rows is not None:
                values[~rows, at] = np.nan
            elif _is_text(column):
                values[:, at], counts[1, at] = self._values(text, name, column, rows)
            if _keeps_text(column):
                extras[TEXT.format(at)] = filled_text(text.cells(name, rows), column.missing)
            if column.order_by:
                extras[ORDER.format(at)] = pl.Series(text.order(column.order_by, column, rows))
        return Rows(values, extras, counts, int(text.misaligned.sum()), text.counts, text.unmet)

    def _values(
        self, text: "_Text", name: str, column: Column, rows: Mask | None
    ) -> tuple[Floats, int]:
        """And how many cells match no category."""
        cells = text.cells(name, rows)
        match column:
            case CategoryColumn(discover=False):
                return to_places(cells, column, self.style.decimal)
            case CategoryColumn():  # its one level so far takes every filled cell
                filled = filled_text(cells, column.missing).is_not_null().to_numpy()
                return np.where(filled, 0.0, np.nan), 0
            case DateColumn() if column.aggregate not in ("count", "any"):
                assert self.as_of
                cells = filled_text(cells, column.missing)
                days = np.floor(text.counted(cells, to_days(cells, column.date_format), column))
                return (day_number(self.as_of) - days) / DAYS_IN[column.since], 0
            case NumberColumn():
                cells = filled_text(cells, column.missing)
                counts = cells.is_not_null().to_numpy()
                if column.aggregate == "any":
                    counts = counts & ~among(cells, _FALSE, self.style.decimal)
                return np.where(counts, 1.0, np.nan), 0
            case _:
                assert_never(column)

    def _numbers(self, columns: Wanted, part: Cells, *chosen: Mask | None) -> Rows:
        read_as = self.style.read_as(columns)
        loaded = part.load(list(dict.fromkeys(name for name, _ in columns)), read_as)
        sources = [loaded[name].alias(str(at)) for at, (name, _) in enumerate(columns)]
        for at, rows in enumerate(chosen):
            sources[at] = _only(sources[at], rows)
        frame = pl.DataFrame(sources).hstack([c for c in loaded if c.name == MISALIGNED])
        block = parse(frame, self.style, columns)
        dated = np.zeros(len(columns), np.int64)
        for at in np.flatnonzero(block.unreadable > block.numbers).tolist():
            dated[at] = look_like_dates(sources[at])
        counts = np.stack([block.numbers, block.unreadable, block.other_style, dated])
        return Rows(block.values, {}, counts, block.misaligned)


class _Text:
    """A block's cells as text, with counts of those that were taken for dates."""

    def __init__(self, part: Cells, names: Sequence[str], style: Style) -> None:
        self._part, self._style = part, style
        self._frame = part.load(names, ReadAs.TEXT)
        none = pl.repeat(False, len(self), eager=True)
        self.misaligned = self._frame.get_column(MISALIGNED, default=none).to_numpy()
        self.counts: list[DateCounts] = []
        self.unmet: frozenset[tuple[str, str]] = frozenset()

    def __len__(self) -> int:
        return len(self._frame)

    def cells(self, name: str, rows: Mask | None = None) -> pl.Series:
        # In a row whose cells have shifted, any cell may stand in this one's place.
        return _only(_only(self._frame[name], ~self.misaligned), rows)

    def chosen(self, column: Column) -> Mask:
        """The rows that meet all of the column's `where`."""
        rows = ~self.misaligned
        for name, wanted in column.where.items():
            if not isinstance(wanted, Range):
                cells, mark = self.cells(name), self._style.decimal
                rows &= (met := among(cells, wanted, mark))
                found = cells.filter(met).unique()
                self.unmet |= {(name, one) for one in wanted if not among(found, [one], mark).any()}
                continue
            cells = filled_text(self.cells(name))
            dated = wanted.holds_dates
            keys = np.floor(to_days(cells, column.date_format)) if dated else self._numbers(name)
            self.counted(cells, keys, column if dated else None)
            for end, within in ((wanted.start, np.greater_equal), (wanted.end, np.less_equal)):
                if end is not None:
                    rows &= within(keys, day_number(end) if isinstance(end, date) else end)
        return rows

    def order(self, name: str, column: Column, rows: Mask | None) -> Floats:
        """A cell is a date or a number. One that could be both is a date only by `date_format`."""
        cells = filled_text(self.cells(name, rows))
        keys = to_days(cells, column.date_format)
        numeric = np.isnan(keys)
        if not column.date_format:
            numeric |= cells.cast(pl.Float64, strict=False).is_not_null().to_numpy()
        if (numeric := numeric & cells.is_not_null().to_numpy()).any():
            keys = np.where(numeric, self._numbers(name), keys)
        return self.counted(cells, keys, column)

    def counted(self, cells: pl.Series, keys: Floats, dated: Column | None) -> Floats:
        """`dated` is the column that takes these cells for dates, if one does."""
        failed = cells.filter(np.isnan(keys)).drop_nulls()
        # A declared format settles the reading, and then no cell may stop the run.
        doubts = int(doubtful(failed).sum()) if dated and not dated.date_format else 0
        self.counts.append(DateCounts(cells.name, cells.count() - len(failed), len(failed), doubts))
        return keys

    def _numbers(self, name: str) -> Floats:
        cells = self._part.load([name], ReadAs.STORED)[name]
        numbers = to_numbers(cells, self._style) if cells.dtype == pl.String else cells
        return numbers.cast(pl.Float64).to_numpy()


def _is_text(column: Column) -> bool:
    return not (holds_numbers(column) or is_count(column))


def _keeps_text(column: Column) -> bool:
    """Whether a later step needs its cells as text."""
    match column:
        case DateColumn():
            return False
        case NumberColumn():
            return column.aggregate == "distinct"
        case CategoryColumn():
            return column.discover
        case _:
            assert_never(column)


def _only(cells: pl.Series, rows: Mask | None) -> pl.Series:
    if rows is None or rows.all():
        return cells
    return cells.to_frame().select(pl.when(pl.Series(rows)).then(pl.first())).to_series()
