"""Counts in bins. Whatever its value, a cell falls in one bin or in none."""

import numpy as np
from numba import njit

from privclust.arrays import Floats, Ints
from privclust.clustering.tiles import Tiles

OCTAVES = 128
"""Powers of two on each side of zero."""


@njit(nogil=True, cache=True)
def by_magnitude(values: Floats) -> Ints:
    counts = np.zeros((values.shape[1], 2 * OCTAVES + 1), np.int64)
    for i in range(len(values)):
        for j in range(values.shape[1]):
            value = values[i, j]
            if np.isfinite(value):
                exponent = (int(np.float64(value).view(np.int64)) >> 52 & 0x7FF) - 1022
                octave = min(max(exponent + OCTAVES // 2, 0), OCTAVES)
                counts[j, OCTAVES + (-octave if value < 0 else octave)] += 1
    return counts


@njit(nogil=True, cache=True, error_model="numpy")
def in_equal_bins(values: Floats, lower: Floats, upper: Floats, bins: int) -> Ints:
    counts, stretch = np.zeros((len(lower), bins), np.int64), bins / (upper - lower)
    for i in range(len(values)):
        for j in range(len(lower)):
            if np.isfinite(values[i, j]):
                place = (values[i, j] - lower[j]) * stretch[j]
                counts[j, int(min(place, bins - 1)) if place > 0 else 0] += 1
    return counts


def in_grid(points: Tiles, axes: Ints, side: int) -> Ints:
    places = points.values[:, axes].transpose(1, 0, 2).reshape(len(axes), -1)[:, : points.rows]
    bins = np.clip(places[:, ~np.isnan(places).any(axis=0)] * side, 0, side - 1).astype(np.intp)
    shape = (side,) * len(axes)
    flat = np.ravel_multi_index(tuple(bins), shape, mode="clip")
    return np.bincount(flat, minlength=side ** len(axes)).reshape(shape)


def by_segment(labels: Ints, segments: int, codes: Floats, levels: int) -> Ints:
    known = (labels >= 0) & (codes >= 0) & (codes < levels)
    slots = labels[known].astype(int) * levels + codes[known].astype(int)
    return np.bincount(slots, minlength=segments * levels).reshape(segments, levels)
