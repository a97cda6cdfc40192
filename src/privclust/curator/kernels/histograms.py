"""Counts in bins. Whatever its value, a number falls in one bin or in none."""

from collections.abc import Sequence

import numpy as np

from privclust.clustering.tiles import Tiles
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import kernel
from privclust.tables.people.ties import unpacked

OCTAVES = 128
"""Powers of two on each side of zero."""
PARTS = 600
"""What a unit counts for, where it may be divided among several bins."""


def by_magnitude(values: Floats, limits: Floats | None = None) -> Ints:
    """By sign and octave, of the values or of how far they lie beyond the limits."""
    counts = np.zeros((values.shape[1], 2, OCTAVES + 2), np.int64)  # the last: not finite
    _count_magnitudes(values, limits, counts)
    positive, negative = counts[:, 0, :-1], counts[:, 1, :-1]
    return np.hstack([negative[:, :0:-1], positive[:, :1] + negative[:, :1], positive[:, 1:]])


@kernel
def _count_magnitudes(values: Floats, limits: Floats | None, counts: Ints) -> None:
    for i in range(len(values)):
        for j in range(values.shape[1]):
            value = values[i, j]
            if limits is not None:
                low, high = limits[0, j], limits[1, j]
                near = low if value < low else value
                value -= high if near > high else near
            bits = np.float64(value).view(np.int64)
            exponent = bits >> 52 & 0x7FF
            power = exponent - 1022 + OCTAVES // 2
            octave = 0 if power < 0 else OCTAVES if power > OCTAVES else power
            counts[j, bits >> 63 & 1, np.uint64(octave + (exponent == 0x7FF))] += 1


def wholes(values: Floats, zeros: bool) -> Ints:
    """For each column the whole numbers, with or without zeros, and the fractions."""
    counts = np.zeros((2, values.shape[1]), np.int64)
    _count_wholes(values, zeros, counts[0], counts[1])
    return counts


@kernel
def _count_wholes(values: Floats, zeros: bool, wholes: Ints, fractions: Ints) -> None:
    for i in range(len(values)):
        for j in range(values.shape[1]):
            value = values[i, j]
            floor = np.floor(value)
            wholes[j] += (value == floor) & (zeros | (value != 0))
            fractions[j] += value > floor


def in_equal_bins(values: Floats, lower: Floats, upper: Floats, bins: int) -> Ints:
    counts = np.zeros((len(lower), bins), np.int64)
    with np.errstate(all="ignore"):
        _count_equal_bins(values, lower.copy(), bins / (upper - lower), counts)
    return counts


@kernel
def _count_equal_bins(values: Floats, lower: Floats, stretch: Floats, counts: Ints) -> None:
    last = counts.shape[1] - 1.0
    for i in range(len(values)):
        for j in range(len(lower)):
            place = (values[i, j] - lower[j]) * stretch[j]
            place = place if place > 0 else 0.0
            place = place if place < last else last
            counts[j, np.uint32(place)] += abs(values[i, j]) < np.inf


def in_grid(points: Tiles, extent: Floats, side: int) -> Ints:
    axes, stretch = np.flatnonzero(extent), np.float32(side / max(extent.max(), 1e-9))
    places = points.values[:, axes].transpose(1, 0, 2).reshape(len(axes), -1)[:, : points.rows]
    bins = np.clip(places[:, ~np.isnan(places).any(axis=0)] * stretch, 0, side - 1).astype(np.intp)
    shape = (side,) * len(axes)
    flat = np.ravel_multi_index(tuple(bins), shape, mode="clip")
    return np.bincount(flat, minlength=side ** len(axes)).reshape(shape)


