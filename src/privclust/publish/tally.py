"""The pass over the rows: what each unit adds to its nearest cell, in bounded integers."""

import numpy as np
from numba import njit

from privclust.arrays import Floats, Ints
from privclust.clustering.tiles import TILE, Tiles, gap, nearest_in_tile
from privclust.privacy.budget import Sensitivity

ONE = 1 << 14
"""Fixed-point 1. Sums of 64 bits then hold 2**48 units."""


def exact_tallies(tiles: Tiles, centres: Floats, reaches: Floats, pure: bool) -> Ints:
    """For each cell: the sums of its units' offsets, the sum of their slack, and their count.

    An offset is the step from the centre to the unit, in reaches, cut to length ONE: in L1 if
    `pure`, otherwise in L2. The slack is what the offset leaves of that length, so it measures the
    cell's spread without adding to the sensitivity.
    """
    centres = np.ascontiguousarray(centres, np.float32)
    return _tally(tiles.values, tiles.rows, centres, reaches.astype(np.float32), pure)


def tally_sensitivity(count_weight: int) -> Sensitivity:
    """Of the tallies with counts multiplied by `count_weight`, in the norm they were cut in."""
    return Sensitivity(l1=ONE + count_weight, l2_squared=ONE**2 + count_weight**2)


def exact_histogram(tiles: Tiles, columns: Ints, side: int) -> Ints:
    """A unit adds one to its bin in a grid over these columns, or nothing if it misses a value."""
    points = tiles.values[:, columns].transpose(1, 0, 2).reshape(len(columns), -1)[:, : tiles.rows]
    bins = np.clip(points[:, ~np.isnan(points).any(axis=0)] * side, 0, side - 1).astype(np.intp)
    shape = (side,) * len(columns)
    return np.bincount(np.ravel_multi_index(tuple(bins), shape), minlength=side ** len(shape))


@njit(nogil=True, cache=True, error_model="numpy")
def _tally(values: Floats, rows: int, centres: Floats, reaches: Floats, pure: bool) -> Ints:
    width = centres.shape[1]
    tallies = np.zeros((len(centres), width + 2), np.int64)
    labels = np.empty(TILE, np.int32)
    offset = np.empty(width, np.float32)
    for index in range(len(values)):
        tile = values[index]
        labels[:] = 0
        nearest_in_tile(tile, centres, np.inf, labels)
        for i in range(min(TILE, rows - index * TILE)):
            cell = np.uint32(labels[i])
            norm = np.float32(0)
            for j in range(width):
                offset[j] = step = gap(tile[j, i], centres[cell, j])
                norm += abs(step) if pure else step * step
            stretch = np.float32(ONE - 1) / max(norm if pure else np.sqrt(norm), reaches[cell])
            # Floats only propose an offset. The bound is kept here, in integers, whatever they are.
            room = ONE if pure else ONE * ONE
            for j in range(width):
                scaled = offset[j] * stretch
                fixed = int(scaled) if abs(scaled) <= ONE else 0
                used = abs(fixed) if pure else fixed * fixed
                if used <= room:
                    room -= used
                    tallies[cell, j] += fixed
            tallies[cell, width] += room if pure else room // ONE
            tallies[cell, width + 1] += 1
    return tallies
