"""Columns' exact ranges and means, to scale and fill by where no privacy is claimed for that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from privclust.clustering.scaling import Scaler
from privclust.errors import TableError
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import jit

_LARGEST_UNSCALED = 1e100  # squared distances, and sums of them, must stay finite
_SHRINK = 2.0**-48  # keeps a sum of finite values finite


@dataclass(frozen=True)
class Observed:
    """Of the finite cells. A column that has none has 0 for its bounds and its mean.

    >>> seen = Observed.of(np.array([[1.0, np.nan], [3.0, np.nan], [np.inf, np.nan]]))
    >>> seen.bounds.tolist(), seen.means.tolist(), seen.missing
    ([[1.0, 0.0], [3.0, 0.0]], [2.0, 0.0], 4)
    """

    rows: int
    _least: Floats
    _most: Floats
    _sums: Floats
    _known: Ints

    @classmethod
    def of(cls, rows: Floats) -> Self:
        return cls(len(rows), *_observe(np.asarray(rows, np.float64)))

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        rows, least, most, sums, known = zip(*(vars(b).values() for b in blocks), strict=True)
        return cls(sum(rows), np.min(least, 0), np.max(most, 0), np.sum(sums, 0), np.sum(known, 0))

    @property
    def bounds(self) -> Floats:
        """The lower ones, and the upper ones."""
        return np.where(self._known > 0, [self._least, self._most], 0)

    @property
    def means(self) -> Floats:
        lower, upper = self.bounds * _SHRINK
        return np.asarray(np.clip(self._sums / np.maximum(self._known, 1), lower, upper) / _SHRINK)

    @property
    def missing(self) -> int:
        return int((self.rows - self._known).sum())

    @property
    def scaler(self) -> Scaler:
        return Scaler(*self.bounds)

    def check_unscaled(self) -> None:
        if np.abs(self.bounds).max() > _LARGEST_UNSCALED:
            raise TableError("Some values are too large to use unscaled. Leave scaling on.")


def filled(rows: Floats, fill: Floats) -> Floats:
    known = np.isfinite(rows)
    return rows if known.all() else np.where(known, rows, fill)


def scaled(rows: Floats, like: Floats | None = None) -> Floats:
    """Each column from 0 to 1 over its range in `like`, with its mean for a missing cell."""
    points = Observed.of(rows if like is None else like).scaler.scale(rows)
    return filled(points, Observed.of(points).means)


@jit()
def _observe(rows: Floats) -> tuple[Floats, Floats, Floats, Ints]:
    width = rows.shape[1]
    least, most = np.full(width, np.inf), np.full(width, -np.inf)
    sums, known = np.zeros(width), np.zeros(width, np.int64)
    for i in range(len(rows)):
        for j in range(width):
            value = rows[i, j]
            if np.isfinite(value):
                least[j], most[j] = min(least[j], value), max(most[j], value)
                sums[j] += value * _SHRINK
                known[j] += 1
    return least, most, sums, known
