"""A person's tied levels, packed into the fraction of the number that stands for their level."""

import numpy as np

from privclust.support.arrays import Floats, Ints

MOST_TIES = 4
_BASE = 1024.0  # above any level's number, and small enough for a float to hold five exactly


def packed(levels: Ints, slots: Ints) -> Floats:
    """What to add to a person's level, for each tied level in a slot of its own."""
    return np.asarray((levels + 1) / _BASE ** (slots + 1))


def unpacked(codes: Floats) -> Ints:
    """A row of levels for each slot, with -1 where it is empty.

    >>> unpacked(np.array([2 + packed(np.array([2, 7]), np.arange(2)).sum()])).ravel().tolist()
    [2, 7, -1, -1]
    """
    digits = np.floor(codes * _BASE ** np.arange(1, MOST_TIES + 1)[:, None]) % _BASE
    return np.asarray(digits - 1, np.int64)
