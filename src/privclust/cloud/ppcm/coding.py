"""Confusion coding: a secret rotation, scale, permutation and shift, onto an integer grid."""

import math
import secrets
from dataclasses import dataclass

import numpy as np

from privclust.support.arrays import Floats

STEPS = 10**9
"""A decoded value is right to one part in this many of the range."""

_SYSTEM = secrets.SystemRandom()


@dataclass(frozen=True)
class Coding:
    lower: Floats
    upper: Floats
    scale: bool
    """Whether each column is divided by its own range, or all by the widest."""
    rotation: Floats
    gain: float
    """Grid steps in half a range."""
    shift: Floats

    def encode(self, rows: Floats) -> Floats:
        """Whole numbers. Nothing is clipped, since a starting centre may lie outside the data."""
        points = (rows - self._middle) / self._halves
        return np.asarray(np.rint(points @ self.rotation * self.gain + self.shift))

    def decode(self, coded: Floats) -> Floats:
        points = (coded - self.shift) / self.gain @ self.rotation.T
        with np.errstate(over="ignore"):
            return np.clip(points * self._halves + self._middle, self.lower, self.upper)

    def restore(self, coded: Floats) -> Floats:
        """`decode` for rows: 75.999999994 is 76 again, if the grid cannot tell the two apart."""
        rows = self.decode(coded)
        errors = self._halves / self.gain * math.sqrt(rows.shape[1]) / 2
        with np.errstate(all="ignore"):
            for values, error in zip(rows.T, errors, strict=True):
                rounded = values.round(-math.ceil(math.log10(max(2 * error, 1e-300))))
                np.copyto(values, rounded, where=abs(rounded - values) <= error)
        return np.clip(rows, self.lower, self.upper) + 0.0  # + 0.0: no "-0"

    @property
    def step(self) -> float:
        """A grid step, in the units that are clustered: the table's, or a range of 1 if scaled."""
        return (0.5 if self.scale else float(self._halves[0])) / self.gain

    @property
    def _middle(self) -> Floats:
        return self.lower / 2 + self.upper / 2

    @property
    def _halves(self) -> Floats:
        # Halves, because the whole range of finite values can overflow.
        halves = self.upper / 2 - self.lower / 2
        if not self.scale:
            halves = np.full_like(halves, halves.max())
        return np.where(halves > 0, halves, 1.0)


def new_coding(rows: Floats, scale: bool) -> Coding:
    width = rows.shape[1]
    # Rounding moves a row by up to √d / 2 steps, and `restore` as far again.
    gain = STEPS * math.sqrt(width) / 4 * _SYSTEM.uniform(2, 3)
    shift = np.array([_SYSTEM.uniform(-STEPS, STEPS) for _ in range(width)])
    return Coding(rows.min(axis=0), rows.max(axis=0), scale, _rotation(width), gain, shift)


def _rotation(width: int) -> Floats:
    """A Givens rotation of every pair of columns, then a permutation."""
    axes = np.eye(width)
    for one in range(width):
        for other in range(one):
            angle = _SYSTEM.uniform(0, math.tau)
            cos, sin = math.cos(angle), math.sin(angle)
            axes[[one, other]] = np.array([[cos, -sin], [sin, cos]]) @ axes[[one, other]]
    return axes[_SYSTEM.sample(range(width), width)].T
