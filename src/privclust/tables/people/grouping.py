"""One shuffle of each table brings a person's rows into the same block."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from privclust.engines import Blocks
from privclust.schema.columns import CategoryColumn, Columns
from privclust.support.arrays import Floats, Ints
from privclust.tables.cells.categories import to_places
from privclust.tables.cells.checking import Checked
from privclust.tables.cells.entries import ENTRIES, Entries, by_column
from privclust.tables.cells.rows import PERSON, TEXT, Rows
from privclust.tables.cells.selection import block_rows
from privclust.tables.people.identifiers import loosely, to_identifiers
from privclust.tables.people.kernels import Hashes, hash_text, mixed

_MAX_GROUPS = 512  # pieces number blocks times groups
_ROWS_EACH = 8  # that a person is taken to have: memory, against time for each group

SPELLED = "spelled"
"""The identifiers as they were written, where PERSON has only their loose form."""

Pieces = list[pl.DataFrame]


class Likeness(Enum):
    """What becomes of identifiers, such as 7 and 007, that are loosely the same."""

    IGNORED = auto()
    NOTED = auto()
    """They are two people, who land in one group so that such pairs can be counted."""
    MERGED = auto()


class Input(NamedTuple):
    """One table's rows, read and checked."""

    names: tuple[str, ...]
    """The schema's names for the columns of `rows`."""
    rows: Blocks[Rows]
    sizes: Sequence[int]
    decimal: str
    sparse: tuple[str, ...] = ()
    """And for those of their entries."""

    @classmethod
    def of(cls, columns: Columns, checked: Checked, decimal: str) -> Self:
        held = set(checked.dense)
        sparse = tuple(name for at, name in enumerate(columns) if at not in held)
        dense = tuple(name for at, name in enumerate(columns) if at in held)
        return cls(dense, checked.blocks, checked.sizes, decimal, sparse)


class Group(NamedTuple):
    """Rows of one table, with what is needed to find a column in them."""

    names: tuple[str, ...]
    decimal: str
    values: Floats
    extras: Mapping[str, pl.Series]
    sparse: tuple[str, ...] = ()

    @classmethod
    def of_rows(cls, names: tuple[str, ...], decimal: str, rows: Rows) -> Self:
        return cls(names, decimal, rows.values, rows.extras)

    @classmethod
    def of_pieces(
        cls, names: tuple[str, ...], sparse: tuple[str, ...], decimal: str, pieces: Pieces
    ) -> Self:
        rows = pl.concat(pieces, rechunk=True).to_dict()
        return cls(names, decimal, rows.pop("values").to_numpy(), rows, sparse)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + sum(int(e.estimated_size()) for e in self.extras.values())

    def extra(self, kind: str, name: str) -> pl.Series | None:
        return self.extras.get(kind.format(self.names.index(name)))

    def entries(self) -> dict[str, Entries]:
        found = by_column(self.extras[ENTRIES], len(self.sparse)) if self.sparse else ()
        return dict(zip(self.sparse, found, strict=True))

    def cells(self, name: str, columns: Columns) -> Floats:
        """A column's values. Levels that were found after the reading are matched now."""
        column, text = columns[name], self.extra(TEXT, name)
        if isinstance(column, CategoryColumn) and not column.discover and text is not None:
            return to_places(text, column, self.decimal)[0]
        return np.array(self.values[:, self.names.index(name)])


def group_count(inputs: Sequence[Input]) -> int:
    """The first input is the main one."""
    widths = (len(each.names) + 1 + 3 * bool(each.sparse) for each in inputs)
    blocks = sum(sum(each.sizes) / block_rows(w) for each, w in zip(inputs, widths, strict=True))
    if sparse := sum(len(each.sparse) for each in inputs):  # which are dense once combined
        blocks += sum(inputs[0].sizes) / _ROWS_EACH / block_rows(sparse)
    return min(_MAX_GROUPS, 1 + int(blocks / 2))


def shuffled(
    source: Input, count: int, scratch: Path | None, likeness: Likeness = Likeness.IGNORED
) -> Blocks[Group]:
    """Each row also has its `block`, and its `index` there."""
    numbered = source.rows.zip(source.rows.engine.blocks(range(len(source.sizes))))
    pieces = numbered.shuffle(partial(_split_by_person, count, likeness), count, scratch)
    return pieces.map(partial(Group.of_pieces, source.names, source.sparse, source.decimal))


def find_people(group: Group) -> tuple[pl.Series, Ints]:
    """The identifiers in order, and each row's place among them, or -1."""
    encoded = pc.dictionary_encode(_arrow(group.extras[PERSON]))
    distinct = pl.Series(encoded.dictionary)
    places = np.append(distinct.rank("ordinal").to_numpy().astype(np.int32) - 1, np.int32(-1))
    return distinct.sort(), places[encoded.indices.fill_null(-1).to_numpy()]


def owners_among(people: pl.Series, group: Group) -> Ints:
    """Each row's place among the people of another table, or -1."""
    places = pc.index_in(_arrow(group.extras[PERSON]), _arrow(people))
    return np.array(places.fill_null(-1))


def row_keys(group: Group) -> Hashes:
    """A hash of each row's identifier and cells."""
    keys = hash_text(group.extras[PERSON])
    for name, cells in group.extras.items():
        if cells.dtype == pl.String and name not in (PERSON, SPELLED):
            keys = mixed(keys ^ hash_text(cells))
    for values in group.values.T:
        keys = mixed(keys ^ np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64))
    return keys


def cut(frame: pl.DataFrame, sizes: Sequence[int]) -> Pieces:
    ends = np.cumsum(sizes).tolist()
    return [frame.slice(end - size, size) for end, size in zip(ends, sizes, strict=True)]


def _arrow(cells: pl.Series) -> pa.Array:
    return cells.rechunk().to_arrow().cast(pa.large_string())


def _split_by_person(count: int, likeness: Likeness, numbered: tuple[Rows, int]) -> Pieces:
    rows, block = numbered
    people = to_identifiers(rows.extras[PERSON])
    alike = people if likeness is Likeness.IGNORED else loosely(people)
    names = {PERSON: alike, SPELLED: people} if likeness is Likeness.MERGED else {PERSON: people}
    frame = pl.DataFrame(rows.extras | names).with_row_index()
    # Rows that name nobody are spread out, as they may be many.
    keys = np.where(people.is_null().to_numpy(), frame["index"].to_numpy(), hash_text(alike))
    group = (keys % np.uint64(count)).astype(np.uint16)
    order = np.argsort(group, kind="stable")
    values = pl.Series("values", rows.values.take(order, axis=0))
    frame = frame[order].with_columns(values, block=np.full(len(order), block, np.int32))
    return cut(frame, np.bincount(group, minlength=count).tolist())
