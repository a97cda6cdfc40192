"""The owner's secret scaling, which keeps every value where the sign polynomials hold."""

import math
from typing import Self

import numpy as np

from privclust.cloud.package import Header
from privclust.support.arrays import Floats

_HEADROOM = 1.005
_LEAST_WEIGHT = 1e-100  # so that its square is not zero


class Scaling(Header):
    lower: list[float]
    upper: list[float]
    mean: list[float]
    unit: list[float]
    radius: float
    """The largest norm of a scaled row."""
    weight: list[float] | None = None
    """What a scaled column counts for in a distance; with None, all count alike.

    A unit is the clipped range, for precision, while distances go by the whole observed range.
    """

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
        weight, varies = np.ones(len(span)), span > 0
        if scale and varies.any():
            shares = span[varies] / np.ptp(points, axis=0)[varies]
            weight[varies] = np.maximum(shares / shares.max(), _LEAST_WEIGHT)
        return cls(
            lower=lower.tolist(),
            upper=upper.tolist(),
            mean=(lower + middle * unit).tolist(),
            unit=unit.tolist(),
            radius=float(np.linalg.norm(above - middle, axis=1).max()),
            weight=weight.tolist(),
        )

    @property
    def weights(self) -> Floats:
        return np.array(self.weight or np.ones(len(self.unit)))

    def scale(self, points: Floats) -> Floats:
        return np.asarray((np.clip(points, self.lower, self.upper) - self.mean) / self.unit)

    def unscale(self, scaled: Floats) -> Floats:
        return np.asarray(np.clip(scaled * self.unit + self.mean, self.lower, self.upper))

    def bisector(self, centre: Floats, other: Floats) -> Floats:
        """The plane (weights, then offset) that is positive where `centre` is the nearer."""
        weights = (centre - other) * self.weights**2
        offset = -(weights * (centre + other)).sum(axis=-1, keepdims=True) / 2
        return np.concatenate([weights, offset], axis=-1)

    def reach(self, planes: Floats) -> Floats:
        """For each plane, a size that its value at no row exceeds."""
        low, high = self.scale(np.array([self.lower, self.upper]))
        weights, offsets = planes[..., :-1], planes[..., -1]
        in_box = abs(weights) @ (high - low) / 2 + abs(weights @ (high + low) / 2 + offsets)
        in_ball = np.linalg.norm(weights, axis=-1) * self.radius + abs(offsets)
        return np.asarray(np.maximum(np.minimum(in_box, in_ball), 1e-6) * _HEADROOM)
