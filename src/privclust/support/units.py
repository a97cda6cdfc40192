"""A block of units that also holds their sets and vectors, which fit in no cell.

Such a column's cell has a hash of the unit's value, or NaN for none. So whatever counts, samples or
compares units needs to know nothing of this.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from privclust.support.arrays import Floats, Ints, Mask

Sets: TypeAlias = sparse.csr_array
"""A row for each unit and a column for each item, with 1 where the unit has it."""


class _Units(np.ndarray):
    """Its parts are by their columns' positions. An array that is derived from it has none."""

    sets: Mapping[int, Sets] = {}
    vectors: Mapping[int, Ints] = {}

    @property
    def nbytes(self) -> int:
        parts = (each.data.nbytes + each.indices.nbytes for each in self.sets.values())
        return int(super().nbytes + sum(parts) + sum(v.nbytes for v in self.vectors.values()))

    def __reduce_ex__(self, _: Any) -> tuple[Any, ...]:
        return with_parts, (np.asarray(self), self.sets, self.vectors)


def with_parts(values: Floats, sets: Mapping[int, Sets], vectors: Mapping[int, Ints]) -> Floats:
    if not (sets or vectors):
        return values
    units = values.view(_Units)
    units.sets, units.vectors = sets, vectors
    return units


def parts_of(block: Floats) -> tuple[Mapping[int, Sets], Mapping[int, Ints]]:
    return (block.sets, block.vectors) if isinstance(block, _Units) else ({}, {})


def sets_at(block: Floats, position: int, items: Sequence[int]) -> Sets:
    """With a column for each of these items."""
    if not len(block):
        return Sets((0, len(items)), dtype=np.int8)
    return parts_of(block)[0][position][:, list(items)]


def vectors_at(block: Floats, position: int, width: int) -> Ints:
    return parts_of(block)[1][position] if len(block) else np.empty((0, width), np.int16)


def some_units(block: Floats, which: Mask | Ints) -> Floats:
    sets, vectors = ({at: own[which] for at, own in each.items()} for each in parts_of(block))
    return with_parts(block[which], sets, vectors)


def stacked(blocks: Sequence[Floats]) -> Floats:
    sets, vectors = zip(*map(parts_of, blocks), strict=True)
    return with_parts(
        np.vstack(blocks),
        {at: sparse.vstack([each[at] for each in sets], format="csr") for at in sets[0]},
        {at: np.vstack([each[at] for each in vectors]) for at in vectors[0]},
    )


def sets_from(units: Ints, items: Ints, shape: tuple[int, int]) -> Sets:
    """From each unit beside each of its items, in any order and however often. -1 is for none."""
    known = (units >= 0) & (items >= 0)
    places = (each[known].astype(np.int32) for each in (units, items))
    found = Sets((np.ones(known.sum(), bool), tuple(places)), shape)
    return found.astype(np.int8)
