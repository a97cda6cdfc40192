"""The one scaler: columns to the unit cube and back."""

import math
from dataclasses import dataclass

import numpy as np

from privclust.arrays import Floats
from privclust.clustering.compiled import kernel
from privclust.clustering.tiles import TILE, Tiles


def bent(values: Floats, knees: Floats | float) -> Floats:
    """On a scale that is linear around zero and logarithmic past the knee; with none, unchanged."""
    if not np.any(knees):
        return values
    return np.where(knees, np.arcsinh(values / np.where(knees, knees, 1)), values)


def unbent(places: Floats, knees: Floats | float) -> Floats:
    return np.where(knees, knees * np.sinh(np.where(knees, places, 0)), places)


@dataclass(frozen=True)
class Scaler:
    """Maps each column's bounds to 0 and its weight, and clips. Equal bounds map to 0."""

    lower: Floats
    upper: Floats
    knees: Floats | float = 0.0
    weights: Floats | float = 1.0

    @property
    def extent(self) -> Floats:
        """The far corner of the box that scaled rows lie in."""
        return (self._half_range > 0).astype(np.float64) * self.weights

    def scale(self, rows: Floats) -> Floats:
        points = bent(np.clip(rows, self.lower, self.upper, dtype=np.float64), self.knees)
        points *= 0.5
        points -= self._ends[0] / 2
        points *= self._factor
        return points

    def unscale(self, points: Floats) -> Floats:
        (start, end), shares = self._ends, points / self.weights
        values = unbent(start * (1 - shares) + end * shares, self.knees)
        return np.clip(values, self.lower, self.upper)

    def tiles(self, rows: Floats) -> Tiles:
        """`scale`, fused with the change of layout."""
        values = np.empty((-(-len(rows) // TILE), len(self.lower), TILE), np.float32)
        knees = np.zeros(len(self.lower)) + self.knees
        values[-1:] = 0
        _fill_tiles(rows, self.lower, self.upper, knees, self._factor, values)
        return Tiles(values, len(rows))

    @property
    def _ends(self) -> tuple[Floats, Floats]:
        return bent(self.lower, self.knees), bent(self.upper, self.knees)

    @property
    def _half_range(self) -> Floats:
        # Halves, because the whole range of finite bounds can overflow.
        return self._ends[1] / 2 - self._ends[0] / 2

    @property
    def _factor(self) -> Floats:
        return self.extent / np.maximum(self._half_range, 100 * np.finfo(np.float64).tiny)


@kernel()
def _fill_tiles(
    rows: Floats, lower: Floats, upper: Floats, knees: Floats, factor: Floats, out: Floats
) -> None:
    for index in range(len(out)):
        part = rows[index * TILE : (index + 1) * TILE]
        for j in range(len(lower)):
            low, high, knee, stretch = lower[j], upper[j], knees[j], factor[j]
            start = math.asinh(low / knee) if knee else low
            for i in range(len(part)):
                value = part[i, j]
                value = low if value < low else high if value > high else value
                if knee:
                    value = math.asinh(value / knee)
                out[index, j, i] = (value / 2 - start / 2) * stretch
