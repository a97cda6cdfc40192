"""A block of cells to a block of values. Each row is read alone, and none can fail the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import assert_never

import numpy as np
import polars as pl

from privclust.schema.columns import (
    CategoryColumn,
    CollectedColumn,
    Column,
    DateColumn,
    ItemsColumn,
    NumberColumn,
    VectorColumn,
    WeightColumn,
    also_read,
    holds_numbers,
    is_count,
)
from privclust.support.arrays import Floats, Ints, Mask
from privclust.support.progress import Progress
from privclust.tables.cells.categories import absent, filled_text, level_text, to_places
from privclust.tables.cells.choosing import chosen_rows
from privclust.tables.cells.dates import (
    look_like_dates,
)
from privclust.tables.cells.flags import FlagCounts
from privclust.tables.cells.items import items_in, texts_in
from privclust.tables.cells.numbers import Style, parse
from privclust.tables.cells.texts import DateCounts, Texts, only
from privclust.tables.cells.times import elapsed, followed
from privclust.tables.cells.vectors import as_directions, to_vectors, vector_hashes
from privclust.tables.people.kernels import hash_text, mixed
from privclust.tables.sources.source import MISALIGNED, Cells, ReadAs

Wanted = Sequence[tuple[str, Column]]
"""Columns to read, each under the table's own name for its source."""

PERSON, TEXT, ORDER, ITEMS, VECTOR = "person", "text {}", "order {}", "items {}", "vector {}"
TIE = "tie {}"


