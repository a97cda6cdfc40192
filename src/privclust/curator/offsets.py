"""What each unit adds to its nearest centre, in bounded integers."""

import math

import numpy as np

from privclust.arrays import Floats, Ints
from privclust.clustering.compiled import kernel
from privclust.clustering.tiles import TILE, Tiles

ONE = 1 << 14
"""Fixed-point 1. Sums of 64 bits then hold 2**48 units."""


def cut_offsets(points: Tiles, centres: Floats, reaches: Floats, pure: bool) -> Ints:
    """For each centre: the sums of its units' offsets, the sum of their slack, and their count."""
    nearest = np.zeros((len(points.values), TILE), np.uint32)
    nearest.ravel()[: points.rows] = points.nearest(centres).clip(0)
    width = centres.shape[1]
    tallies = np.zeros((width + 2, len(centres)), np.int64)
    by_column = np.ascontiguousarray(centres.T, np.float32)
    floats, integers = np.empty((width + 1, TILE), np.float32), np.empty((2, TILE), np.int32)
    _tally(
        points.values,
        points.rows,
        nearest,
        by_column,
        reaches.astype(np.float32),
        pure,
        floats,
        integers,
        tallies,
    )
    return tallies.T.copy()


@kernel()
def _tally(
    values: Floats,
    rows: int,
    labels: Ints,
    centres: Floats,
    reaches: Floats,
    pure: bool,
    offsets: Floats,
    integers: Ints,
    tallies: Ints,
) -> None:
    """Each step is a plain loop over a tile's rows, so that it runs in SIMD lanes."""
    width, zero = len(centres), np.float32(0)
    stretch, room, fixed = offsets[width], integers[0], integers[1]
    for index in range(len(values)):
        nearest, left = labels[index], rows - index * TILE
        filled = left if left < TILE else TILE
        for i in range(TILE):
            stretch[i], room[i] = 0, ONE if pure else ONE * ONE
        for j in range(width):
            for i in range(filled):
                offsets[j, i] = centres[j, nearest[i]]
            for i in range(filled):
                value = values[index, j, i]
                offsets[j, i] = gap = value - offsets[j, i] if value == value else zero
                stretch[i] += abs(gap) if pure else gap * gap
        for i in range(filled):
            length, reach = stretch[i] if pure else math.sqrt(stretch[i]), reaches[nearest[i]]
            stretch[i] = np.float32(ONE - 1) / (length if length > reach else reach)
        # Floats only propose an offset. The bound is kept here, in integers, whatever they are.
        for j in range(width):
            for i in range(filled):
                scaled = offsets[j, i] * stretch[i]
                step = np.int32(scaled if abs(scaled) <= np.float32(ONE) else zero)
                used = np.int32(abs(step) if pure else step * step)
                fits = used <= room[i]
                room[i] -= used if fits else 0
                fixed[i] = step if fits else 0
            for i in range(filled):
                tallies[j, nearest[i]] += fixed[i]
        for i in range(filled):
            tallies[width, nearest[i]] += room[i] if pure else room[i] // ONE
            tallies[width + 1, nearest[i]] += 1
