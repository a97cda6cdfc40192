"""How much of each column is recorded, so that the search can allow for what is missing."""

from collections.abc import Mapping

import numpy as np

from privclust.curator.curator import Curator
from privclust.curator.queries.counts import Recorded
from privclust.model.space import Bounds
from privclust.publish import tuning
from privclust.support.arrays import Floats

_MOST_SHARE = 0.03


def recorded_shares(curator: Curator, names: list[str], noisy_count: float) -> dict[str, float]:
    """1 for a column unless it surely has gaps, and for all where the table is too small to say."""
    positions = tuple(at for at, name in enumerate(curator.schema.columns) if name in names)
    query = Recorded(positions=positions, size=max(1, round(len(names) ** 0.5)))

    def error(share: float) -> float:
        deviation = curator.allowance.deviation(query.sensitivity, share)
        return 0.6 * deviation / max(noisy_count, 1)

    if len(curator.schema.columns) < 2 or not names or error(_MOST_SHARE) > 0.15:
        return dict.fromkeys(names, 1.0)
    share = next((s for s in (0.001, 0.003, 0.01) if error(s) < 0.03), _MOST_SHARE)
    ((size, *balances),) = curator.ask(query, share, "Recorded values").values
    shares: Floats = np.clip(0.5 + 0.5 * np.array(balances) / max(size / query.size, 1), 0, 1)
    shares[shares > min(0.9, 1 - 3 * error(share))] = 1
    return dict(zip(names, shares.tolist(), strict=True))


def setting_aside(
    bounds: Mapping[str, Bounds], shares: Mapping[str, float], categories: bool
) -> dict[str, Bounds]:
    """The bounds, marked where a column is recorded far less than the best to cluster on."""
    usable = [shares[name] for name in shares if bounds[name].upper > bounds[name].lower]
    least = tuning.LEAST_RECORDED * (1 if categories else max(usable, default=0))
    return {
        name: column.model_copy(update={"set_aside": shares.get(name, 1) < least})
        for name, column in bounds.items()
    }
