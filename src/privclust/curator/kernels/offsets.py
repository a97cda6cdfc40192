"""What each unit adds to its nearest centre, in bounded integers."""

import math

import numpy as np

from privclust.clustering.tiles import TILE, Tiles
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import kernel

ONE = 1 << 14
"""Fixed-point 1. Sums of 64 bits then hold 2**48 units."""


def cut_offsets(
    points: Tiles, centres: Floats, clip_radii: Floats, pure: bool, skipped: Ints | None = None
) -> Ints:
    """For each centre: the sums of its units' offsets and remainders, and their count."""
    nearest = np.maximum(points.nearest(centres), 0).view(np.uint32)
    if skipped is not None:
        nearest[skipped] = len(centres)  # a spare centre, whose sums are dropped
    centres, clip_radii = np.vstack([centres, centres[0]]), np.append(clip_radii, 1)
    count, width = centres.shape
    centres, clip_radii = np.ascontiguousarray(centres, np.float32), clip_radii.astype(np.float32)
    floats = np.zeros((width + 1, TILE), np.float32)
    fixed = np.ones((width + 2, TILE), np.int32)
    tallies = np.zeros((count, width + 2), np.int64)
    _tally(points.values, nearest, centres, clip_radii, pure, floats, fixed, tallies)
    return tallies[:-1]


@kernel
def _tally(
    values: Floats,
    labels: Ints,
    centres: Floats,
    clip_radii: Floats,
    pure: bool,
    offsets: Floats,
    fixed: Ints,
    tallies: Ints,
) -> None:
    """Unit i of a tile adds `fixed[:, i]`: its offset, the room that this leaves, and 1."""
    width, zero = centres.shape[1], np.float32(0)
    stretch, room = offsets[width], fixed[width]
    for index in range(len(values)):
        nearest = labels[index * TILE : (index + 1) * TILE]
        for i in range(len(nearest)):
            stretch[i], room[i] = 0, ONE if pure else ONE * ONE
        for j in range(width):
            for i in range(len(nearest)):
                offsets[j, i] = centres[nearest[i], j]
            for i in range(TILE):
                value = values[index, j, i]
                gap = value - offsets[j, i]
                offsets[j, i] = gap = gap if value == value else zero
                stretch[i] += abs(gap) if pure else gap * gap
        for i in range(len(nearest)):
            length, radius = stretch[i] if pure else math.sqrt(stretch[i]), clip_radii[nearest[i]]
            stretch[i] = np.float32(ONE - 1) / (length if length > radius else radius)
        # Floats only propose an offset. The bound is kept here, in integers, whatever they are.
        for j in range(width):
            for i in range(TILE):
                scaled = offsets[j, i] * stretch[i]
                step = np.int32(scaled if abs(scaled) <= np.float32(ONE) else zero)
                rest = np.int32(room[i] - np.int32(abs(step) if pure else step * step))
                fits = rest >= 0
                room[i] = rest if fits else room[i]
                fixed[j, i] = step if fits else np.int32(0)
        for i in range(len(nearest)):
            room[i] = room[i] if pure else room[i] // ONE
        for j in range(width + 2):
            for i in range(len(nearest)):
                tallies[nearest[i], j] += fixed[j, i]
