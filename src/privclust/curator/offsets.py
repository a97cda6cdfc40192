"""What each unit adds to its nearest centre, in bounded integers."""

import numpy as np
from numba import njit

from privclust.arrays import Floats, Ints
from privclust.clustering.tiles import TILE, Tiles, gap, nearest_in_tile

ONE = 1 << 14
"""Fixed-point 1. Sums of 64 bits then hold 2**48 units."""


def cut_offsets(points: Tiles, centres: Floats, reaches: Floats, pure: bool) -> Ints:
    """For each centre: the sums of its units' offsets, the sum of their slack, and their count."""
    centres = np.ascontiguousarray(centres, np.float32)
    return _tally(points.values, points.rows, centres, reaches.astype(np.float32), pure)


@njit(nogil=True, cache=True, error_model="numpy")
def _tally(values: Floats, rows: int, centres: Floats, reaches: Floats, pure: bool) -> Ints:
    """Each step is a plain loop over a tile's rows, so that it runs in SIMD lanes."""
    width = centres.shape[1]
    tallies = np.zeros((len(centres), width + 2), np.int64)
    labels, room, fixed = (
        np.empty(TILE, np.int32),
        np.empty(TILE, np.int32),
        np.empty(TILE, np.int32),
    )
    offsets = np.empty((width, TILE), np.float32)
    for index in range(len(values)):
        labels[:] = 0
        nearest_in_tile(values[index], centres, np.inf, labels)
        nearest = labels.view(np.uint32)[: rows - index * TILE]
        stretch = _propose(values[index], labels.view(np.uint32), centres, reaches, pure, offsets)
        # Floats only propose an offset. The bound is kept here, in integers, whatever they are.
        room[:] = ONE if pure else ONE * ONE
        for j in range(width):
            for i in range(TILE):
                scaled = offsets[j, i] * stretch[i]
                step = np.int32(scaled if abs(scaled) <= np.float32(ONE) else np.float32(0))
                used = np.int32(abs(step) if pure else step * step)
                fits = used <= room[i]
                room[i] -= used if fits else 0
                fixed[i] = step if fits else 0
            for i in range(len(nearest)):
                tallies[nearest[i], j] += fixed[i]
        for i in range(len(nearest)):
            tallies[nearest[i], width] += room[i] if pure else room[i] // ONE
            tallies[nearest[i], width + 1] += 1
    return tallies


@njit(nogil=True, cache=True, error_model="numpy")
def _propose(
    tile: Floats, nearest: Ints, centres: Floats, reaches: Floats, pure: bool, offsets: Floats
) -> Floats:
    """Fill in each row's step from its centre, and give the factor that takes it to fixed point."""
    norms, stretch = np.zeros(TILE, np.float32), np.empty(TILE, np.float32)
    for j in range(len(tile)):
        for i in range(TILE):
            offsets[j, i] = centres[nearest[i], j]
        for i in range(TILE):
            offsets[j, i] = step = gap(tile[j, i], offsets[j, i])
            norms[i] += abs(step) if pure else step * step
    for i in range(TILE):
        stretch[i] = reaches[nearest[i]]
    for i in range(TILE):
        length = norms[i] if pure else np.sqrt(norms[i])
        stretch[i] = np.float32(ONE - 1) / (length if length > stretch[i] else stretch[i])
    return stretch
