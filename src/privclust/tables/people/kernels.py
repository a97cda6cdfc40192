"""The loops that grouping by person spends its time in."""

import math
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from privclust.support.arrays import Floats, Ints
from privclust.support.jit import jit

Hashes = NDArray[np.uint64]
_LIMB = 2.0**31


def hash_text(cells: pl.Series) -> Hashes:
    """Polars' own hash may differ between workers, which would make two people of one."""
    text = cells.fill_null("").rechunk().to_arrow().cast(pa.large_string())
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    return mixed(_fnv(ends, np.frombuffer(data or b"", np.uint8)))


def mixed(bits: Hashes) -> Hashes:
    """SplitMix64's last step, after which every bit depends on all the others."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@jit()
def _fnv(ends: Ints, data: Any) -> Hashes:
    hashes = np.empty(len(ends) - 1, np.uint64)
    for at in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)
        for place in range(ends[at], ends[at + 1]):
            state = (state ^ np.uint64(data[place])) * np.uint64(0x100000001B3)
        hashes[at] = state
    return hashes


@jit()
def add_up(cells: Floats, owners: Ints, people: int, mean: bool) -> Floats:
    """Each person's sum or mean, or NaN. It skips missing cells, and the owner -1.

    Floats round by the order of addition. So cells are added as integers, of 62 bits below the
    person's largest.
    """
    largest = np.zeros(people)
    for at in range(len(cells)):
        if owners[at] >= 0 and not np.isnan(cells[at]):
            largest[owners[at]] = max(largest[owners[at]], abs(cells[at]))
    scales = np.zeros(people)
    for owner in range(people):
        if largest[owner] < np.inf:
            _, exponent = math.frexp(largest[owner])
            scales[owner] = math.ldexp(_LIMB, -max(exponent, -990))

    sums, infinite = np.zeros((people, 3), np.int64), np.zeros(people)
    for at in range(len(cells)):
        owner, cell = owners[at], cells[at]
        if owner >= 0 and np.isfinite(cell):
            scaled = cell * scales[owner]
            sums[owner, 0] += int(scaled)
            sums[owner, 1] += int((scaled - int(scaled)) * _LIMB)
            sums[owner, 2] += 1
        elif owner >= 0 and np.isinf(cell):
            infinite[owner] += cell

    result = np.full(people, np.nan)
    for owner in range(people):
        if not scales[owner]:
            result[owner] = infinite[owner]
        elif sums[owner, 2]:
            total = sums[owner, 0] + sums[owner, 1] / _LIMB
            result[owner] = total / (sums[owner, 2] if mean else 1) / scales[owner]
    return result
