"""How far each unit's values lie from its own segment's reference point."""

import numpy as np
from numba import njit

from privclust.arrays import Floats, Ints

REACH = 1 << 20
"""Fixed-point 1. Sums of 64 bits then hold 2**42 units."""
LENGTHS = 2.0 ** (np.arange(-2, 21) / 2)
"""The edges of the bins of `lengths`, in reaches."""


@njit(inline="always")
def _residual(
    row: Floats, limits: Floats, centre: Floats, stretch: Floats, pure: bool, out: Floats
) -> float:
    """Fill in the steps from the centre, of which a missing cell has none; give their length."""
    length = 0.0
    for j in range(len(row)):
        value = row[j]
        value = limits[0, j] if value < limits[0, j] else value
        value = limits[1, j] if value > limits[1, j] else value
        step = (value - centre[j]) * stretch[j]
        out[j] = step = step if step == step else 0.0
        length += abs(step) if pure else step * step
    return length if pure else float(np.sqrt(length))


@njit(nogil=True, cache=True, error_model="numpy")
def lengths(
    values: Floats, labels: Ints, limits: Floats, centres: Floats, stretch: Floats, pure: bool
) -> Ints:
    counts, steps = np.zeros(len(LENGTHS) + 1, np.int64), np.empty(values.shape[1])
    for i in range(len(values)):
        own = labels[i]
        if own >= 0:
            length = _residual(values[i], limits, centres[own], stretch[own], pure, steps)
            place = 0
            while place < len(LENGTHS) and length > LENGTHS[place]:
                place += 1
            counts[place] += 1
    return counts


@njit(nogil=True, cache=True, error_model="numpy")
def sums(
    values: Floats, labels: Ints, limits: Floats, centres: Floats, stretch: Floats, pure: bool
) -> Ints:
    width = values.shape[1]
    totals, steps = np.zeros(centres.shape, np.int64), np.empty(width)
    longest = REACH + width  # which leaves room for rounding
    for i in range(len(values)):
        own = labels[i]
        if own >= 0:
            length = _residual(values[i], limits, centres[own], stretch[own], pure, steps)
            factor = REACH / length if length > 1 else float(REACH)
            # Floats only propose a step. The bound is kept here, in integers, whatever they are.
            room = longest if pure else longest * longest
            for j in range(width):
                scaled = np.rint(steps[j] * factor)
                step = int(scaled) if abs(scaled) <= longest else 0
                room -= abs(step) if pure else step * step
                totals[own, j] += step if room >= 0 else 0
    return totals
