"""What each unit adds to each class of a mixture, in bounded integers."""

import math

import numpy as np

from privclust.clustering.mixture import Mixture, Units, whiten
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import kernel

WHOLE = 1 << 8
"""A unit's membership of all classes together, in fixed point."""
LENGTH = 1 << 14
"""Of the vector that its membership multiplies. Sums of 64 bits then hold 2**41 units."""


def membership_sums(
    mixture: Mixture, units: Units, clipping: Floats, radii: Floats, factors: Floats, width: int
) -> Ints:
    """The arguments are as the query `Memberships` describes them."""
    numbers = mixture.means.shape[1]
    sums = np.zeros((len(mixture), width), np.int64)
    _tally(
        *units,
        mixture.memberships(units),
        np.ascontiguousarray(mixture.means),
        mixture.whiteners,
        np.ascontiguousarray(mixture.probabilities),
        mixture.levels,
        clipping,
        radii,
        factors,
        np.empty(numbers),
        np.empty((numbers, numbers)),
        np.empty(width),
        np.empty(width, np.int64),
        sums,
    )
    return sums


@kernel
def _tally(
    points: Floats,
    answers: Ints,
    memberships: Floats,
    means: Floats,
    whiteners: Floats,
    probabilities: Floats,
    levels: Ints,
    clipping: Floats,
    radii: Floats,
    factors: Floats,
    z: Floats,
    unseen: Floats,
    vector: Floats,
    fixed: Ints,
    sums: Ints,
) -> None:
    first_answer = len(vector) - probabilities.shape[1]
    for i in range(len(memberships)):
        left, running = np.int64(WHOLE), 0.5
        for at in range(memberships.shape[1]):
            # Floats only propose the memberships and the vector. Both bounds are kept in integers.
            running += memberships[i, at] * WHOLE
            proposed = running - (WHOLE - left)
            part = np.int64(proposed if 0 <= proposed < left + 1 else 0.0)
            if not part:
                continue
            left -= part
            vector[0] = factors[0]
            missing, _ = whiten(points[i], means[at], whiteners[at], z, unseen)
            _of_numbers(z, unseen[:missing], clipping, factors, vector[1:first_answer])
            stretch = factors[3] / radii[at]
            _of_answers(
                answers[i], probabilities[at], levels, stretch, factors[3], vector[first_answer:]
            )
            room = np.int64(LENGTH * LENGTH)
            for j in range(len(vector)):
                fixed[j] = step = np.int64(vector[j] if abs(vector[j]) <= LENGTH else 0.0)
                room -= step * step
            if room >= 0:
                for j in range(len(vector)):
                    sums[at, j] += part * fixed[j]


@kernel
def _of_numbers(z: Floats, unseen: Floats, clipping: Floats, factors: Floats, out: Floats) -> None:
    """The clipped residual, and then its products less what the class would expect of them."""
    width, square = len(z), 0.0
    most, expected = clipping[0, width - len(unseen)], clipping[1, width - len(unseen)]
    for a in range(width):
        square += z[a] * z[a]
    shrink = math.sqrt(most / square) if square > most else 1.0
    for a in range(width):
        z[a] *= shrink
        out[a] = factors[1] * z[a]
    place, is_diagonal = width, len(out) == 2 * width
    for a in range(width):
        for b in range(a, a + 1 if is_diagonal else width):
            seen = 1.0 if a == b else 0.0
            for direction in range(len(unseen)):
                seen -= unseen[direction, a] * unseen[direction, b]
            product = z[a] * z[b] - expected * seen
            out[place] = factors[2] * product * (1.0 if a == b else math.sqrt(2))
            place += 1


@kernel
def _of_answers(
    answers: Ints, probabilities: Floats, levels: Ints, stretch: float, most: float, out: Floats
) -> None:
    """Each answer's indicators less their probabilities, clipped together."""
    start, square = 0, 0.0
    for question in range(len(answers)):
        chosen = answers[question]
        for level in range(start, start + levels[question]):
            out[level] = gap = (level == chosen) - probabilities[level] if chosen >= 0 else 0.0
            square += gap * gap
        start += levels[question]
    length = math.sqrt(square) * stretch
    stretch *= most / length if length > most else 1.0
    for level in range(len(out)):
        out[level] *= stretch
