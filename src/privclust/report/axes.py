"""The axes of a plot, for the `plot` macro of `charts.html`."""

import math
from dataclasses import dataclass
from typing import Self

from privclust.arrays import Floats
from privclust.report.numbers import format_value


@dataclass(frozen=True)
class Axis:
    title: str
    lower: float
    upper: float
    numbered: bool = True
    finest: float = 0
    """The least step between ticks."""

    @classmethod
    def around(cls, title: str, values: Floats, *, numbered: bool = True) -> Self:
        """An axis with room to spare on both sides of the values."""
        lower, upper = float(values.min()), float(values.max())
        room = (upper - lower or abs(upper) or 1) / 8
        return cls(title, lower - room, upper + room, numbered)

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
        rough = max((self.upper - self.lower) / 7, self.finest)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        steps = range(math.ceil(self.lower / step), math.floor(self.upper / step) + 1)
        return [(n * step, format_value(n * step, 100 * step)) for n in steps]
