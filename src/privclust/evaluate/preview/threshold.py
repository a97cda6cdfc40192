"""The size at which a trial starts to succeed, from few trials.

Success is taken to be logistic in the size's logarithm. Each trial updates the belief about that
curve's middle and slope, and the next is made where the belief puts one of the wanted chances.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

_SOFTNESS = np.geomspace(0.1, 0.8, 7)
"""At the ends, the chance goes from 10% to 90% over a factor of 1.6, and of 34."""
_FLUKES = 0.02
"""The chance of either outcome at any size, so that one trial cannot settle the matter."""


def thresholds(
    succeeds: Callable[[int], bool], most: int, chances: Sequence[float], trials: int
) -> list[float]:
    """For each chance, the least size that succeeds so often; infinite if `most` does not."""
    sizes = np.unique(np.geomspace(1, most, 200).round())
    middles = np.linspace(-1, math.log(most) + 2, 200)
    steps = (np.log(sizes) - middles[:, None]) / _SOFTNESS[:, None, None]
    curves = _FLUKES + (1 - 2 * _FLUKES) * expit(steps).reshape(-1, len(sizes))
    belief = np.ones(len(curves))

    def place(chance: float) -> int:
        return int(np.searchsorted(np.average(curves, axis=0, weights=belief), chance))

    for trial in range(trials):
        at = min(place(chances[trial % len(chances)]), len(sizes) - 1)
        belief *= curves[:, at] if succeeds(int(sizes[at])) else 1 - curves[:, at]
        belief /= belief.sum()
    return [float(np.append(sizes, math.inf)[place(chance)]) for chance in chances]
