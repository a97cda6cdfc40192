"""The one scaler: columns to the unit cube and back."""

import math
from dataclasses import dataclass

import numpy as np

from privclust.clustering.tiles import TILE, Tiles
from privclust.support.arrays import Floats
from privclust.support.jit import kernel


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
        knees = np.zeros(len(self.lower)) + self.knees if np.any(self.knees) else None
        terms = np.array([self.lower, self.upper, self._factor], float)
        scratch = np.zeros((TILE, len(self.lower)), np.float32)
        _fill_tiles(np.ascontiguousarray(rows), terms, knees, scratch, values)
        values[len(rows) // TILE :, :, len(rows) % TILE :] = 0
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


@kernel
def _fill_tiles(
    rows: Floats, terms: Floats, knees: Floats | None, scratch: Floats, out: Floats
) -> None:
    """A tile is scaled in the order that it lies in memory, and only then turned."""
    lower, upper, factor = terms[0], terms[1], terms[2]
    for index in range(len(out)):
        part = rows[index * TILE : (index + 1) * TILE]
        for i in range(len(part)):
            for j in range(len(lower)):
                value, low, high = part[i, j], lower[j], upper[j]
                value = low if value < low else value
                scratch[i, j] = ((high if value > high else value) / 2 - low / 2) * factor[j]
        for j in range(len(lower)):
            for i in range(TILE):
                out[index, j, i] = scratch[i, j]
            if knees is not None and knees[j]:  # with None, Numba does not even compile this
                low, high, knee = lower[j], upper[j], knees[j]
                start = math.asinh(low / knee)
                for i in range(len(part)):
                    cell = part[i, j]
                    cell = low if cell < low else high if cell > high else cell
                    out[index, j, i] = (math.asinh(cell / knee) / 2 - start / 2) * factor[j]
