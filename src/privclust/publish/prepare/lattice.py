"""Which coordinates move in steps. The gap between two steps is no gap between groups."""

import math
from collections.abc import Iterable
from itertools import compress

import numpy as np

from privclust.clustering.scaling import bent
from privclust.curator.queries.counts import Wholes
from privclust.model.space import Axis, Space
from privclust.privacy.allowance import Sensitivity
from privclust.publish.prepare.steps import Prepared
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats

_MOST_STEPS = 48  # in a range; finer ones leave no gap that a summary could show
_MOST_IN_A_LINE = 512  # the same, in a table of one column
_SHARES = (0.001, 0.003, 0.01, 0.02)  # of the budget: the least that gives _GOOD_ERROR
_GOOD_ERROR = 0.005  # in the fraction of the units that have a whole value
_USELESS_ERROR = 0.2  # with more, nothing is asked
_FEW_FRACTIONS = 0.1  # beside the whole values, such as means that were filled in
_SURE = 3  # in deviations of the noise


def find_whole(prepared: Prepared, names: Iterable[str], *, zeros: bool = True) -> set[str]:
    """Which of these columns are whole: as declared, or by a count, with or without `zeros`."""
    curator, noisy_count = prepared.curator, prepared.noisy_count
    columns, names = by_kind(curator.schema.columns).numbers, list(names)
    whole = {name for name in names if columns[name].is_whole or name in prepared.flags}
    asked = [name for name in names if name not in whole]

    def error(share: float) -> float:
        deviation = curator.allowance.deviation(Sensitivity.of_counts(len(asked)), share)
        return deviation / max(noisy_count, 1)

    if not asked or error(_SHARES[-1]) > _USELESS_ERROR:
        return whole
    share = next((each for each in _SHARES if error(each) < _GOOD_ERROR), _SHARES[-1])
    query = Wholes(positions=tuple(map(list(curator.schema.columns).index, asked)), zeros=zeros)
    (wholes, fractions), deviation = curator.ask(query, share, "Whole numbers")
    few = fractions < np.minimum(_FEW_FRACTIONS * wholes + _SURE * deviation, wholes)
    return whole | set(compress(asked, few & (wholes > _SURE * deviation)))


def find_lattice(prepared: Prepared) -> list[bool]:
    """For each numeric coordinate, whether it holds whole numbers that lie far enough apart."""
    space = prepared.space
    axes = dict(zip(prepared.recorded, space.axes, strict=True))
    coarse = (name for name, axis in axes.items() if _step(axis, space))
    whole = find_whole(prepared, coarse)
    return [name in whole for name in axes]


def steps_of(space: Space, whole: list[bool]) -> list[float]:
    """For each coordinate, the distance between neighbouring values, or 0. Empty if all are 0."""
    steps = [
        _step(axis, space) * is_whole for axis, is_whole in zip(space.axes, whole, strict=True)
    ]
    steps += [category.weight for category in space.weighted for _ in category.placed]
    steps += [d.weight * bool(d.themes) for d in space.directions for _ in range(d.width)]
    return steps if any(steps) else []


def _whole_numbers(axis: Axis, most: int) -> Floats:
    """Those within the range. Of many, the nearest to zero, where a log scale spreads them most."""
    first = max(math.ceil(axis.lower), min(math.floor(axis.upper), most) - 2 * most)
    return float(first) + np.arange(min(math.floor(axis.upper) - first, 2 * most) + 1.0)


def _step(axis: Axis, space: Space) -> float:
    """The longest between two whole numbers, or 0 if it is too short to matter."""
    most = _MOST_IN_A_LINE if space.width == 1 else _MOST_STEPS
    longest = np.diff(bent(_whole_numbers(axis, most), axis.knee)).max(initial=0)
    lower, upper = bent(np.array([axis.lower, axis.upper]), axis.knee)
    coarse = longest > upper / most - lower / most
    return float(axis.weight * longest / (upper - lower)) if coarse else 0.0
