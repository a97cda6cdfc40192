"""A sample of the units that is the same in any order, and on any partitioning."""

from typing import NamedTuple

import numpy as np

from privclust.support.arrays import Floats, Ints
from privclust.support.jit import kernel
from privclust.support.units import some_units


class Sample(NamedTuple):
    """A unit's own values decide whether it is in. Equal units fall together, so this is for
    speed alone, and no privacy is claimed for it."""

    rate: float
    key: int

    def of(self, block: Floats) -> Floats:
        chosen = hashes(block, np.uint64(self.key)) < self.rate * 2**32
        return some_units(block, np.flatnonzero(chosen))


def hashes(block: Floats, key: np.uint64) -> Ints:
    """32 bits for each unit, from its values alone."""
    found = np.empty(len(block), np.int64)
    _hash(block, key, found)
    return found


@kernel
def _hash(block: Floats, key: np.uint64, found: Ints) -> None:
    odd, half = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
    for i in range(len(block)):
        state = key
        for j in range(block.shape[1]):
            value = block[i, j] + 0.0  # -0 is 0, and every NaN is alike
            bits = np.float64(value).view(np.uint64) if value == value else odd
            state = (state ^ bits ^ (bits >> half)) * odd
        found[i] = ((state ^ (state >> half)) * odd) >> half
