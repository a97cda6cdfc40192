"""A block of cells to a block of values. Each row is read alone, and none can fail the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple, assert_never

import numpy as np
import polars as pl

from privclust.schema.columns import (
    ANY_CELL,
    CategoryColumn,
    CollectedColumn,
    Column,
    DateColumn,
    ItemsColumn,
    NumberColumn,
    Range,
    VectorColumn,
    holds_numbers,
    is_count,
)
from privclust.support.arrays import Floats, Ints, Mask
from privclust.support.progress import Progress
from privclust.tables.cells.categories import absent, among, filled_text, level_text, to_places
from privclust.tables.cells.dates import (
    DAYS_IN,
    day_number,
    doubtful,
    has_short_year,
    look_like_dates,
    moments,
    written_days,
)
from privclust.tables.cells.flags import FlagCounts, to_flags
from privclust.tables.cells.items import items_in, texts_in
from privclust.tables.cells.numbers import Style, parse, to_numbers
from privclust.tables.cells.vectors import as_directions, to_vectors, vector_hashes
from privclust.tables.sources.source import MISALIGNED, Cells, ReadAs

Wanted = Sequence[tuple[str, Column]]
"""Columns to read, each under the table's own name for its source."""

PERSON, TEXT, ORDER, ITEMS, VECTOR = "person", "text {}", "order {}", "items {}", "vector {}"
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


@dataclass(frozen=True)
class Rows:
    values: Floats
    extras: dict[str, pl.Series]
    """The PERSON cells, and by a column's place its TEXT, ITEMS, VECTOR and keys of ORDER."""
    counts: Ints
    """For each column: its numbers, unreadable cells, those in another style, and if dates."""
    misaligned: int
    dates: Sequence[DateCounts] = ()
    unmet: frozenset[tuple[str, str]] = frozenset()
    """The cells that a `where` or `yes` lists and no row has, each after its column's name."""
    unmatched: frozenset[tuple[int, str]] = frozenset()
    """The `missing` markers that no cell has, each after its column's place."""
    flags: Sequence[FlagCounts] = ()

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + sum(int(e.estimated_size()) for e in self.extras.values())


