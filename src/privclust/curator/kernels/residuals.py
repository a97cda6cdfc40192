"""How far each unit's values lie from its own segment's reference point."""

import math

import numpy as np

from privclust.curator.kernels.histograms import shared_parts
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import kernel

REACH = 1 << 20
"""Fixed-point 1. Sums of 64 bits then hold 2**42 units."""
LENGTHS = 2.0 ** (np.arange(-2, 21) / 2)
"""The edges of the bins of `lengths`, in clipping radii."""


def lengths(
    values: Floats,
    labels: Ints,
    weights: Ints,
    limits: Floats,
    centres: Floats,
    stretch: Floats,
    pure: bool,
) -> Ints:
    return _walk(values, labels, weights, limits, centres, stretch, pure, LENGTHS)[0]


def sums(
    values: Floats,
    labels: Ints,
    weights: Ints,
    limits: Floats,
    centres: Floats,
    stretch: Floats,
    pure: bool,
) -> Ints:
    return _walk(values, labels, weights, limits, centres, stretch, pure, LENGTHS[:0])[1]


def tails(
    values: Floats,
    labels: Ints,
    _: Ints,
    limits: Floats,
    centres: Floats,
    stretch: Floats,
    pure: bool,
) -> Ints:
    width = values.shape[1]
    counts, parts = np.zeros((width + 1, len(LENGTHS) + 1), np.int64), shared_parts(width + 1, pure)
    limits, centres, stretch = map(np.ascontiguousarray, (limits, centres, stretch))
    far = np.empty(width, np.int64)
    _count_tails(values, labels, limits, centres, stretch, pure, LENGTHS, parts, far, counts)
    return counts


def _walk(
    values: Floats,
    labels: Ints,
    weights: Ints,
    limits: Floats,
    centres: Floats,
    stretch: Floats,
    pure: bool,
    edges: Floats,
) -> tuple[Ints, Ints]:
    """With edges, the counts of lengths between them; with none, the sums."""
    counts, totals = np.zeros(len(edges) + 1, np.int64), np.zeros(centres.shape, np.int64)
    limits, centres, stretch = map(np.ascontiguousarray, (limits, centres, stretch))
    steps, fixed = np.empty(values.shape[1]), np.empty(values.shape[1], np.int64)
    _tally(
        values, labels, weights, limits, centres, stretch, pure, edges, steps, fixed, counts, totals
    )
    return counts, totals


@kernel
def _tally(
    values: Floats,
    labels: Ints,
    weights: Ints,
    limits: Floats,
    centres: Floats,
    stretch: Floats,
    pure: bool,
    edges: Floats,
    steps: Floats,
    fixed: Ints,
    counts: Ints,
    totals: Ints,
) -> None:
    width = values.shape[1]
    longest = REACH + width  # which leaves room for rounding
    for i in range(len(values)):
        own, length = labels[i], 0.0
        if own < 0:
            continue
        for j in range(width):
            value = values[i, j]
            value = limits[0, j] if value < limits[0, j] else value
            value = limits[1, j] if value > limits[1, j] else value
            gap = (value - centres[own, j]) * stretch[own, j]
            steps[j] = gap = gap if gap == gap else 0.0  # a missing cell has none
            length += abs(gap) if pure else gap * gap
        length = length if pure else math.sqrt(length)
        if len(edges):
            place = 0
            while place < len(edges) and length > edges[place]:
                place += 1
            counts[place] += 1
            continue
        factor = REACH / (length if length > 1 else 1.0)
        # Floats only propose a step. The bound is kept here, in integers, whatever they are.
        room = longest if pure else longest * longest
        for j in range(width):
            scaled = np.rint(steps[j] * factor)
            fixed[j] = step = np.int64(scaled if abs(scaled) <= longest else 0.0)
            room -= abs(step) if pure else step * step
        if room >= 0:
            for j in range(width):
                totals[own, j] += weights[i] * fixed[j]


@kernel
def _count_tails(
    values: Floats,
    labels: Ints,
    limits: Floats,
    centres: Floats,
    stretch: Floats,
    pure: bool,
    edges: Floats,
    parts: Ints,
    far: Ints,
    counts: Ints,
) -> None:
    width = values.shape[1]
    for i in range(len(values)):
        own, found, length, rest = labels[i], 0, 0.0, 0.0
        if own < 0:
            continue
        for j in range(width):
            value = values[i, j]
            value = limits[0, j] if value < limits[0, j] else value
            value = limits[1, j] if value > limits[1, j] else value
            gap = abs((value - centres[own, j]) * stretch[own, j])
            if gap > 1:
                far[found] = j
                found += 1
                length += gap if pure else gap * gap
            elif gap <= 1:  # a missing cell is neither
                rest += gap if pure else gap * gap
        length, rest = (
            (length + rest, rest) if pure else (math.sqrt(length + rest), math.sqrt(rest))
        )
        with_rest = rest > 1 or found == 0
        part, place = parts[found + with_rest], 0
        while place < len(edges) and rest > edges[place]:
            place += 1
        counts[width, place] += part * with_rest
        while place < len(edges) and length > edges[place]:
            place += 1
        for at in range(found):
            counts[far[at], place] += part
