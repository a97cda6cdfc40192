"""One value for each person. It depends on that person's rows alone, and not on their order.

`owners` gives each row's person, from 0, or -1 for none.
"""

from collections.abc import Sequence
from hashlib import blake2s
from typing import assert_never

import numpy as np
import polars as pl

from privclust.schema.columns import CategoryColumn, CollectedColumn, Column, NumberColumn
from privclust.support.arrays import Floats, Ints, Mask
from privclust.support.units import parts_of, with_parts
from privclust.tables.people.kernels import add_up, hash_text
from privclust.tables.people.ties import MOST_TIES, packed


def aggregate(
    column: Column, cells: Floats, order: Floats | None, owners: Ints, names: pl.Series
) -> Floats:
    """A value for each of the people `names`. A most frequent level has its ties packed in."""
    if order is not None:
        return _at_end(cells, order, owners, len(names), last=column.aggregate == "last")
    match column:
        case NumberColumn():
            return _aggregate_numbers(column, cells, owners, len(names))
        case CategoryColumn():
            return most_frequent(cells, owners, len(names), names)
        case CollectedColumn():  # `with_collections` fills it in
            return np.full(len(names), np.nan)
        case _:
            assert_never(column)


def _aggregate_numbers(column: NumberColumn, cells: Floats, owners: Ints, people: int) -> Floats:
    kind = column.aggregate
    if column.event:  # the earliest event, or else the longest follow-up
        events, longest = (
            _extreme(cells[own], owners[own], people, greatest=True)
            for own in ((owners >= 0) & (cells < 0), owners >= 0)
        )
        return np.where(np.isnan(events), longest, events)
    if kind in ("mean", "sum"):
        result = add_up(cells, owners, people, kind == "mean")
        if kind == "sum" and (column.where or column.table):  # no purchases cost nothing
            result[np.isnan(result)] = 0
        return result

    filled = ~np.isnan(cells) & (owners >= 0)
    cells, owners = cells[filled], owners[filled]
    if kind in ("min", "max"):
        return _extreme(cells, owners, people, greatest=kind == "max")
    if kind == "distinct":
        owners = pl.DataFrame({"owner": owners, "cell": cells}).unique()["owner"].to_numpy()
    counts = np.bincount(owners, minlength=people).astype(np.float64)
    return np.minimum(counts, 1) if kind == "any" else counts


def aggregate_text(
    column: Column, cells: pl.Series, order: Floats | None, owners: Ints, names: pl.Series
) -> pl.Series:
    """The first, last or most frequent text of each person who has any.

    The identifier picks among tied ones, so that no level gains by its spelling.
    """
    places = ranks(cells)
    if order is not None:
        at_end = _rows_at_end(places, order, owners, len(names), last=column.aggregate == "last")
        owners = np.where(at_end, owners, -1)
    owner, place = _modes(places, owners, len(names))
    present, firsts, ties = np.unique(owner, return_index=True, return_counts=True)
    turns = (hash_text(names[present]) >> np.uint64(32)).astype(np.int64) % ties
    return cells.drop_nulls().unique().sort().gather(place[firsts + turns])


def count_mixed(cells: pl.Series, owners: Ints) -> tuple[int, int]:
    """How many people have any text, and how many have several different ones."""
    pairs = pl.DataFrame({"owner": owners, "cell": cells}).filter(owners >= 0).drop_nulls().unique()
    levels = np.bincount(pairs["owner"].to_numpy())
    return int((levels > 0).sum()), int((levels > 1).sum())


def ranks(cells: pl.Series) -> Floats:
    """Each cell's place among the distinct ones in order, or NaN."""
    return (cells.rank("dense").cast(pl.Float64) - 1).to_numpy()


def _modes(places: Floats, owners: Ints, people: int) -> tuple[Ints, Ints]:
    """Each person beside each of their most frequent places, in order."""
    filled = ~np.isnan(places) & (owners >= 0)
    width = int(places[filled].max(initial=0)) + 1
    pairs = owners[filled].astype(np.int64) * width + places[filled].astype(np.int64)
    pairs, counts = np.unique(pairs, return_counts=True)
    owner, place = np.divmod(pairs, width)
    most = np.zeros(people, np.int64)
    np.maximum.at(most, owner, counts)
    return owner[counts == most[owner]], place[counts == most[owner]]


def most_frequent(
    places: Floats, owners: Ints, people: int, names: pl.Series | None = None
) -> Floats:
    """The first of each person's most frequent places. With `names`, the ties are packed in."""
    owner, place = _modes(places, owners, people)
    present, firsts, ties = np.unique(owner, return_index=True, return_counts=True)
    result = np.full(people, np.nan)
    result[present] = place[firsts]
    if names is None:
        return result
    # Where there are too many ties to pack, the identifier picks them, so that no level gains.
    turns = np.zeros(len(present), np.int64)
    if (many := ties > MOST_TIES).any():
        picked = names[present[many]]
        turns[many] = [int.from_bytes(blake2s(name.encode()).digest()[:4]) for name in picked]
    slots = (np.arange(len(owner)) - np.repeat(firsts - turns, ties)) % np.repeat(ties, ties)
    kept = (np.repeat(ties, ties) > 1) & (slots < MOST_TIES)
    np.add.at(result, owner[kept], packed(place[kept], slots[kept]))
    return result


def without_ties(columns: Sequence[Column], people: Floats) -> Floats:
    """A person's level is the first of their tied ones."""
    levels = [isinstance(column, CategoryColumn) for column in columns]
    if not any(levels):
        return people
    return with_parts(np.where(levels, np.floor(people), people), *parts_of(people))


def _extreme(cells: Floats, owners: Ints, people: int, *, greatest: bool) -> Floats:
    result = np.full(people, np.nan)
    (np.fmax if greatest else np.fmin).at(result, owners, cells + 0.0)  # -0.0 would tie with 0.0
    return result


def _at_end(cells: Floats, order: Floats, owners: Ints, people: int, *, last: bool) -> Floats:
    """Among rows that tie in order, the last is the greatest and the first is the least."""
    at_end = _rows_at_end(cells, order, owners, people, last=last)
    return _extreme(cells[at_end], owners[at_end], people, greatest=last)


def _rows_at_end(cells: Floats, order: Floats, owners: Ints, people: int, *, last: bool) -> Mask:
    rows = ~np.isnan(cells) & ~np.isnan(order) & (owners >= 0)
    order, owners = order[rows], owners[rows]
    rows[rows.copy()] = order == _extreme(order, owners, people, greatest=last)[owners]
    return rows
