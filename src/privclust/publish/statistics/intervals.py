"""From noisy counts and sums to figures that hold their true values in 95% of runs."""

from typing import Any, NamedTuple

import numpy as np

from privclust.model.figures import Figures
from privclust.support.arrays import Floats, Mask

WIDEST = 0.8
"""Of all that a figure could be. A wider interval says nothing, and its figure is blank."""


class Noisy(NamedTuple):
    values: Floats
    deviation: Any
    """A number, or an array that broadcasts against the values."""

    @property
    def pooled(self) -> "Noisy":
        """The sum over the segments, as one segment."""
        return Noisy(
            self.values.sum(axis=0, keepdims=True), self.deviation * len(self.values) ** 0.5
        )

    def exceeds(self, threshold: float) -> Mask:
        """Whether each is so many deviations above zero."""
        return np.asarray(self.values > threshold * self.deviation)


class Interval(NamedTuple):
    """Arrays of one shape. A blank figure is NaN, and an open side is infinite."""

    estimate: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, figures: Figures) -> "Interval":
        estimates, lows, highs = np.array(
            [figures.estimates, figures.lows, figures.highs], np.float64
        )
        return cls(estimates, np.fmax(lows, -np.inf), np.fmin(highs, np.inf))

    def widened(self, below: Floats, above: Floats) -> "Interval":
        """By errors that are independent of its own."""
        estimate, low, high = self
        return Interval(
            estimate,
            estimate - np.hypot(estimate - low, below),
            estimate + np.hypot(high - estimate, above),
        )

    def as_population(self, figures: Figures, lower: float, upper: float) -> Figures:
        """The figures with these intervals about the population, which take in their own."""
        own = Interval.of(figures)
        sides = np.clip([np.fmin(self.low, own.low), np.fmax(self.high, own.high)], lower, upper)
        sides[np.isnan(own.estimate) | np.isinf([own.low, own.high])] = np.nan
        population = list(zip(*map(_listed, sides), strict=True))
        return figures.model_copy(update={"population": population})

    @property
    def margins(self) -> list[float | None]:
        sides = np.abs([self.high - self.estimate, self.estimate - self.low])
        return _listed(np.where(np.isinf(sides), 0, sides).max(axis=0))

    def figures(self, lower: float, upper: float, **names: Any) -> Figures:
        """Cut to what is possible."""
        estimates, lows, highs = (
            _listed(np.where(np.isnan(self.estimate), np.nan, part))
            for part in self.cut(lower, upper)
        )
        return Figures(estimates=estimates, lows=lows, highs=highs, margins=self.margins, **names)

    def cut(self, lower: float, upper: float) -> "Interval":
        """It keeps half its width at least: noise that passes a bound makes nothing certain."""
        half = np.nan_to_num((self.high - self.low) / 2, posinf=0)
        counted = (np.floor(self.low) == self.low) & (np.floor(self.high) == self.high)
        half = np.where(counted, np.ceil(half), half)  # a size's sides stay whole
        low, high = np.minimum(self.low, upper - half), np.maximum(self.high, lower + half)
        return Interval(*np.clip([self.estimate, low, high], lower, upper))

    def opened(self, below: Mask | bool, above: Mask | bool) -> "Interval":
        low, high = np.where(below, -np.inf, self.low), np.where(above, np.inf, self.high)
        return self._replace(low=low, high=high)

    def share_figures(self, **names: Any) -> Figures:
        return self.blank_if_wide(0, 1, 1).figures(0, 1, **names)

    def blank(self, where: Mask) -> "Interval":
        return self._replace(estimate=np.where(where, np.nan, self.estimate))

    def blank_if_wide(self, lower: float, upper: float, span: float) -> "Interval":
        """Blank where, of what is possible, it takes in nearly the whole span."""
        _, low, high = self.cut(lower, upper)
        return self.blank(high - low > WIDEST * span)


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
