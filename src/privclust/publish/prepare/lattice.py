"""Which coordinates move in steps. The gap between two steps is no gap between groups."""

import math
from collections.abc import Mapping

import numpy as np

from privclust.clustering.scaling import bent
from privclust.curator.curator import Curator
from privclust.curator.queries.counts import Places
from privclust.model.space import Axis, Space
from privclust.privacy.allowance import Sensitivity
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats

_MOST_STEPS = 48  # in a range; finer ones leave no gap that a summary could show
_SHARES = (0.001, 0.003, 0.01, 0.02)  # of the budget: the least that gives _GOOD_ERROR
_GOOD_ERROR = 0.05  # in the fraction of values that are whole
_USELESS_ERROR = 0.25  # with more, nothing is asked
_FEW_FRACTIONS = 0.1  # beside the whole values, such as means that were filled in


def find_whole(
    curator: Curator, space: Space, recorded: Mapping[str, float], noisy_count: float
) -> list[bool]:
    """For each numeric coordinate, whether it holds whole numbers: as declared, or by a count."""
    columns = by_kind(curator.schema.columns).numbers
    whole = [columns[name].is_whole for name in recorded]
    asked = [at for at, axis in enumerate(space.axes) if _step(axis) and not whole[at]]
    if not asked:
        return whole
    numbers = [_whole_numbers(space.axes[at]) for at in asked]
    sums = np.sqrt(list(map(len, numbers)))  # how much noisier a column's total is than a bin

    def errors(share: float) -> Floats:
        deviation = curator.allowance.deviation(Sensitivity.of_counts(len(asked)), share)
        return np.asarray(sums * deviation / max(noisy_count, 1))

    if errors(_SHARES[-1]).min() > _USELESS_ERROR:
        return whole
    share = next((s for s in _SHARES if errors(s).max() < _GOOD_ERROR), _SHARES[-1])
    # Each whole number gets a bin to itself, and the values up to the next one another.
    cuts = (np.ravel([own, np.nextafter(own, np.inf)], "F").tolist() for own in numbers)
    query = Places(positions=tuple(space.numeric[at] for at in asked), cuts=tuple(map(tuple, cuts)))
    (noisy,) = curator.ask(query, share, "Whole numbers").values / max(noisy_count, 1)
    each, filled = np.split(noisy, np.cumsum(query.sizes)[:-1]), list(recorded.values())
    for at, bins, error in zip(asked, each, errors(share), strict=True):
        on, between = bins[1:-2:2].sum(), bins[2:-2:2].sum()
        whole[at] = bool(on > filled[at] / 2 and between < _FEW_FRACTIONS * on + 2 * error)
    return whole


def steps_of(space: Space, whole: list[bool]) -> list[float]:
    """For each coordinate, the distance between neighbouring values, or 0. Empty if all are 0."""
    steps = [_step(axis) * is_whole for axis, is_whole in zip(space.axes, whole, strict=True)]
    steps += [category.weight for category in space.weighted for _ in category.placed]
    return steps if any(steps) else []


def _whole_numbers(axis: Axis) -> Floats:
    """Those within the range. Of many, the nearest to zero, where a log scale spreads them most."""
    first = max(math.ceil(axis.lower), min(math.floor(axis.upper), _MOST_STEPS) - 2 * _MOST_STEPS)
    return float(first) + np.arange(min(math.floor(axis.upper) - first, 2 * _MOST_STEPS) + 1.0)


def _step(axis: Axis) -> float:
    """The longest between two whole numbers, or 0 if it is too short to matter."""
    longest = np.diff(bent(_whole_numbers(axis), axis.knee)).max(initial=0)
    lower, upper = bent(np.array([axis.lower, axis.upper]), axis.knee)
    coarse = longest > upper / _MOST_STEPS - lower / _MOST_STEPS
    return float(axis.weight * longest / (upper - lower)) if coarse else 0.0
