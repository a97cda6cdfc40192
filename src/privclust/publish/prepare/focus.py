"""Where the values lie within loose declared bounds, so that no column is squeezed to nothing."""

from collections.abc import Mapping

import numpy as np

from privclust.curator.curator import Curator
from privclust.curator.queries.counts import Histogram
from privclust.model.space import Bounds, numeric_names
from privclust.publish.prepare.bounds import occupied_range
from privclust.publish.prepare.minorities import any_beyond
from privclust.support.arrays import Floats, Ints, Mask

_BINS = 32
_SHARES = (0.003, 0.01, 0.03)
_MOST_ZOOMS = 3
_ROOM = 0.15  # left at each end, over the filled part: tails kept, against a squeezed column
_FALSE_BIN = 1e-4  # the chance that an empty bin passes: loose ranges, against cut tails
_GOOD_THRESHOLD = 0.002  # of the units, to aim for: thin tails, against budget
_USELESS_THRESHOLD = 0.08  # with more, nothing is asked
_SHARP_ENOUGH = 0.2  # of the bins filled, to stop zooming: precision, against budget
_MANY_BEYOND, _SEEN = 0.1, 1.5  # of the units, and in deviations, for a range to be no looser
_TAIL_SHARE = 2  # in zooms, for counting the values past the filled part
_FALSE_TAIL = 0.01  # the chance for a side of a column: a squeezed column, against a cut tail
_TAIL_REACH = 10  # in filled parts, how far a tail that fades into the noise is taken to go on


def narrow_bounds(
    curator: Curator, bounds: Mapping[str, Bounds], noisy_count: float, least: float, tails: bool
) -> dict[str, Bounds]:
    """If any declared column fills under the `least` fraction of its range, narrow them all.

    With `tails`, a long tail counts as filling the range, though it is too thin to see.
    """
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
    thresholds = {
        share: curator.allowance.threshold(query.sensitivity, share, _FALSE_BIN)
        for share in _SHARES
    }
    share = next((s for s in _SHARES if thresholds[s] < _GOOD_THRESHOLD * noisy_count), _SHARES[-1])
    if thresholds[share] > _USELESS_THRESHOLD * noisy_count:
        return found
    hidden = np.zeros(len(names), bool)
    for zoom in range(_MOST_ZOOMS):
        query = query.model_copy(update={"limits": limits})
        noisy = curator.ask(query, share, f"Bounds, how loose {zoom + 1}").values
        first, last = np.array([occupied_range(row, thresholds[share]) for row in noisy]).T
        if not zoom:
            deviation = curator.allowance.deviation(query.sensitivity, share)
            is_wide = _spreads_further(noisy, first, last, deviation, noisy_count)
            first[is_wide], last[is_wide] = 0, _BINS - 1
        filled = (last + 1 - first) / _BINS
        if not zoom and not (loose := filled <= least).any():
            return found
        # A column that is mostly one value only looks loose, while its rest is too thin to see.
        spilt = (thresholds[share] < noisy[:, [0, -1]].T) & (limits != declared)
        hidden |= spilt.any(axis=0) & (noisy.max(axis=1) > noisy_count / 2)
        room = filled * (_ROOM + 4 * thresholds[share] / noisy_count)  # noise hides the tails
        ends = np.array([first / _BINS - room, (last + 1) / _BINS + room])
        limits = np.clip(limits[0] + ends * (limits[1] - limits[0]), *declared)
        if filled.min() > _SHARP_ENOUGH:
            break
    spread = ~hidden & (filled > 2 / _BINS)
    if tails and (loose & spread).any():
        past = any_beyond(
            curator, query.positions, limits, _TAIL_SHARE * share, _FALSE_TAIL, "Bounds, long tails"
        )
        reach = past * [[-_TAIL_REACH], [_TAIL_REACH]] * (limits[1] - limits[0])
        limits = np.clip(limits + reach, *declared)
        loose &= np.ptp(limits, axis=0) <= (1 + 2 * _ROOM) * least * np.ptp(declared, axis=0)
    for name, (low, high), seen in zip(names, limits.T.tolist(), spread, strict=True):
        if low < high and seen and (loose & spread).any():
            found[name] = bounds[name].model_copy(update={"focus": (low, high)})
    return found


def _spreads_further(
    noisy: Floats, first: Ints, last: Ints, deviation: float, noisy_count: float
) -> Mask:
    """The columns in which many units lie well beyond these bins, though no bin there shows it."""
    room, bins = np.ceil(_ROOM * (last + 1 - first)), np.arange(_BINS)[:, None]
    near = ((bins >= first - room) & (bins <= last + room)).T
    beyond, lacking = (noisy * ~near).sum(axis=1), noisy_count - (noisy * near).sum(axis=1)
    far_noise, near_noise = deviation * np.sqrt([(~near).sum(axis=1), near.sum(axis=1)])
    # Either count alone would pass too often by chance, and the second wherever cells are missing.
    is_seen = (beyond > _SEEN * far_noise) & (lacking > _SEEN * near_noise)
    return np.asarray(is_seen & (np.minimum(beyond, lacking) > _MANY_BEYOND * noisy_count))
