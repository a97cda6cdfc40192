"""From a table of rows to a table of people, and from people's labels back to their rows.

One shuffle brings each person's rows into the same block, and a second sends the labels home.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.arrays import Floats, Ints
from privclust.engines import Blocks
from privclust.tables.columns.aggregates import aggregate, without_ties
from privclust.tables.columns.selection import KEEP_BYTES, block_rows
from privclust.tables.declarations import Column
from privclust.tables.table import Table

NO_LABEL = -1
_MAX_GROUPS = 512  # pieces number blocks times groups

Pieces = list[pl.DataFrame]


class Rows(NamedTuple):
    """A block of the input, with each row's identifier or null."""

    identifiers: pl.Series
    values: Floats


class _People(NamedTuple):
    values: Floats
    rows_left_out: int

    @property
    def nbytes(self) -> int:
        return self.values.nbytes


def by_person(
    table: Table, person: str, rows: Blocks[Rows], sizes: Sequence[int], scratch: Path | None = None
) -> Table:
    """`table` with a row for each person. `rows` are its blocks, and `sizes` their lengths."""
    columns = tuple(table.columns.values())
    count = min(_MAX_GROUPS, 1 + sum(sizes) // (2 * block_rows(len(columns) + 1)))
    groups = rows.shuffle(partial(_split_by_person, count), count, scratch)
    people = groups.map(partial(_combine, columns)).keep(KEEP_BYTES)
    # This pass also makes the shuffle, so that a full disk shows before any privacy is spent.
    left_out = sum(people.run(attrgetter("rows_left_out"), "Combining rows"))
    notice = f"Rows with no {person!r} are left out, and get the label {NO_LABEL}: {left_out:,}."
    return replace(
        table,
        blocks=people.map(attrgetter("values")).map(partial(without_ties, columns)),
        tied_blocks=people.map(attrgetter("values")),
        notices=(*table.notices, notice) if left_out else table.notices,
        person=person,
        label_by_person=partial(_row_labels, groups, columns, len(sizes), scratch),
    )


def _split_by_person(count: int, block: Rows) -> Pieces:
    frame = pl.DataFrame({"person": block.identifiers, "values": block.values}).with_row_index()
    if count == 1:
        return [frame]
    # Polars' own hash may differ between workers, which would make two people of one.
    encoded = block.identifiers.fill_null("").cast(pl.Binary).to_list()
    hashes = np.fromiter(map(zlib.crc32, encoded), np.int64, len(encoded))
    nobody = block.identifiers.is_null().to_numpy()
    group = np.where(nobody, np.arange(len(frame)), hashes) % count
    return _cut(frame[np.argsort(group)], np.bincount(group, minlength=count).tolist())


def _cut(frame: pl.DataFrame, sizes: Sequence[int]) -> Pieces:
    ends = np.cumsum(sizes).tolist()
    return [frame.slice(end - size, size) for end, size in zip(ends, sizes, strict=True)]


def _owners(rows: pl.DataFrame) -> Ints:
    """Each row's person, numbered from 0 in the order of their identifiers, or -1."""
    return (rows["person"].rank("dense").cast(pl.Int64).fill_null(0) - 1).to_numpy()


def _combine(columns: Sequence[Column], pieces: Pieces) -> _People:
    rows = pl.concat(pieces, rechunk=True)
    values = aggregate(rows["values"].to_numpy(), _owners(rows), columns, rows["person"])
    return _People(values, rows["person"].null_count())


def _row_labels(
    groups: Blocks[Pieces],
    columns: Sequence[Column],
    blocks: int,
    scratch: Path | None,
    label: Callable[[Floats], Ints],
) -> Blocks[Ints]:
    return groups.shuffle(partial(_label_pieces, columns, label), blocks, scratch).map(_in_order)


def _label_pieces(
    columns: Sequence[Column], label: Callable[[Floats], Ints], pieces: Pieces
) -> Pieces:
    """Labels for each piece, which is bound for the block that it came from."""
    rows = pl.concat(pieces, rechunk=True)
    owners = _owners(rows)
    labels = label(aggregate(rows["values"].to_numpy(), owners, columns))
    labels = np.append(labels, NO_LABEL).astype(np.int32)  # the owner -1 finds the last
    return _cut(rows.select("index", label=labels[owners]), list(map(len, pieces)))


def _in_order(pieces: Pieces) -> Ints:
    return pl.concat(pieces).sort("index")["label"].to_numpy()
