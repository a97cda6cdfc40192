"""From noisy counts and sums to figures that hold their true values in 95% of runs."""

from typing import Any, NamedTuple

import numpy as np

from privclust.model.figures import Figures
from privclust.support.arrays import Floats, Mask

WIDEST = 0.8
"""Of all that a figure could be. A wider interval says nothing, and its figure is blank."""


class Noisy(NamedTuple):
    values: Floats
    deviation: float

    def exceeds(self, threshold: float) -> Mask:
        """Whether each is so many deviations above zero."""
        return self.values > threshold * self.deviation


class Interval(NamedTuple):
    """Arrays of one shape. A blank figure is NaN, and an open side is infinite."""

    estimate: Floats
    low: Floats
    high: Floats

    def figures(self, lower: float, upper: float, **names: Any) -> Figures:
        """Clipped to what is possible."""
        sides = np.abs([self.high - self.estimate, self.estimate - self.low])
        margins = np.where(np.isinf(sides), 0, sides).max(axis=0)
        estimates, lows, highs = (
            _listed(np.where(np.isnan(self.estimate), np.nan, np.clip(part, lower, upper)))
            for part in self
        )
        return Figures(
            estimates=estimates, lows=lows, highs=highs, margins=_listed(margins), **names
        )

    def share_figures(self, **names: Any) -> Figures:
        return self.blank_if_wide(0, 1, 1).figures(0, 1, **names)

    def blank(self, where: Mask) -> "Interval":
        return self._replace(estimate=np.where(where, np.nan, self.estimate))

    def blank_if_wide(self, lower: float, upper: float, span: float) -> "Interval":
        """Blank where, of what is possible, it takes in nearly the whole span."""
        width = np.clip(self.high, lower, upper) - np.clip(self.low, lower, upper)
        return self.blank(width > WIDEST * span)


def critical_value(pure: bool) -> float:
    """So many deviations hold 96% of the noise, which leaves a little for clipping and blanks."""
    return 2.3 if pure else 2.1


def ratio(top: Noisy, bottom: Noisy, z: float, threshold: float, covariance: float = 0) -> Interval:
    """Fieller's interval. It is blank unless the denominator exceeds the threshold."""
    x, y = top.values, np.where(bottom.exceeds(threshold), bottom.values, np.nan)
    a = y**2 - (z * bottom.deviation) ** 2
    b = x * y - z**2 * covariance
    root = np.sqrt(np.maximum(b**2 - a * (x**2 - (z * top.deviation) ** 2), 0))
    return Interval(x / y, (b - root) / a, (b + root) / a)


def _listed(values: Floats) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]