def by_level(labels: Ints, segments: int, weights: Ints, codes: Floats, levels: int) -> Ints:
    """A unit's PARTS go to its level, in equal shares to its tied ones, or else to a last bin."""
    kept = labels >= 0
    codes, weights, starts = (
        codes[kept],
        weights[kept],
        labels[kept].astype(np.int64) * (levels + 1),
    )
    codes = np.where((codes >= 0) & (codes < levels), codes, levels)
    tied, counts = codes % 1 > 0, np.zeros(segments * (levels + 1), np.int64)
    np.add.at(counts, starts[~tied] + codes[~tied].astype(np.int64), PARTS * weights[~tied])
    ties = unpacked(codes[tied])
    filled = (ties >= 0) & (ties < levels)
    parts = filled * (PARTS // np.maximum(filled.sum(axis=0), 1)) * weights[tied]
    np.add.at(counts, (starts[tied] + ties)[filled], parts[filled])
    return counts.reshape(segments, -1)


def recorded(values: Floats, labels: Ints, weights: Ints, segments: int) -> Ints:
    """Each segment's units, and then for each column those with a value less those without."""
    sizes, gaps = np.zeros((segments, 1), np.int64), np.zeros((segments, values.shape[1]), np.int64)
    _count_gaps(values, labels, weights, sizes, gaps)
    return np.hstack([sizes, sizes - 2 * gaps])


@kernel
def _count_gaps(values: Floats, labels: Ints, weights: Ints, sizes: Ints, gaps: Ints) -> None:
    for i in range(len(values)):
        own, weight = labels[i], weights[i]
        if own >= 0:
            sizes[own, 0] += weight
            for j in range(values.shape[1]):
                gaps[own, j] += weight * (values[i, j] != values[i, j])


def shared_parts(most: int, pure: bool) -> Ints:
    """What each bin gets, by the number of bins that share a unit's PARTS: in L1, or else in L2."""
    bins = np.arange(most + 1).clip(1)
    return np.asarray(PARTS // bins if pure else np.sqrt(PARTS**2 // bins), np.int64)


def beyond(values: Floats, limits: Floats, pure: bool) -> Ints:
    """A unit that is past several limits divides its PARTS among them."""
    counts, parts = np.zeros(limits.shape, np.int64), shared_parts(values.shape[1], pure)
    _count_beyond(values, limits[0].copy(), limits[1].copy(), parts, counts)
    return counts


@kernel
def _count_beyond(values: Floats, lower: Floats, upper: Floats, parts: Ints, counts: Ints) -> None:
    for i in range(len(values)):
        past = 0
        for j in range(values.shape[1]):
            past += (values[i, j] < lower[j]) | (values[i, j] > upper[j])
        if past:
            for j in range(values.shape[1]):
                if values[i, j] > upper[j]:
                    counts[1, j] += parts[past]
                elif values[i, j] < lower[j]:
                    counts[0, j] += parts[past]


def between(values: Floats, labels: Ints, weights: Ints, edges: Floats) -> Ints:
    """For each segment and column, by how many of its edges a value has reached."""
    counts = np.zeros((*edges.shape[:2], edges.shape[2] + 1), np.int64)
    _count_between(values, labels, weights, np.ascontiguousarray(edges), counts)
    return counts


@kernel
def _count_between(
    values: Floats, labels: Ints, weights: Ints, edges: Floats, counts: Ints
) -> None:
    for i in range(len(values)):
        own = labels[i]
        if own >= 0:
            for j in range(values.shape[1]):
                value, place = values[i, j], 0
                for at in range(edges.shape[2]):
                    place += value >= edges[own, j, at]
                counts[own, j, place] += weights[i] * (value == value)


def places(values: Floats, cuts: Sequence[Sequence[float]]) -> Ints:
    """A row for each column: how many of its cuts a value has reached, or one more for no value."""
    found = np.empty(values.shape[::-1], np.int32)
    for at, own in enumerate(cuts):
        padded = np.full(1 << len(own).bit_length(), np.nan)  # which no value reaches
        padded[: len(own)] = own
        _bisect(np.ascontiguousarray(values[:, at]), padded, len(own) + 1, found[at])
    return found


@kernel
def _bisect(values: Floats, cuts: Floats, missing: int, found: Ints) -> None:
    found[:] = 0
    step = len(cuts) // 2
    while step:
        for i in range(len(values)):
            found[i] += step * (values[i] >= cuts[np.uint32(found[i] + step - 1)])
        step //= 2
    for i in range(len(values)):
        found[i] = found[i] if values[i] == values[i] else missing


def crossed(one: Ints, other: Ints, shape: tuple[int, int]) -> Ints:
    """The table of two places. A unit whose first is -1 is left out."""
    flat = (one.astype(np.intp) + 1) * shape[1] + other
    return np.bincount(flat, minlength=(shape[0] + 1) * shape[1])[shape[1] :].reshape(shape)
