"""One row for each person. It depends on that person's rows alone, and not on their order."""

from collections.abc import Sequence
from hashlib import blake2s

import numpy as np
import polars as pl

from privclust.arrays import Floats, Ints
from privclust.tables.columns.ties import MOST_TIES, packed
from privclust.tables.declarations import Column


def aggregate(
    values: Floats, owners: Ints, columns: Sequence[Column], names: pl.Series | None = None
) -> Floats:
    """`owners` gives each row's person, from 0, or -1 for none. A "count" column holds ones.

    With `names`, the rows' identifiers, a category comes with its ties packed in.
    """
    people = int(owners.max(initial=-1)) + 1
    result = np.full((people, len(columns)), np.nan)
    for combined, cells, column in zip(result.T, values.T, columns, strict=True):
        filled = ~np.isnan(cells) & (owners >= 0)
        if column.categories:
            _most_frequent(combined, cells[filled], owners[filled], len(column.categories), names)
        else:
            _add_up(combined, cells[filled], owners[filled], mean=column.aggregate == "mean")
    return result


def _add_up(out: Floats, cells: Floats, owners: Ints, *, mean: bool) -> None:
    # Rounding depends on the order of addition, so every person's cells are added from the least.
    order = np.argsort(cells)
    sums = np.bincount(owners[order], cells[order], len(out))
    counts = np.bincount(owners, minlength=len(out))
    with np.errstate(all="ignore"):  # a warning would tell of one person
        np.divide(sums, counts if mean else 1, out=out, where=counts > 0)


def _most_frequent(
    out: Floats, places: Floats, owners: Ints, categories: int, names: pl.Series | None = None
) -> None:
    pairs, counts = np.unique(owners * categories + places.astype(np.int64), return_counts=True)
    owner, place = np.divmod(pairs, categories)
    most = np.zeros(len(out), np.int64)
    np.maximum.at(most, owner, counts)
    owner, place = owner[counts == most[owner]], place[counts == most[owner]]
    people, firsts, ties = np.unique(owner, return_index=True, return_counts=True)
    out[people] = place[firsts]
    if names is None:
        return
    # Where there are too many ties to pack, the identifier picks them, so that no level gains.
    turns = np.zeros(len(people), np.int64)
    if (many := ties > MOST_TIES).any():
        picked = names.drop_nulls().unique().sort()[people[many]]
        turns[many] = [int.from_bytes(blake2s(name.encode()).digest()[:4]) for name in picked]
    slots = (np.arange(len(owner)) - np.repeat(firsts - turns, ties)) % np.repeat(ties, ties)
    kept = (np.repeat(ties, ties) > 1) & (slots < MOST_TIES)
    np.add.at(out, owner[kept], packed(place[kept], slots[kept]))


def without_ties(columns: Sequence[Column], people: Floats) -> Floats:
    """A person's level is the first of their tied ones."""
    levels = [bool(column.categories) for column in columns]
    return np.where(levels, np.floor(people), people) if any(levels) else people
