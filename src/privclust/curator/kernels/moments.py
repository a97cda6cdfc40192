"""What each unit adds to the second moments of its direction from a centre, in bounded integers."""

import numpy as np

from privclust.privacy.allowance import Sensitivity
from privclust.support.arrays import Floats, Ints

LENGTH = 1 << 8
DIAGONAL, OFF_DIAGONAL = 5, 7
"""A product off the diagonal stands for two, so it may weigh up to √2 times as much."""


def sensitivity(width: int) -> Sensitivity:
    square = LENGTH**2
    spread = DIAGONAL * square + OFF_DIAGONAL * (width - 1) * square // 2
    return Sensitivity(spread, (DIAGONAL * square) ** 2)


def weights(width: int) -> Ints:
    return np.where(np.equal(*np.triu_indices(width)), DIAGONAL, OFF_DIAGONAL)


def matrix(tallies: Floats, width: int) -> Floats:
    """The sum of the products of directions of length 1, from their tallies."""
    upper = np.zeros((width, width))
    upper[np.triu_indices(width)] = tallies / (LENGTH**2 * weights(width))
    return upper + np.triu(upper, 1).T


def products(rows: Floats, centre: Floats, radius: float = 0) -> Ints:
    """The weighted upper triangle of the sum of each direction's product with itself.

    A step that is shorter than `radius` stays so much shorter than LENGTH.
    """
    with np.errstate(all="ignore"):
        # Whole numbers this small are summed exactly as floats, in any order.
        steps = np.rint(np.nan_to_num(rows - centre).clip(-256, 256) * 4096)
        lengths = np.sqrt(np.maximum((steps**2).sum(axis=1, keepdims=True), 1))
        lengths = np.fmax(lengths, radius * 4096)
    directions = np.trunc(steps * (LENGTH / lengths))
    directions[(directions**2).sum(axis=1) > LENGTH**2] = 0
    sums = (directions.T @ directions)[np.triu_indices(len(centre))]
    return np.asarray(sums.astype(np.int64) * weights(len(centre)))
