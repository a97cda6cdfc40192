"""Whether two readings of a block gave the same units, and in the same order."""

from typing import NamedTuple, Self
from weakref import ref

import numpy as np

from privclust.errors import TableError
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import kernel

_ODD = 0x9E3779B97F4A7C15


class Fingerprint(NamedTuple):
    """Exact, and so confidential."""

    units: int
    """The same in any order."""
    order: int

    @classmethod
    def of(cls, block: Floats) -> Self:
        sums = np.zeros(2, np.uint64)
        _sum_hashes(block, np.cumprod(np.full(block.shape[1], _ODD, np.uint64)), sums)
        return cls(*sums.tolist())


class Fingerprints:
    """Spares the work where a pass gives the very array that an earlier one did."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[ref[Floats], Fingerprint]] = {}

    def of(self, block: Floats) -> Fingerprint:
        known = self._known.get(id(block))
        if known is None or known[0]() is not block:
            known = self._known[id(block)] = ref(block), Fingerprint.of(block)
        return known[1]


def changed_rows() -> TableError:
    return TableError(
        "The table gave other rows when it was read again, so no figure could be trusted. Do not "
        "change it during a run. If it is a Dask frame that samples or shuffles, call `.persist()` "
        "on it first."
    )


@kernel
def _sum_hashes(block: Floats, factors: Ints, sums: Ints) -> None:
    odd, half = np.uint64(_ODD), np.uint64(32)
    units = order = np.uint64(0)
    for i in range(len(block)):
        state = odd
        for j in range(block.shape[1]):
            value = block[i, j]
            bits = np.float64(value).view(np.uint64) if value == value else odd
            state += (bits ^ (bits >> half)) * factors[j]
        state = (state ^ (state >> half)) * odd
        state ^= state >> half
        units += state
        order += state * np.uint64(2 * i + 1)
    sums[0], sums[1] = units, order
