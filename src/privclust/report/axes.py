"""The axes of a plot, for the `plot` macro of `charts.html`."""

import math
from dataclasses import dataclass
from typing import Self

from privclust.support.arrays import Floats
from privclust.support.numbers import format_value


@dataclass(frozen=True)
class Axis:
    title: str
    lower: float
    upper: float
    numbered: bool = True
    finest: float = 0
    """The least step between ticks."""
    knee: float = 0
    """If the values were bent to a log scale."""

    @classmethod
    def around(cls, title: str, values: Floats, *, numbered: bool = True, knee: float = 0) -> Self:
        """An axis with room to spare on both sides of the values."""
        lower, upper = float(values.min()), float(values.max())
        room = (upper - lower or abs(upper) or 1) / 8
        return cls(title, lower - room, upper + room, numbered, knee=knee)

    def place(self, value: float) -> float:
        """Where a value lies along the axis, from 0 to 1."""
        return (value - self.lower) / (self.upper - self.lower)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Round values, with their labels.

        >>> [label for _, label in Axis("age", 18, 100).ticks]
        ['20', '40', '60', '80', '100']
        """
        if not self.numbered:
            return []
        if self.knee:
            return self._powers
        rough = max((self.upper - self.lower) / 7, self.finest)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        steps = range(math.ceil(self.lower / step), math.floor(self.upper / step) + 1)
        return [(n * step, format_value(n * step, 100 * step)) for n in steps]

    @property
    def _powers(self) -> list[tuple[float, str]]:
        """
        >>> [label for _, label in Axis("cost", -0.5, 10, knee=1).ticks]
        ['0', '10', '100', '1,000', '10,000']
        """
        least = math.ceil(math.log10(self.knee) + math.log10(2))
        powers = range(least - 1, min(least + 13, 300))  # a float holds little more
        for factors in ((1,), (1, 2, 5), range(1, 10)):
            sizes = [f * 10.0**power for power in powers for f in factors]
            sizes = [size for size in sizes if size >= 1.5 * self.knee]
            values = sorted([0, *sizes, *(-size for size in sizes)])
            places = ((math.asinh(value / self.knee), value) for value in values)
            ticks = [(at, value) for at, value in places if self.lower <= at <= self.upper]
            if len(ticks) > 2:
                break
        return [(at, format_value(value, 100 * abs(value) or 100)) for at, value in ticks]
