"""Rows in the layout that compiled passes read fastest, and the search for the nearest centre."""

from dataclasses import dataclass, field

import numpy as np

from privclust.clustering.lanes import LANES, claim, every, load, plus_square
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import kernel

TILE = 256


@dataclass(frozen=True)
class Tiles:
    """Scaled rows as float32 (tiles, columns, TILE), so that SIMD lanes run across rows.

    Every tile is full, the last one padded, so a row meets the same arithmetic wherever it stands.
    """

    values: Floats
    rows: int
    blank: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    """The rows that are marked as having no value to cluster on."""

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.blank.nbytes

    @property
    def points(self) -> Floats:
        """As (rows, columns)."""
        return np.asarray(self.values.transpose(0, 2, 1).reshape(-1, self.values.shape[1]))[
            : self.rows
        ]

    def nearest(self, centres: Floats, reach: float = np.inf) -> Ints:
        """Each row's nearest centre, skipping missing cells; -1 if none lies within `reach`.

        A tie goes to the first.
        """
        labels = np.full((len(self.values), TILE), -1, np.int32)
        # Four centres go together. The last one again never wins.
        fours = np.minimum(np.arange(-(-len(centres) // 4) * 4), len(centres) - 1)
        centres = np.ascontiguousarray(centres[fours], np.float32)
        values = np.ascontiguousarray(self.values, np.float32)
        _nearest(values, centres, float(reach * reach), labels)
        return labels.ravel()[: self.rows]


@kernel
def _nearest(values: Floats, centres: Floats, limit: float, labels: Ints) -> None:
    """Overwrite the label of each row that has a centre at a squared distance below `limit`."""
    width = values.shape[1]
    for row in range(0, len(values) * TILE, LANES):
        start, least = row // TILE * width * TILE + row % TILE, every(limit)
        for first in range(0, len(centres), 4):
            a = b = c = d = every(0)
            for j in range(width):
                cells = load(values, start + j * TILE)
                a = plus_square(a, cells, centres[first, j])
                b = plus_square(b, cells, centres[first + 1, j])
                c = plus_square(c, cells, centres[first + 2, j])
                d = plus_square(d, cells, centres[first + 3, j])
            least = claim(labels, row, first, a, least)
            least = claim(labels, row, first + 1, b, least)
            least = claim(labels, row, first + 2, c, least)
            least = claim(labels, row, first + 3, d, least)
