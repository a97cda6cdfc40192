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
    width = len(tile)
    best = np.full(TILE, reach * reach, np.float32)
    distance = np.zeros(TILE, np.float32)
    for cell in range(len(centres)):
        # Four columns at a time: loads and stores of the running sum are what costs.
        for j in range(0, width - 3, 4):
            c0, c1 = centres[cell, j], centres[cell, j + 1]
            c2, c3 = centres[cell, j + 2], centres[cell, j + 3]
            x0, x1, x2, x3 = tile[j], tile[j + 1], tile[j + 2], tile[j + 3]
            for i in range(TILE):
                g0, g1, g2, g3 = gap(x0[i], c0), gap(x1[i], c1), gap(x2[i], c2), gap(x3[i], c3)
                distance[i] += (g0 * g0 + g1 * g1) + (g2 * g2 + g3 * g3)
        for j in range(width - width % 4, width):
            c0, x0 = centres[cell, j], tile[j]
            for i in range(TILE):
                g0 = gap(x0[i], c0)
                distance[i] += g0 * g0
        for i in range(TILE):
            closer = distance[i] < best[i]
            best[i] = distance[i] if closer else best[i]
            labels[i] = np.int32(cell) if closer else labels[i]
            distance[i] = 0