@dataclass(frozen=True)
class Reader:
    columns: Wanted
    person: str | None
    style: Style
    as_of: date | None
    progress: Progress | None = None
    """For work that takes long on a single block."""

    def __call__(self, part: Cells) -> Rows:
        names = [name for name, column in self.columns if _is_text(column)]
        names += (name for _, column in self.columns for name in column.consulted)
        names += [] if self.person is None else [self.person]
        listing = [name for name, column in self.columns if isinstance(column, CollectedColumn)]
        listing += (
            name for _, c in self.columns if isinstance(c, ItemsColumn) for name in c.also_from
        )
        if not (names or listing):
            return self._numbers(self.columns, part)

        text = _Text(part, names, listing, self.style, self.as_of)
        chosen = {at: text.chosen(c) for at, (_, c) in enumerate(self.columns) if c.where}
        numeric = [at for at, (_, column) in enumerate(self.columns) if holds_numbers(column)]
        values: Floats = np.ones((len(text), len(self.columns)))  # what a row adds to a count
        counts = np.zeros((4, len(self.columns)), np.int64)
        unmatched: set[tuple[int, str]] = set()
        if numeric:
            block = self._numbers(
                [self.columns[at] for at in numeric], part, *map(chosen.get, numeric)
            )
            counts[:, numeric] = block.counts
            unmatched |= {(numeric[at], marker) for at, marker in block.unmatched}
            if len(numeric) == len(self.columns):
                values = block.values
            else:
                values[:, numeric] = block.values

        extras = {} if self.person is None else {PERSON: text.cells(self.person)}
        for at, (name, column) in enumerate(self.columns):
            rows = chosen.get(at)
            if is_count(column) and rows is not None:
                values[~rows, at] = np.nan
            elif isinstance(column, CollectedColumn):
                values[:, at], found = self._collected(text, name, column, rows)
                extras |= {kind.format(at): cells for kind, cells in found.items()}
                counts[1, at] = text.lists(name, rows).filter(np.isnan(values[:, at])).count()
            elif _is_text(column):
                values[:, at], counts[1, at] = self._values(text, name, column, rows)
                unseen = absent(text.cells(name), column.missing, self.style.decimal)
                unmatched |= {(at, marker) for marker in unseen}
            if _keeps_text(column):
                filled = level_text if isinstance(column, CategoryColumn) else filled_text
                extras[TEXT.format(at)] = filled(text.cells(name, rows), column.missing)
            if column.order_by:
                extras[ORDER.format(at)] = pl.Series(text.order(column.order_by, column, rows))
        noted = text.counts, text.unmet, frozenset(unmatched), text.flags
        return Rows(values, extras, counts, int(text.misaligned.sum()), *noted)

    def _collected(
        self, text: "_Text", name: str, column: ItemsColumn | VectorColumn, rows: Mask | None
    ) -> tuple[Floats, dict[str, pl.Series]]:
        """A hash of each row's value, and the values themselves."""
        if isinstance(column, VectorColumn):
            vectors = to_vectors(text.lists(name, rows), column.vector)
            return vector_hashes(vectors), {VECTOR: pl.Series(vectors)}
        texts = texts_in([text.lists(each, rows) for each in (name, *column.also_from)])
        items = items_in(texts, column)
        if not (column.embed and column.is_embedded):
            return items.hashes, {ITEMS: items.lists}
        from privclust.tables.cells.embedding import embedder

        each = embedder(column.embed)(filled_text(texts.names, column.missing), self.progress)
        vectors = as_directions(texts.sets @ each.astype(np.int32))
        hashes = vector_hashes(vectors) + np.nan_to_num(items.hashes)
        return hashes, {ITEMS: items.lists, VECTOR: pl.Series(vectors)}

    def _values(
        self, text: "_Text", name: str, column: NumberColumn | CategoryColumn, rows: Mask | None
    ) -> tuple[Floats, int]:
        """And how many cells match no category."""
        cells = text.cells(name, rows)
        match column:
            case CategoryColumn(discover=False):
                return to_places(cells, column, self.style.decimal)
            case CategoryColumn():  # its one level so far takes every filled cell
                filled = level_text(cells, column.missing).is_not_null().to_numpy()
                return np.where(filled, 0.0, np.nan), 0
            case DateColumn() if column.aggregate not in ("count", "any"):
                assert self.as_of
                cells = filled_text(cells, column.missing)
                days = text.counted(cells, text.days(cells, column), column)
                return (day_number(self.as_of) - days) / DAYS_IN[column.since], 0
            case NumberColumn(aggregate="any"):
                return np.where(text.says_yes(cells, column), 1.0, np.nan), 0
            case NumberColumn():
                counts = filled_text(cells, column.missing).is_not_null().to_numpy()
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
        return Rows(block.values, {}, counts, block.misaligned, unmatched=block.unmatched)


class _Text:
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
        return _only(_only(self._frame[name], ~self.misaligned), rows)

    def lists(self, name: str, rows: Mask | None) -> pl.Series:
        """As `cells`, but a column of lists stays one."""
        return _only(_only(self._lists[name], ~self.misaligned), rows)

    def chosen(self, column: Column) -> Mask:
        """The rows that meet all of the column's `where`."""
        rows = ~self.misaligned
        for name, wanted in column.where.items():
            if not isinstance(wanted, Range):
                rows &= self._among(self.cells(name), wanted)
                continue
            cells = filled_text(self.cells(name))
            dated = wanted.holds_dates
            keys = self.days(cells, column) if dated else self._numbers(name)
            self.counted(cells, keys, column if dated else None)
            for end, within in ((wanted.start, np.greater_equal), (wanted.end, np.less_equal)):
                if end is not None:
                    rows &= within(keys, day_number(end) if isinstance(end, date) else end)
        return rows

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
        ranges = (each for each in column.where.values() if isinstance(each, Range))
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


def _is_text(column: Column) -> bool:
    return not (holds_numbers(column) or is_count(column) or isinstance(column, CollectedColumn))


def _keeps_text(column: Column) -> bool:
    """Whether a later step needs its cells as text."""
    match column:
        case DateColumn() | CollectedColumn():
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
