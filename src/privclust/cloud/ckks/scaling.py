"""The owner's secret scaling, which keeps every value where the sign polynomials hold."""

import math
from typing import Self

import numpy as np

from privclust.arrays import Floats
from privclust.cloud.package import Header

_HEADROOM = 1.005


class Scaling(Header):
    lower: list[float]
    upper: list[float]
    mean: list[float]
    unit: list[float]
    radius: float
    """The largest norm of a scaled row."""

    @classmethod
    def of(cls, points: Floats, scale: bool) -> Self:
        """One far row would squeeze all others into the polynomials' blunt middle, so clip."""
        rank = math.ceil(len(points) / 1000) if len(points) > 10 else 0
        ends = [rank, len(points) - 1 - rank]
        lower, upper = np.partition(points, ends, axis=0)[ends]
        span = np.where(upper > lower, upper - lower, 0)
        unit = np.where(span > 0, span, 1) if scale else np.full(len(span), span.max() or 1)
        above = (np.clip(points, lower, upper) - lower) / unit
        middle = above.mean(axis=0)
        return cls(
            lower=lower.tolist(),
            upper=upper.tolist(),
            mean=(lower + middle * unit).tolist(),
            unit=unit.tolist(),
            radius=float(np.linalg.norm(above - middle, axis=1).max()),
        )

    def scale(self, points: Floats) -> Floats:
        return np.asarray((np.clip(points, self.lower, self.upper) - self.mean) / self.unit)

    def unscale(self, scaled: Floats) -> Floats:
        return np.asarray(np.clip(scaled * self.unit + self.mean, self.lower, self.upper))

    def bounded(self, planes: Floats) -> Floats:
        """Planes (weights, then offset) each stretched as far as keeps every row within ±1."""
        low, high = self.scale(np.array([self.lower, self.upper]))
        weights, offsets = planes[..., :-1], planes[..., -1]
        in_box = abs(weights) @ (high - low) / 2 + abs(weights @ (high + low) / 2 + offsets)
        in_ball = np.linalg.norm(weights, axis=-1) * self.radius + abs(offsets)
        most = np.maximum(np.minimum(in_box, in_ball), 1e-6) * _HEADROOM
        return np.asarray(planes / most[..., None])


def bisector(centre: Floats, other: Floats) -> Floats:
    """The plane whose value at a row is positive where `centre` is the nearer."""
    offset = ((other**2).sum(axis=-1) - (centre**2).sum(axis=-1)) / 2
    return np.concatenate([centre - other, offset[..., None]], axis=-1)
