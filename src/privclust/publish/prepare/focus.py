"""Where the values lie within loose declared bounds, so that no column is squeezed to nothing."""

from collections.abc import Mapping

import numpy as np

from privclust.curator.curator import Curator
from privclust.curator.queries.counts import Histogram
from privclust.model.space import Bounds, numeric_names
from privclust.publish.prepare.bounds import occupied

_BINS = 32
_SHARES = (0.003, 0.01, 0.03)
_MOST_ZOOMS = 3
_ROOM = 0.15


def focused(
    curator: Curator, bounds: Mapping[str, Bounds], noisy_count: float, least: float
) -> dict[str, Bounds]:
    """If any declared column fills under the `least` share of its range, narrow them all."""
    columns, found = list(curator.schema.columns), dict(bounds)
    names = [
        name
        for name in numeric_names(curator.schema.columns)
        if (b := bounds[name]).source == "declared"
        and not (b.knee or b.set_aside)
        and b.upper > b.lower
    ]
    if not names:
        return found
    declared = limits = np.array([[bounds[n].lower, bounds[n].upper] for n in names]).T
    query = Histogram(positions=tuple(map(columns.index, names)), limits=limits, bins=_BINS)
    levels = {
        share: curator.allowance.threshold(query.sensitivity, share, 1e-4) for share in _SHARES
    }
    share = next((s for s in _SHARES if levels[s] < 0.002 * noisy_count), _SHARES[-1])
    if levels[share] > 0.08 * noisy_count:
        return found
    hidden = np.zeros(len(names), bool)
    for zoom in range(_MOST_ZOOMS):
        query = query.model_copy(update={"limits": limits})
        noisy = curator.ask(query, share, f"Bounds, how loose {zoom + 1}").values
        first, last = np.array([occupied(row, levels[share]) for row in noisy]).T
        filled = (last + 1 - first) / _BINS
        if not zoom and not (loose := filled <= least).any():
            return found
        # A column that is mostly one value only looks loose, while its rest is too thin to see.
        spilt = (levels[share] < noisy[:, [0, -1]].T) & (limits != declared)
        hidden |= spilt.any(axis=0) & (noisy.max(axis=1) > noisy_count / 2)
        room = filled * (_ROOM + 4 * levels[share] / noisy_count)  # noise hides the tails
        ends = np.array([first / _BINS - room, (last + 1) / _BINS + room])
        limits = np.clip(limits[0] + ends * (limits[1] - limits[0]), *declared)
        if filled.min() > 0.2:
            break
    spread = ~hidden & (filled > 2 / _BINS)
    for name, (low, high), seen in zip(names, limits.T.tolist(), spread, strict=True):
        if low < high and seen and (loose & spread).any():
            found[name] = bounds[name].model_copy(update={"focus": (low, high)})
    return found
