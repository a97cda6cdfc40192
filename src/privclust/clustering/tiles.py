"""Rows in the layout that compiled passes read fastest, and the search for the nearest centre."""

from dataclasses import dataclass

import numpy as np

from privclust.arrays import Floats, Ints
from privclust.clustering.compiled import kernel

TILE = 256


@dataclass(frozen=True)
class Tiles:
    """Scaled rows as float32 (tiles, columns, TILE), so that SIMD lanes run across rows.

    Every tile is full, the last one padded, so a row meets the same arithmetic wherever it stands.
    """

    values: Floats
    rows: int

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def nearest(self, centres: Floats, reach: float = np.inf) -> Ints:
        """Each row's nearest centre, skipping missing cells; -1 if none lies within `reach`.

        A tie goes to the first.
        """
        labels = np.full((len(self.values), TILE), -1, np.int32)
        # The last centre again never wins, and a missing cell adds nothing.
        fours = np.minimum(np.arange(-(-len(centres) // 4) * 4), len(centres) - 1)
        centres = np.ascontiguousarray(centres[fours], np.float32)
        scratch, absent = np.zeros((5, TILE), np.float32), np.full(TILE, np.nan, np.float32)
        _nearest(self.values, centres, float(reach * reach), absent, scratch, labels)
        return labels.ravel()[: self.rows]


@kernel("contract")
def _nearest(
    values: Floats, centres: Floats, limit: float, absent: Floats, scratch: Floats, labels: Ints
) -> None:
    """Overwrite the label of each row that has a centre at a squared distance below `limit`."""
    width, zero = values.shape[1], np.float32(0)
    none = zero, zero, zero, zero
    for index in range(len(values)):
        found = labels[index]
        for i in range(TILE):
            scratch[4, i] = limit
        # Four centres and two columns at a time, since loads and stores cost more than arithmetic.
        for first in range(0, len(centres), 4):
            a, b, c, d = centres[first], centres[first + 1], centres[first + 2], centres[first + 3]
            for j in range(0, width, 2):
                k = j + (j + 1 < width)
                xs, ys = values[index, j], values[index, k] if k > j else absent
                ax, bx, cx, dx, ay, by, cy, dy = a[j], b[j], c[j], d[j], a[k], b[k], c[k], d[k]
                for i in range(TILE):
                    x, y = xs[i], ys[i]
                    p, q, r, s = (x - ax, x - bx, x - cx, x - dx) if x == x else none
                    t, u, v, w = (y - ay, y - by, y - cy, y - dy) if y == y else none
                    scratch[0, i] = scratch[0, i] + p * p + t * t
                    scratch[1, i] = scratch[1, i] + q * q + u * u
                    scratch[2, i] = scratch[2, i] + r * r + v * v
                    scratch[3, i] = scratch[3, i] + s * s + w * w
            for i in range(TILE):
                least, label = scratch[4, i], found[i]
                for step in range(4):
                    if scratch[step, i] < least:
                        least, label = scratch[step, i], np.int32(first + step)
                    scratch[step, i] = 0
                scratch[4, i], found[i] = least, label
