"""Private bounds for columns that declare none: the order of magnitude first, then closer."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numba import njit

from privclust.arrays import Floats, Ints
from privclust.clustering.space import numeric_names, width_of
from privclust.engines import Blocks
from privclust.errors import TooFewRowsError
from privclust.privacy.budget import COUNT_SHARE, Budget, Sensitivity
from privclust.release import Bounds
from privclust.tables.table import Table

_OCTAVES = 128
_POWERS = 2.0 ** np.arange(-_OCTAVES // 2 + 1, _OCTAVES // 2 + 1)
# Bin i spans _EDGES[i] to _EDGES[i + 1]. The middle bin holds zero and what is next to nothing.
_EDGES = np.concatenate([-_POWERS[::-1], [-_POWERS[0] / 2, _POWERS[0] / 2], _POWERS])
_BINS = len(_EDGES) - 1
_ZOOM_BINS = 8
_MOST_ZOOMS = 4
_SHARES = (0.02, 0.05, 0.1, 0.2, 0.35)
_MOST_SHARE = 0.5


def find_bounds(table: Table, budget: Budget, noisy_count: float) -> list[Bounds]:
    """Each numeric column's bounds: as declared, or else estimated at the budget's expense."""
    declared = {name: table.columns[name].bounds for name in numeric_names(table.columns)}
    found = {
        name: Bounds(lower=pair[0], upper=pair[1], source="declared")
        for name, pair in declared.items()
        if pair is not None
    }
    if undeclared := [name for name in declared if name not in found]:
        positions = [index for index, name in enumerate(table.columns) if name in undeclared]
        blocks = table.blocks.map(partial(_take, positions))
        estimates = _estimate(blocks, undeclared, budget, noisy_count)
        found |= dict(zip(undeclared, estimates, strict=True))
        unknown = sum(bounds.source == "unknown" for bounds in estimates)
        if unknown == width_of(table.columns):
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


def _estimate(
    blocks: Blocks[Floats], names: list[str], budget: Budget, noisy_count: float
) -> list[Bounds]:
    width = len(names)
    sensitivity = Sensitivity.of_counts(width)

    def level(share: float, chance: float) -> float:
        return budget.form.threshold(sensitivity, share, chance)

    def histogram(purpose: str, count: Callable[[Floats], Ints], bins: int, share: float) -> Floats:
        exact = sum(blocks.run(count, purpose), np.zeros((width, bins), np.int64))
        return budget.draw(purpose, exact, sensitivity, share)

    # One false bin would stretch a column beyond use, so allow one in a thousand runs.
    rare = 1e-3 / (width * _BINS)
    share = next((s for s in _SHARES if level(s, rare) < 0.02 * noisy_count), _SHARES[-1])
    if noisy_count < (needed := 2.5 * level(share, rare)):
        raise TooFewRowsError(
            f"The table is too small to estimate bounds privately: at this epsilon {width} "
            f"column(s) need about {needed:,.0f} records, and a noisy count, which spent "
            f"{COUNT_SHARE:.0%} of epsilon, found fewer. {_remedy(names[0])}"
        )
    noisy = histogram("Bounds, order of magnitude", _count_magnitudes, _BINS, share)
    levels = level(share, rare), level(share, 0.002), level(share, 0.07)
    ranges = np.array([_magnitude_range(counts, *levels) for counts in noisy])
    known = ~np.isnan(ranges[:, 0])
    lower, highest_lower, lowest_upper, upper = np.nan_to_num(ranges).T

    zoom_share = 0.4 * share
    # Be stricter with stray bins where that cannot trim more than a hundredth of the rows.
    floor = np.clip(0.01 * noisy_count, level(zoom_share, 0.01), level(zoom_share, 1e-4))
    for zoom in range(min(_MOST_ZOOMS, int((_MOST_SHARE - share) / zoom_share))):
        step = (upper - lower) / _ZOOM_BINS
        count = partial(_count_linear, lower, upper, 1 / np.where(step > 0, step, 1))
        noisy = histogram(f"Bounds, zoom {zoom + 1}", count, _ZOOM_BINS, zoom_share)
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
    octave = abs(np.arange(_BINS) - _OCTAVES)
    top = octave[found].max()
    found |= (noisy > likely) & (octave > top - 6) & (octave <= top + 2) & (top > 0)
    first, last = np.flatnonzero(found)[[0, -1]]
    inner = _EDGES[first + 1], _EDGES[last]
    while first not in (0, _OCTAVES) and noisy[first - 1] > possible:
        first -= 1
    while last not in (_BINS - 1, _OCTAVES) and noisy[last + 1] > possible:
        last += 1
    lower = 0.0 if first == _OCTAVES else _EDGES[first]
    return [lower, *inner, 0.0 if last == _OCTAVES else _EDGES[last + 1]]


def _occupied(noisy: Floats, level: float) -> tuple[int, int]:
    """The first and last bin left when the ends that hold only noise are trimmed."""

    def trimmed(counts: Floats) -> int:
        running = counts.cumsum() / np.sqrt(np.arange(1, len(counts) + 1))
        return int(np.argmax((counts > level) | (running > level)))

    first, last = trimmed(noisy), len(noisy) - 1 - trimmed(noisy[::-1])
    return min(first, last), max(first, last)


def _take(positions: list[int], block: Floats) -> Floats:
    return block if len(positions) == block.shape[1] else block[:, positions]


@njit(nogil=True, cache=True)
def _count_magnitudes(block: Floats) -> Ints:
    """A histogram for each column. A unit adds one to at most one bin of each."""
    counts = np.zeros((block.shape[1], _BINS), np.int64)
    for i in range(len(block)):
        for j in range(block.shape[1]):
            value = block[i, j]
            if np.isfinite(value):
                exponent = (int(np.float64(value).view(np.int64)) >> 52 & 0x7FF) - 1022
                octave = min(max(exponent + _OCTAVES // 2, 0), _OCTAVES)
                counts[j, _OCTAVES + (-octave if value < 0 else octave)] += 1
    return counts


@njit(nogil=True, cache=True)
def _count_linear(lower: Floats, upper: Floats, stretch: Floats, block: Floats) -> Ints:
    """Values outside the range count in the end bins, so that no zoom trims a heavy tail away."""
    counts = np.zeros((len(lower), _ZOOM_BINS), np.int64)
    for i in range(len(block)):
        for j in range(len(lower)):
            if np.isfinite(block[i, j]):
                place = int((min(max(block[i, j], lower[j]), upper[j]) - lower[j]) * stretch[j])
                counts[j, min(place, _ZOOM_BINS - 1)] += 1
    return counts


def _remedy(name: str) -> str:
    return (
        "Declare bounds from what is publicly known, not from the data: "
        f'--bounds "{name}=LOW:HIGH" for each column, `bounds = [LOW, HIGH]` in a schema, '
        "or bounds=(lower, upper) in Python."
    )
