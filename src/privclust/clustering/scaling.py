"""The one scaler: columns to the unit cube and back."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from privclust.arrays import Floats
from privclust.clustering.tiles import TILE, Tiles


@dataclass(frozen=True)
class Scaler:
    """Maps each column's bounds to 0 and 1, and clips. A column with equal bounds maps to 0."""

    lower: Floats
    upper: Floats

    @property
    def extent(self) -> Floats:
        """The far corner of the box that scaled rows lie in."""
        return (self._half_range > 0).astype(np.float64)

    def scale(self, rows: Floats) -> Floats:
        points: Floats = np.clip(rows, self.lower, self.upper, dtype=np.float64)
        points *= 0.5
        points -= self.lower / 2
        points *= self._factor
        return points

    def unscale(self, points: Floats) -> Floats:
        return np.clip(self.lower * (1 - points) + self.upper * points, self.lower, self.upper)

    def tiles(self, rows: Floats) -> Tiles:
        """`scale`, fused with the change of layout."""
        values = np.empty((-(-len(rows) // TILE), len(self.lower), TILE), np.float32)
        _fill_tiles(rows, self.lower, self.upper, self._factor, values)
        return Tiles(values, len(rows))

    @property
    def _half_range(self) -> Floats:
        # Halves, because the whole range of finite bounds can overflow.
        return self.upper / 2 - self.lower / 2

    @property
    def _factor(self) -> Floats:
        return self.extent / np.maximum(self._half_range, np.finfo(np.float64).tiny)


@njit(nogil=True, cache=True)
def _fill_tiles(rows: Floats, lower: Floats, upper: Floats, factor: Floats, out: Floats) -> None:
    for index in range(len(out)):
        part = rows[index * TILE : (index + 1) * TILE]
        for j in range(len(lower)):
            low, high, stretch = lower[j], upper[j], factor[j]
            for i in range(len(part)):
                value = part[i, j]
                value = low if value < low else high if value > high else value
                out[index, j, i] = (value / 2 - low / 2) * stretch
            out[index, j, len(part) :] = 0
