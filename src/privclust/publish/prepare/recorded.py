"""How much of each column is recorded, so that the search can allow for what is missing."""

from collections.abc import Mapping

import numpy as np

from privclust.curator.curator import Curator
from privclust.curator.queries.counts import Recorded
from privclust.model.space import Bounds
from privclust.support.arrays import Floats

_MOST_SHARE = 0.03
_LEAST_RECORDED = 0.4  # beside the best column; with less, who has a value would split segments
_SHARES = (0.001, 0.003, 0.01)  # of the budget: the least that gives _GOOD_ERROR
_GOOD_ERROR = 0.03  # in a fraction recorded
_USELESS_ERROR = 0.15  # with more, nothing is asked
_NEARLY_FULL = 0.9  # above this, a correction adds more noise than it removes bias
_ERROR_RATIO = 0.6  # a fraction's error over a count's: a half, and the total's own


def measure_recorded(curator: Curator, names: list[str], noisy_count: float) -> dict[str, float]:
    """1 for a column unless it surely has gaps, and for all where the table is too small to say."""
    positions = tuple(at for at, name in enumerate(curator.schema.columns) if name in names)
    query = Recorded(positions=positions, size=max(1, round(len(names) ** 0.5)))

    def error(share: float) -> float:
        deviation = curator.allowance.deviation(query.sensitivity, share)
        return _ERROR_RATIO * deviation / max(noisy_count, 1)

    if len(curator.schema.columns) < 2 or not names or error(_MOST_SHARE) > _USELESS_ERROR:
        return dict.fromkeys(names, 1.0)
    share = next((s for s in _SHARES if error(s) < _GOOD_ERROR), _MOST_SHARE)
    ((size, *balances),) = curator.ask(query, share, "Recorded values").values
    fractions: Floats = np.clip(0.5 + 0.5 * np.array(balances) / max(size / query.size, 1), 0, 1)
    fractions[fractions > min(_NEARLY_FULL, 1 - 3 * error(share))] = 1
    return dict(zip(names, fractions.tolist(), strict=True))


def set_aside_sparse(
    bounds: Mapping[str, Bounds], fractions: Mapping[str, float], categories: bool
) -> dict[str, Bounds]:
    """The bounds, marked where a column is recorded far less than the best to cluster on."""
    usable = [fractions[name] for name in fractions if bounds[name].upper > bounds[name].lower]
    least = _LEAST_RECORDED * (1 if categories else max(usable, default=0))
    return {
        name: column.model_copy(update={"set_aside": fractions.get(name, 1) < least})
        for name, column in bounds.items()
    }
