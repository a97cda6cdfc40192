"""A few directions of a wide space, along which the rows spread most."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from privclust.clustering.tiles import TILE, Tiles
from privclust.support.arrays import Floats
from privclust.support.jit import kernel


@dataclass(frozen=True)
class Projection:
    origin: tuple[float, ...]
    """Where a missing cell is taken to lie."""
    directions: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        if {len(direction) for direction in self.directions} != {len(self.origin)}:
            raise ValueError("each direction needs a step for each coordinate")

    @cached_property
    def basis(self) -> Floats:
        return np.array(self.directions)

    def of(self, points: Floats) -> Floats:
        return np.asarray((points - self.origin) @ self.basis.T)

    def tiles(self, points: Tiles) -> Tiles:
        out = np.zeros((len(points.values), len(self.basis), TILE), np.float32)
        origin, basis = np.array(self.origin, np.float32), self.basis.astype(np.float32)
        _project(points.values, origin, basis, out)
        return Tiles(out, points.rows)


@kernel
def _project(values: Floats, origin: Floats, basis: Floats, out: Floats) -> None:
    """Not a matrix product, whose rounding can depend on where a row stands among the others."""
    for index in range(len(values)):
        for k in range(len(basis)):
            for j in range(len(origin)):
                start, weight = origin[j], basis[k, j]
                for i in range(TILE):
                    value = values[index, j, i]
                    gap = value - start if value == value else np.float32(0)
                    out[index, k, i] += gap * weight
