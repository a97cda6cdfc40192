"""Counts in bins. Whatever its value, a cell falls in one bin or in none."""

import numpy as np
from numba import njit

from privclust.arrays import Floats, Ints
from privclust.clustering.tiles import Tiles
from privclust.tables.columns.ties import unpacked

OCTAVES = 128
"""Powers of two on each side of zero."""
PARTS = 600
"""What a unit counts for, where it may be divided among several bins."""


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


def in_grid(points: Tiles, extent: Floats, side: int) -> Ints:
    axes, stretch = np.flatnonzero(extent), np.float32(side / max(extent.max(), 1e-9))
    places = points.values[:, axes].transpose(1, 0, 2).reshape(len(axes), -1)[:, : points.rows]
    bins = np.clip(places[:, ~np.isnan(places).any(axis=0)] * stretch, 0, side - 1).astype(np.intp)
    shape = (side,) * len(axes)
    flat = np.ravel_multi_index(tuple(bins), shape, mode="clip")
    return np.bincount(flat, minlength=side ** len(axes)).reshape(shape)


def by_level(labels: Ints, segments: int, codes: Floats, levels: int) -> Ints:
    """A unit's PARTS go to its level, in equal shares to its tied ones, or else to a last bin."""
    codes, starts = codes[labels >= 0], labels[labels >= 0].astype(np.int64) * (levels + 1)
    codes = np.where((codes >= 0) & (codes < levels), codes, levels)
    tied, counts = codes % 1 > 0, np.zeros(segments * (levels + 1), np.int64)
    np.add.at(counts, starts[~tied] + codes[~tied].astype(np.int64), PARTS)
    ties = unpacked(codes[tied])
    filled = (ties >= 0) & (ties < levels)
    parts = filled * (PARTS // np.maximum(filled.sum(axis=0), 1))
    np.add.at(counts, (starts[tied] + ties)[filled], parts[filled])
    return counts.reshape(segments, -1)


@njit(nogil=True, cache=True)
def recorded(values: Floats, labels: Ints, segments: int) -> Ints:
    """Each segment's units, and then for each column those with a value less those without."""
    counts = np.zeros((segments, 1 + values.shape[1]), np.int64)
    for i in range(len(values)):
        own = labels[i]
        if own >= 0:
            counts[own, 0] += 1
            for j in range(values.shape[1]):
                if np.isnan(values[i, j]):
                    counts[own, 1 + j] -= 2
    for own in range(segments):
        for j in range(values.shape[1]):
            counts[own, 1 + j] += counts[own, 0]
    return counts


@njit(nogil=True, cache=True)
def beyond(values: Floats, limits: Floats, pure: bool) -> Ints:
    """A unit that is past several limits divides its PARTS among them: in L1, or else in L2."""
    counts = np.zeros((2, values.shape[1]), np.int64)
    for i in range(len(values)):
        past = 0
        for j in range(values.shape[1]):
            past += (values[i, j] < limits[0, j]) | (values[i, j] > limits[1, j])
        if past:
            part = PARTS // past if pure else int(np.sqrt(PARTS**2 // past))
            for j in range(values.shape[1]):
                if values[i, j] < limits[0, j] or values[i, j] > limits[1, j]:
                    counts[int(values[i, j] > limits[1, j]), j] += part
    return counts


@njit(nogil=True, cache=True)
def between(values: Floats, labels: Ints, edges: Floats) -> Ints:
    """For each segment and column, by how many of its edges a value has reached."""
    counts = np.zeros((*edges.shape[:2], edges.shape[2] + 1), np.int64)
    for i in range(len(values)):
        for j in range(values.shape[1]):
            if labels[i] >= 0 and not np.isnan(values[i, j]):
                place = 0
                for edge in edges[labels[i], j]:
                    place += values[i, j] >= edge
                counts[labels[i], j, place] += 1
    return counts
