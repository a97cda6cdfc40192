"""How many units a search is among, as its noisy counts tell."""

import math
from typing import NamedTuple

from privclust.curator.curator import Answer

_SURELY_FEWER = 3  # deviations: blank units that pass unseen, against a count that is wasted


class _Estimate(NamedTuple):
    value: float
    variance: float

    def pooled(self, other: "_Estimate") -> "_Estimate":
        gain = self.variance / (self.variance + other.variance)
        return _Estimate(self.value + gain * (other.value - self.value), self.variance * (1 - gain))


class Census:
    """The count of the whole table helps, unless those of the search show that it has more."""

    def __init__(self, whole: Answer) -> None:
        self._whole = _Estimate(float(whole.values[0]), whole.deviation**2)
        self._searched: _Estimate | None = None

    def add(self, count: float, variance: float) -> None:
        new = _Estimate(count, variance)
        self._searched = self._searched.pooled(new) if self._searched else new

    @property
    def units(self) -> float:
        whole, searched = self._whole, self._searched
        if searched is None:
            return whole.value
        if whole.value - searched.value > _SURELY_FEWER * math.sqrt(
            whole.variance + searched.variance
        ):
            return searched.value
        return whole.pooled(searched).value

    @property
    def share(self) -> float:
        """Of the whole table."""
        return min(max(self.units, 1) / max(self._whole.value, 1), 1)
