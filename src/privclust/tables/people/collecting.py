"""Each unit's sets and vectors, from all its rows."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import polars as pl

from privclust.errors import SchemaError
from privclust.schema.columns import CollectedColumn, Columns, ItemsColumn, by_kind
from privclust.support.arrays import Floats, Ints
from privclust.support.units import sets_from, with_parts
from privclust.tables.cells.items import NamedSets, hashed
from privclust.tables.cells.rows import ITEMS, VECTOR
from privclust.tables.cells.vectors import as_directions, vector_hashes
from privclust.tables.people.grouping import Group
from privclust.tables.people.kernels import hash_text, mixed

WEIGHT = 1 << 10
"""In discovery, a unit with t items adds this over √t to each."""
MOST_COUNTED = 100
"""Of one unit's items, in discovery."""

RowsOf: TypeAlias = Callable[[str], tuple[Group, Ints]]
"""A column's rows, and the unit of each, or -1."""


def with_collections(values: Floats, columns: Columns, rows_of: RowsOf) -> Floats:
    """The units' other values, with their sets and vectors."""
    sets, vectors = {}, {}
    for at, (name, column) in enumerate(columns.items()):
        if not isinstance(column, CollectedColumn):
            continue
        (group, owners), hashes = rows_of(name), np.full((2, len(values)), np.nan)
        if isinstance(column, ItemsColumn):
            lists = group.extra(ITEMS, name)
            assert lists is not None
            if column.discover:  # until then, it only matters whether there is any
                filled = (lists.list.len() > 0).to_numpy() & (owners >= 0)
                hashes[0, owners[filled]] = 0
            else:
                sets[at] = NamedSets.of(lists, owners, len(values)).among(column.items)
                hashes[0] = hashed(sets[at], pl.Series(column.items, dtype=pl.String))
        if (cells := group.extra(VECTOR, name)) is not None:
            whose = sets_from(owners, np.arange(len(owners)), (len(values), len(owners)))
            vectors[at] = as_directions(whose @ cells.to_numpy().astype(np.int64))
            hashes[1] = vector_hashes(vectors[at])
        values[:, at] = np.where(np.isnan(hashes).all(axis=0), np.nan, np.nansum(hashes, axis=0))
    return with_parts(values, sets, vectors)


def weigh_items(
    lists: pl.Series, owners: Ints, units: int, people: pl.Series | None = None
) -> pl.DataFrame:
    """As `count_levels`, where `units` is the sum of the weights that an item gets."""
    sets, names = NamedSets.of(lists, owners, units)
    hashes = hash_text(names)
    for unit in np.flatnonzero(np.diff(sets.indptr) > MOST_COUNTED):
        # The unit's own items are the key, so that no item gains by its spelling.
        own = hashes[sets.indices[span := slice(*sets.indptr[unit : unit + 2])]]
        sets.data[span][np.argsort(mixed(own ^ own.sum()))[MOST_COUNTED:]] = 0
    sets.eliminate_zeros()
    each = np.sqrt(WEIGHT**2 // np.diff(sets.indptr).clip(1)).astype(np.int64)
    held = sets.astype(bool)
    if people is not None:
        person = people.rank("dense").to_numpy().astype(np.int64) - 1
        held = sets_from(person, np.arange(units), (units, units)).astype(bool) @ held
    counts = {"units": each @ sets, "people": np.bincount(held.indices, minlength=len(names))}
    return pl.DataFrame({"level": names, **counts})


def with_vector_widths(columns: Columns) -> Columns:
    """Those of the embedded columns are their models'."""
    found = dict(columns)
    for name, column in by_kind(columns).sets.items():
        if column.embed and column.is_embedded:
            from privclust.tables.cells.embedding import embedder

            width = embedder(column.embed).width
            if column.vector not in (None, width):
                raise SchemaError(
                    f"The model of {name!r} gives {width} numbers, and not {column.vector}. "
                    "Use the model that the column was declared or fitted with."
                )
            found[name] = column.model_copy(update={"vector": width})
    return found