@dataclass(frozen=True)
class Rows:
    values: Floats
    extras: dict[str, pl.Series]
    """The PERSON cells, and by a column's place its TEXT, ITEMS, VECTOR and keys of ORDER."""
    counts: Ints
    """For each column: its numbers, unreadable cells, those in another style, if dates, and how
    many times to an event are negative, or weights missing or negative.
    """
    misaligned: int
    dates: Sequence[DateCounts] = ()
    unmet: frozenset[tuple[str, str]] = frozenset()
    """The cells that a `where` or `yes` lists and no row has, each after its column's name."""
    unmatched: frozenset[tuple[int, str]] = frozenset()
    """The `missing` markers that no cell has, each after its column's place."""
    flags: Sequence[FlagCounts] = ()
    codes: Sequence[tuple[int, float]] | None = None
    """The likely codes for "not recorded", where `values` lack some columns."""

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
    chooses: bool = True
    """Whether to apply `where`, which the rows may have met already."""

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

        text = Texts(part, names, listing, self.style, self.as_of)
        chosen = self._chosen(text) if self.chooses else {}
        numeric = [at for at, (_, column) in enumerate(self.columns) if holds_numbers(column)]
        values: Floats = np.ones((len(text), len(self.columns)))  # what a row adds to a count
        counts = np.zeros((5, len(self.columns)), np.int64)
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
            if isinstance(column, NumberColumn) and column.event:
                counts[4, at] = np.sum(values[:, at] < 0)
                values[:, at] = followed(text, values[:, at], column, self.as_of)
            if keeps_text(column):
                filled = level_text if isinstance(column, CategoryColumn) else filled_text
                extras[TEXT.format(at)] = filled(text.cells(name, rows), column.missing)
            if column.order_by:
                extras[ORDER.format(at)] = pl.Series(text.order(column.order_by, column, rows))
            if column.order_by and is_count(column):  # a cohort's index row
                extras[TIE.format(at)] = self._tie_keys(part, len(text))
        noted = text.counts, text.unmet, frozenset(unmatched), text.flags
        return Rows(values, extras, counts, int(text.misaligned.sum()), *noted)

    def _chosen(self, text: Texts) -> dict[int, Mask]:
        columns = {at: column for at, (_, column) in enumerate(self.columns) if column.where}
        found = chosen_rows(text, list(columns.values()), self.style.decimal)
        masks = {at: np.zeros(len(text), bool) for at in columns}
        for mask, rows in zip(masks.values(), found, strict=True):
            mask[rows] = True
        return masks

    def _tie_keys(self, part: Cells, rows: int) -> pl.Series:
        """From the clustered cells alone, so that every command keeps the same row."""
        clustered = [(name, column) for name, column in self.columns if column.role == "cluster"]
        names = {name for name, column in clustered if not is_count(column)}
        names.update(name for _, column in clustered for name in also_read(column))
        cells, keys = part.load(sorted(names), ReadAs.TEXT), np.zeros(rows, np.uint64)
        for name in sorted(names):
            keys = mixed(keys + hash_text(cells[name].fill_null("")))
        return pl.Series(keys)

    def _collected(
        self, text: Texts, name: str, column: ItemsColumn | VectorColumn, rows: Mask | None
    ) -> tuple[Floats, dict[str, pl.Series]]:
        """A hash of each row's value, and the values themselves."""
        if isinstance(column, VectorColumn):
            vectors = to_vectors(text.lists(name, rows), column.vector)
            return vector_hashes(vectors), {VECTOR: pl.Series(vectors)}
        texts = texts_in([text.lists(each, rows) for each in (name, *column.also_from)])
        items = items_in(texts, column)
        if column.groups:
            groups = pl.Series(text.grouped(items.names, column)).replace(-1, None)
            items = items.expanded(pl.Series(column.items).gather(groups))
        if not (column.embed and column.is_embedded):
            return items.hashes, {ITEMS: items.lists}
        from privclust.tables.cells.embedding import embedder

        each = embedder(column.embed)(filled_text(texts.names, column.missing), self.progress)
        vectors = as_directions(texts.sets @ each.astype(np.int32))
        hashes = vector_hashes(vectors) + np.nan_to_num(items.hashes)
        return hashes, {ITEMS: items.lists, VECTOR: pl.Series(vectors)}

    def _values(
        self, text: Texts, name: str, column: NumberColumn | CategoryColumn, rows: Mask | None
    ) -> tuple[Floats, int]:
        """And how many cells match no category."""
        cells = text.cells(name, rows)
        match column:
            case CategoryColumn() if column.groups:
                filled = level_text(cells, column.missing)
                places = text.grouped(filled, column)
                unmatched = (places < 0) & filled.is_not_null().to_numpy()
                if column.other:
                    places[unmatched] = len(column.groups)
                return np.where(places < 0, np.nan, places), int(unmatched.sum()) * (
                    not column.other
                )
            case CategoryColumn(discover=False):
                return to_places(cells, column, self.style.decimal)
            case CategoryColumn():  # its one level so far takes every filled cell
                known = level_text(cells, column.missing).is_not_null().to_numpy()
                return np.where(known, 0.0, np.nan), 0
            case DateColumn() if column.aggregate not in ("count", "any"):
                assert self.as_of
                return elapsed(text, cells, column, self.as_of), 0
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
            sources[at] = only(sources[at], rows)
        frame = pl.DataFrame(sources).hstack([c for c in loaded if c.name == MISALIGNED])
        block = parse(frame, self.style, columns)
        dated = np.zeros(len(columns), np.int64)
        for at in np.flatnonzero(block.unreadable > block.numbers).tolist():
            dated[at] = look_like_dates(sources[at])
        impossible = [
            np.sum(~(values >= 0)) if isinstance(column, WeightColumn) else 0
            for values, (_, column) in zip(block.values.T, columns, strict=True)
        ]
        counts = np.stack([block.numbers, block.unreadable, block.other_style, dated, impossible])
        return Rows(block.values, {}, counts, block.misaligned, unmatched=block.unmatched)


def _is_text(column: Column) -> bool:
    return not (holds_numbers(column) or is_count(column) or isinstance(column, CollectedColumn))


def keeps_text(column: Column) -> bool:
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
