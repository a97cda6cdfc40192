"""One row for each person. It depends on that person's rows alone, and not on their order."""

from collections.abc import Sequence

import numpy as np

from privclust.arrays import Floats, Ints
from privclust.tables.schema import Column


def aggregate(values: Floats, owners: Ints, columns: Sequence[Column]) -> Floats:
    """`owners` gives each row's person, from 0, or -1 for none. A "count" column holds ones."""
    people = int(owners.max(initial=-1)) + 1
    result = np.full((people, len(columns)), np.nan)
    for combined, cells, column in zip(result.T, values.T, columns, strict=True):
        filled = ~np.isnan(cells) & (owners >= 0)
        if column.categories:
            _most_frequent(combined, cells[filled], owners[filled], len(column.categories))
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


def _most_frequent(out: Floats, places: Floats, owners: Ints, categories: int) -> None:
    pairs, counts = np.unique(owners * categories + places.astype(np.int64), return_counts=True)
    owner, place = np.divmod(pairs, categories)
    ranked = np.lexsort((place, -counts, owner))
    winners = ranked[np.diff(owner[ranked], prepend=-1) > 0]
    out[owner[winners]] = place[winners]
