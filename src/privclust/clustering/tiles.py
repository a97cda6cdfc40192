"""Rows in the layout that compiled passes read fastest, and the search for the nearest centre."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from privclust.arrays import Floats, Ints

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
        centres = np.ascontiguousarray(centres, np.float32)
        return _nearest(self.values, centres, float(reach))[: self.rows]


@njit(nogil=True, cache=True)
def _nearest(values: Floats, centres: Floats, reach: float) -> Ints:
    labels = np.full((len(values), TILE), -1, np.int32)
    for index in range(len(values)):
        nearest_in_tile(values[index], centres, reach, labels[index])
    return labels.ravel()


@njit(inline="always")
def gap(value: np.float32, centre: np.float32) -> np.float32:
    return value - centre if value == value else np.float32(0)


@njit(nogil=True, cache=True)
def nearest_in_tile(tile: Floats, centres: Floats, reach: float, labels: Ints) -> None:
    """Overwrite the label of each row that has a centre within reach."""
    width, last = len(tile), len(centres) - 1
    best = np.full(TILE, reach * reach, np.float32)
    distances = np.zeros((4, TILE), np.float32)
    absent = np.full(TILE, np.nan, np.float32)
    # Four centres and two columns at a time, since loads and stores cost more than arithmetic.
    for a in range(0, len(centres), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for j in range(0, width, 2):
            k = min(j + 1, width - 1)
            xs, ys = tile[j], tile[k] if k > j else absent
            ax, bx, cx, dx = centres[a, j], centres[b, j], centres[c, j], centres[d, j]
            ay, by, cy, dy = centres[a, k], centres[b, k], centres[c, k], centres[d, k]
            for i in range(TILE):
                x, y = xs[i], ys[i]
                distances[0, i] += gap(x, ax) ** 2 + gap(y, ay) ** 2
                distances[1, i] += gap(x, bx) ** 2 + gap(y, by) ** 2
                distances[2, i] += gap(x, cx) ** 2 + gap(y, cy) ** 2
                distances[3, i] += gap(x, dx) ** 2 + gap(y, dy) ** 2
        for i in range(TILE):
            least, label = best[i], labels[i]
            for step in range(4):
                closer = distances[step, i] < least
                least = distances[step, i] if closer else least
                label = np.int32(a + step) if closer else label
                distances[step, i] = 0
            best[i], labels[i] = least, label
