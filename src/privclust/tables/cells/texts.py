"""A block's cells as text, and as the dates, flags and conditions that text can stand for."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.schema.columns import (
    ANY_CELL,
    DAYS_IN,
    CategoryColumn,
    Column,
    ItemsColumn,
    NumberColumn,
)
from privclust.schema.conditions import Condition, LastDays, Not, Range, Starts, leaves_of, terms_of
from privclust.support.arrays import Floats, Ints, Mask
from privclust.tables.cells.categories import absent, among, filled_text
from privclust.tables.cells.dates import (
    day_number,
    doubtful,
    has_short_year,
    moments,
    written_days,
)
from privclust.tables.cells.flags import FlagCounts, to_flags
from privclust.tables.cells.numbers import Style, to_numbers
from privclust.tables.sources.source import MISALIGNED, Cells, ReadAs

_DOUBTFUL_YEARS = 5  # at the start of the century that two digits cover


class DateCounts(NamedTuple):
    """Of the filled cells of a column that is read as dates, or to order or choose rows."""

    name: str
    read: int
    unreadable: int
    doubtful: int
    """Those that only a `date_format` could settle, where there is none."""
    early: int
    """Those whose two-digit year could as well lie just after `as_of`."""


class Texts:
    """A block's cells as text, with counts of those that were taken for dates."""

    def __init__(
        self,
        part: Cells,
        names: Sequence[str],
        listing: Sequence[str],
        style: Style,
        as_of: date | None,
    ) -> None:
        self._part, self._style, self._as_of = part, style, as_of
        self._frame, self._lists = (
            part.load(list(dict.fromkeys(own)), read_as) if own else pl.DataFrame()
            for own, read_as in ((names, ReadAs.TEXT), (listing, ReadAs.LISTS))
        )
        loaded = self._frame if names else self._lists
        none = pl.repeat(False, len(loaded), eager=True)
        self.misaligned = loaded.get_column(MISALIGNED, default=none).to_numpy()
        self.counts: list[DateCounts] = []
        self.flags: list[FlagCounts] = []
        self.unmet: frozenset[tuple[str, str]] = frozenset()

    def __len__(self) -> int:
        return len(self.misaligned)

    def cells(self, name: str, rows: Mask | None = None) -> pl.Series:
        # In a row whose cells have shifted, any cell may stand in this one's place.
        return only(only(self._frame[name], ~self.misaligned), rows)

    def lists(self, name: str, rows: Mask | None) -> pl.Series:
        """As `cells`, but a column of lists stays one."""
        return only(only(self._lists[name], ~self.misaligned), rows)

    def meets(self, name: str, condition: Condition, column: Column) -> Mask:
        return self._meets(self.cells(name), condition, column, is_group=False)

    def calendar(self, column: Column) -> tuple[object, ...]:
        """All that decides how the column reads a date."""
        return column.date_format, column.latest_year, self._latest_year(column)

    def grouped(self, cells: pl.Series, column: CategoryColumn | ItemsColumn) -> Ints:
        """The place of each filled cell's first group, or -1."""
        distinct = cells.drop_nulls().unique()
        met = [
            self._meets(distinct, each, column, is_group=True) for each in column.groups.values()
        ]
        places = pl.Series(np.where(np.any(met, axis=0), np.argmax(met, axis=0), -1))
        return cells.replace_strict(distinct, places, default=-1).to_numpy(writable=True)

    def _meets(
        self, cells: pl.Series, condition: Condition, column: Column, is_group: bool
    ) -> Mask:
        """A group's cells are the different ones, of which it is no fault if none meets a term."""
        terms, decimal = terms_of(condition), self._style.decimal
        listed = [term for term in terms if isinstance(term, str)]
        met = np.zeros(len(cells), bool)
        if listed:
            met |= among(cells, listed, decimal) if is_group else self._among(cells, listed)
        for term in terms:
            match term:
                case Not():
                    met |= ~self._meets(cells, term.condition, column, is_group)
                case Starts():
                    folded = cells.fill_null("").str.strip_chars().str.to_lowercase()
                    for beginning in term.starts:
                        met |= folded.str.starts_with(beginning.lower()).to_numpy()
                case LastDays():
                    assert self._as_of
                    today, days = day_number(self._as_of), self._keys(cells, column, is_group)
                    met |= (days > today - term.last_days) & (days <= today)
                case Range():
                    keys = self._keys(cells, column if term.holds_dates else None, is_group)
                    start, end = (
                        day_number(e) if isinstance(e, date) else e for e in (term.start, term.end)
                    )
                    met |= (keys >= (-np.inf if start is None else start)) & (
                        keys <= (np.inf if end is None else end)
                    )
        return met

    def _keys(self, cells: pl.Series, dated: Column | None, is_group: bool) -> Floats:
        """As days, for the column that takes them for dates; or else as numbers."""
        cells = filled_text(cells)
        if dated:
            return self.counted(cells, self.days(cells, dated), dated)
        if is_group:  # a code such as 428.1 keeps its point among decimal commas
            numbers = to_numbers(cells, self._style).cast(pl.Float64)
            return numbers.fill_null(cells.cast(pl.Float64, strict=False)).to_numpy()
        return self.counted(cells, self._numbers(cells.name), None)

    def says_yes(self, cells: pl.Series, column: NumberColumn) -> Mask:
        if column.yes not in ((), ANY_CELL):
            return self._among(cells, column.yes)
        cells, numbers = filled_text(cells, column.missing), self._numbers(cells.name)
        yes, counts = to_flags(cells, numbers, column, self._style.decimal)
        self.flags.append(counts)
        return yes

    def days(self, cells: pl.Series, column: Column) -> Floats:
        return written_days(cells, column.date_format, self._latest_year(column))

    def order(self, name: str, column: Column, rows: Mask | None) -> Floats:
        """A cell is a date or a number. One that could be both is a date only by `date_format`."""
        cells = filled_text(self.cells(name, rows))
        keys = moments(cells, column.date_format, self._latest_year(column))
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
        read, early = cells.count() - len(failed), self._early(keys, dated) if dated else 0
        self.counts.append(DateCounts(cells.name, read, len(failed), doubts, early))
        return keys

    def _among(self, cells: pl.Series, wanted: Sequence[str]) -> Mask:
        met = among(cells, wanted, self._style.decimal)
        unmet = absent(cells.filter(met), wanted, self._style.decimal)
        self.unmet |= {(cells.name.rstrip(), one) for one in unmet}
        return met

    def _latest_year(self, column: Column) -> int | None:
        """The last that two digits can stand for. A `where` that reaches past `as_of` moves it."""
        if column.latest_year or not self._as_of:
            return column.latest_year
        ranges = (each for each in leaves_of(*column.where.values()) if isinstance(each, Range))
        ends = (end for each in ranges for end in (each.start, each.end) if isinstance(end, date))
        return max(day.year for day in (self._as_of, *ends))

    def _early(self, days: Floats, column: Column) -> int:
        latest = self._latest_year(column)
        if not latest or column.latest_year or not has_short_year(column.date_format):
            return 0
        return int((days < (latest - 99 + _DOUBTFUL_YEARS - 1970) * DAYS_IN["years"]).sum())

    def _numbers(self, name: str) -> Floats:
        cells = self._part.load([name], ReadAs.STORED)[name]
        numbers = to_numbers(cells, self._style) if cells.dtype == pl.String else cells
        return numbers.cast(pl.Float64).to_numpy()


def only(cells: pl.Series, rows: Mask | None) -> pl.Series:
    if rows is None or rows.all():
        return cells
    return cells.to_frame().select(pl.when(pl.Series(rows)).then(pl.first())).to_series()
