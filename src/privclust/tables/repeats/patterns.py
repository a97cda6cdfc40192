"""What tells a person's number from a measurement that happens to repeat."""

import numpy as np

from privclust.support.arrays import Floats
from privclust.tables.repeats.keys import are_text

_TELLING = 15  # so many values do not show a pattern by chance


class Patterns:
    """All the rows, in order, of a `share` of a column's values."""

    def __init__(self, keys: Floats, share: float = 1.0) -> None:
        self._filled = np.flatnonzero(~np.isnan(keys))
        self._keys, self._share = keys[self._filled], share
        self._values, self._first, self._rows = np.unique(
            self._keys, return_index=True, return_counts=True
        )
        self._last = np.argsort(self._keys, kind="stable")[np.cumsum(self._rows) - 1]

    @property
    def values(self) -> int:
        return len(self._values)

    @property
    def rows(self) -> int:
        return len(self._keys)

    @property
    def repeated(self) -> int:
        """The values that have several rows."""
        return int((self._rows > 1).sum())

    def come_in_runs(self) -> bool:
        again = self._keys[1:][self._keys[1:] == self._keys[:-1]]
        return (
            2 * len(again) >= self.rows - self.values
            and 4 * len(np.unique(again)) >= 3 * self.repeated
        )

    def disagree_in(self, other: Floats) -> bool:
        """Whether a value's rows differ in another column more often than slips would explain."""
        first, last = self._ends(other)
        return bool((first != last).sum() > max(_TELLING, len(first) / 5))

    def fix(self, other: Floats) -> bool:
        """Whether a value's rows agree in another column, as they would in a year of birth."""
        first, last = self._ends(other)
        steps = np.sign(np.diff(first))
        steps = steps[steps != 0]
        if len(steps) < _TELLING or 20 * (first != last).sum() > len(steps):
            return False
        # A code's description, or a measurement's band or other unit, is no trait of a person.
        if are_text(first):
            return 4 * len(np.unique(first)) < len(steps)
        return bool(5 * (steps[1:] != steps[:-1]).sum() > len(steps))

    def were_handed_out(self) -> bool:
        """Whether values repeat otherwise than measurements with their range would."""
        if self.values < _TELLING:
            return False
        if are_text(self._values):
            return True
        quarter = self.values // 4
        middle, rows = (each[quarter : -quarter or None] for each in (self._values, self._rows))
        step = max(1, np.gcd.reduce(np.diff(middle).astype(np.int64)))
        crowding = rows.sum() / (self._share * ((middle[-1] - middle[0]) / step + 1))
        by_chance = crowding / -np.expm1(-crowding)
        if not by_chance / 1.2 < rows.mean() < 1.2 * by_chance:
            return True
        # Where every number is taken, only a measurement thins out towards an end.
        end = self.values // 10 + 1
        fewest = min(self._rows[:end].mean(), self._rows[-end:].mean())
        return bool(crowding > 2 and fewest > 0.7 * rows.mean())

    def _ends(self, other: Floats) -> tuple[Floats, Floats]:
        """Another column's cells in the first and the last row of each repeated value, in order."""
        first, last = other[self._filled[self._first]], other[self._filled[self._last]]
        known = (self._rows > 1) & ~np.isnan(first) & ~np.isnan(last)
        return first[known], last[known]
