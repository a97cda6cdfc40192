"""Private bounds for columns that declare none: the order of magnitude first, then closer."""

import math

import numpy as np

from privclust.arrays import Floats
from privclust.clustering.space import Bounds, numeric_names, width_of
from privclust.curator.curator import Curator
from privclust.curator.histograms import OCTAVES
from privclust.curator.queries import Histogram, Magnitudes
from privclust.errors import TooFewRowsError
from privclust.privacy.allowance import COUNT_SHARE

_POWERS = 2.0 ** np.arange(-OCTAVES // 2 + 1, OCTAVES // 2 + 1)
# Bin i spans _EDGES[i] to _EDGES[i + 1]. The middle bin holds zero and what is next to nothing.
_EDGES = np.concatenate([-_POWERS[::-1], [-_POWERS[0] / 2, _POWERS[0] / 2], _POWERS])
_BINS = len(_EDGES) - 1
_ZOOM_BINS = 8
_MOST_ZOOMS = 4
_SHARES = (0.02, 0.05, 0.1, 0.2, 0.35)
_MOST_SHARE = 0.5


def find_bounds(curator: Curator, noisy_count: float) -> list[Bounds]:
    """Each numeric column's bounds: as declared, or else estimated at the budget's expense."""
    columns = curator.schema.columns
    declared = {name: columns[name].bounds for name in numeric_names(columns)}
    found = {
        name: Bounds(lower=pair[0], upper=pair[1], source="declared")
        for name, pair in declared.items()
        if pair is not None
    }
    if undeclared := [name for name in declared if name not in found]:
        estimates = _estimate(curator, undeclared, noisy_count)
        found |= dict(zip(undeclared, estimates, strict=True))
        unknown = sum(bounds.source == "unknown" for bounds in estimates)
        if unknown == width_of(columns):
            raise TooFewRowsError(
                "No column has enough values to estimate its bounds, and finding that out spent "
                f"up to half of the budget. {_remedy(undeclared[0])}"
            )
    return [found[name] for name in declared]


def caveats(names: list[str], bounds: list[Bounds], spent: float) -> list[str]:
    """What a reader should know about the estimated bounds, which took `spent` of the budget."""
    notes = [
        f"Too few values of {name!r} stood out from the noise to estimate its bounds. It took "
        "no part, and its centre values mean nothing. Declare its bounds to include it."
        for name, column in zip(names, bounds, strict=True)
        if column.source == "unknown"
    ]
    if spent > 0.45:
        notes.append(
            "Bounds estimated from so few rows are rough and may cut off a column's tail, which "
            "pulls centres inward. Declaring them would give better centres."
        )
    return notes


def _estimate(curator: Curator, names: list[str], noisy_count: float) -> list[Bounds]:
    width = len(names)
    positions = tuple(at for at, name in enumerate(curator.schema.columns) if name in names)
    magnitudes = Magnitudes(positions=positions)

    def level(share: float, chance: float) -> float:
        return curator.allowance.threshold(magnitudes.sensitivity, share, chance)

    # One false bin would stretch a column beyond use, so allow one in a thousand runs.
    rare = 1e-3 / (width * _BINS)
    share = next((s for s in _SHARES if level(s, rare) < 0.02 * noisy_count), _SHARES[-1])
    if noisy_count < (needed := 2.5 * level(share, rare)):
        raise TooFewRowsError(
            f"The table is too small to estimate bounds privately: at this epsilon {width} "
            f"column(s) need about {needed:,.0f} records, and a noisy count, which spent "
            f"{COUNT_SHARE:.0%} of epsilon, found fewer. {_remedy(names[0])}"
        )
    noisy = curator.ask(magnitudes, share, "Bounds, order of magnitude").values
    levels = level(share, rare), level(share, 0.002), level(share, 0.07)
    ranges = np.array([_magnitude_range(counts, *levels) for counts in noisy])
    known = ~np.isnan(ranges[:, 0])
    lower, highest_lower, lowest_upper, upper = np.nan_to_num(ranges).T

    zoom_share = 0.4 * share
    # Be stricter with stray bins where that cannot trim more than a hundredth of the rows.
    floor = np.clip(0.01 * noisy_count, level(zoom_share, 0.01), level(zoom_share, 1e-4))
    for zoom in range(min(_MOST_ZOOMS, int((_MOST_SHARE - share) / zoom_share))):
        step = (upper - lower) / _ZOOM_BINS
        query = Histogram(positions=positions, lower=lower, upper=upper, bins=_ZOOM_BINS)
        noisy = curator.ask(query, zoom_share, f"Bounds, zoom {zoom + 1}").values
        first, last = np.array([_occupied(row, floor) for row in noisy]).T
        start, end = lower + first * step, lower + (last + 1) * step
        if floor > 0.02 * noisy_count:  # a trimmed bin may hide many rows, so trim warily
            start = np.maximum(np.minimum(start, highest_lower) - step, lower)
            end = np.minimum(np.maximum(end, lowest_upper) + step, upper)
        lower, upper = start, end
        crowded = np.sort(noisy)[:, -2:].sum(axis=1) > 0.9 * noisy.sum(axis=1)
        if not np.any(crowded & (step > 0)):
            break
    return [
        Bounds(lower=low, upper=high, source="estimated" if is_known else "unknown")
        for low, high, is_known in zip(lower, upper, known, strict=True)
    ]


def _magnitude_range(noisy: Floats, sure: float, likely: float, possible: float) -> list[float]:
    """The least and greatest lower bound, then upper bound, that fit the bins that stand out."""
    found = noisy > sure
    if not found.any():  # thinly spread values may still stand out over three bins together
        windows = np.convolve(noisy, np.ones(3), "same")
        found[windows.argmax()] = windows.max() > math.sqrt(3) * sure
    if not found.any():
        return [math.nan] * 4
    # Near a magnitude already found, on either side of zero, a false bin does little harm.
    octave = abs(np.arange(_BINS) - OCTAVES)
    top = octave[found].max()
    found |= (noisy > likely) & (octave > top - 6) & (octave <= top + 2) & (top > 0)
    first, last = np.flatnonzero(found)[[0, -1]]
    inner = _EDGES[first + 1], _EDGES[last]
    while first not in (0, OCTAVES) and noisy[first - 1] > possible:
        first -= 1
    while last not in (_BINS - 1, OCTAVES) and noisy[last + 1] > possible:
        last += 1
    lower = 0.0 if first == OCTAVES else _EDGES[first]
    return [lower, *inner, 0.0 if last == OCTAVES else _EDGES[last + 1]]


def _occupied(noisy: Floats, level: float) -> tuple[int, int]:
    """The first and last bin left when the ends that hold only noise are trimmed."""

    def trimmed(counts: Floats) -> int:
        running = counts.cumsum() / np.sqrt(np.arange(1, len(counts) + 1))
        return int(np.argmax((counts > level) | (running > level)))

    first, last = trimmed(noisy), len(noisy) - 1 - trimmed(noisy[::-1])
    return min(first, last), max(first, last)


def _remedy(name: str) -> str:
    return (
        "Declare bounds from what is publicly known, not from the data: "
        f'--bounds "{name}=LOW:HIGH" for each column, `bounds = [LOW, HIGH]` in a schema, '
        "or bounds=(lower, upper) in Python."
    )
