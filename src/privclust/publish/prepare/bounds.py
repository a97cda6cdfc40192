"""Private bounds for columns that declare none: the order of magnitude first, then closer."""

import math
from collections.abc import Mapping
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from privclust.curator.curator import Curator
from privclust.curator.kernels.histograms import OCTAVES
from privclust.curator.queries.counts import Histogram, Magnitudes
from privclust.errors import TooFewRowsError
from privclust.model.directions import awaiting_themes
from privclust.model.space import Bounds, numeric_names, width_of
from privclust.privacy.allowance import COUNT_SHARE
from privclust.publish.prepare.minorities import POWERS, widen_limits
from privclust.publish.statement import cost_of_refusing
from privclust.schema.columns import Columns, NumberColumn, by_kind
from privclust.support.arrays import Floats, Mask
from privclust.support.names import listed

# Bin i spans _EDGES[i] to _EDGES[i + 1]. The middle bin holds zero and what is next to nothing.
_EDGES = np.concatenate([-POWERS[::-1], [-POWERS[0] / 2, POWERS[0] / 2], POWERS])
_BINS = len(_EDGES) - 1
_ZOOM_BINS = 8
_MOST_ZOOMS = 4
_SHARES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.35)
_MOST_SHARE = 0.5
_FALSE_BIN = 1e-3  # the chance in a run that a column with no values gets bounds
_SECOND_BIN = 0.05  # of that, for a bin beside the fullest; one would stretch a column beyond use
_GOOD_THRESHOLD = 0.05  # of the units, to aim for: thin tails, against budget
_LEAST_UNITS = 2.5  # in thresholds: tables refused, against budget spent in vain
_PROBABLE = 3e-5  # the chance of a false bin of the other sign, or two magnitudes up
_LIKELY = 0.002  # the same, near a true one: wide bounds, against cut tails
_POSSIBLE = 0.07  # the same, right beside one
_LATER_SHARE = 0.4  # of the first histogram's, for each later query
_MOST_BEYOND_SHARE = 0.06  # of the budget, for counting the values beyond
_TRIMMABLE = 0.01  # of the units, that a zoom may trim to be rid of stray bins
_WARY_TRIM = 0.02  # of the units; if a trimmed bin may hide more, a bin is left spare
_ROUGH_ZOOM = 0.1  # of the units; if a sure bin needs more, a zoom trims only what is plainly empty
_CROWDED = 0.9  # of the units in two bins, to zoom again: tight bounds, against budget
_ROUGH_SHARE = 0.45  # of the budget; bounds that took more get a note
_ALONE = 2.3  # deviations, for a bin beside a flag's: flags missed, against small counts cut to 1
_YEARS = [[1872.0], [2064.0]]  # where to zoom first on values from 1,024 to 2,048
_FAR_FALSE_BIN = 3e-4  # the chance in a zoom of a false bin far from the others


class Found(NamedTuple):
    bounds: dict[str, Bounds]
    flags: set[str]
    """The columns whose noisy magnitudes showed only 0 and 1."""


def declared_bounds(columns: Columns) -> dict[str, Bounds]:
    """Those that the schema states, or that follow from a column's definition."""
    return {
        name: _on_its_scale(column, *ends, "declared")
        for name, column in by_kind(columns).numbers.items()
        if (ends := column.bounds or ((0.0, 1.0) if column.aggregate == "any" else None))
    }


def find_bounds(
    curator: Curator,
    noisy_count: float,
    known: Mapping[str, Bounds] | None = None,
    *,
    levels_suffice: bool = False,
) -> Found:
    """Each numeric column's bounds: as declared, or else estimated at the budget's expense."""
    columns = curator.schema.columns
    numbers = by_kind(columns).numbers
    found, flags = declared_bounds(columns) | dict(known or {}), set[str]()
    if undeclared := [name for name in numbers if name not in found]:
        remedy = _remedy(undeclared[0], known is not None or bool(curator.terms.parties))
        estimates, flags = _estimate_bounds(curator, undeclared, noisy_count, remedy)
        found |= estimates
        unknown = sum(found[name].source == "unknown" for name in numeric_names(columns))
        categories = levels_suffice and bool(by_kind(columns).categories)
        if unknown == width_of(columns) and not (categories or awaiting_themes(columns)):
            spent = "spent a part of the budget, which is all that a ledger keeps"
            raise TooFewRowsError(
                "No column has enough values to estimate its bounds, and finding that out "
                f"{cost_of_refusing(curator, spent)}. {remedy}"
            )
    return Found({name: found[name] for name in numbers}, flags)


def bounds_notes(names: list[str], bounds: list[Bounds], spent: float) -> list[str]:
    """What a reader should know about the estimated bounds, which took `spent` of the budget."""
    notes = [
        f"Too few values of {name!r} stood out from the noise to estimate its bounds. It took "
        "no part, and its centre values mean nothing. Declare its bounds to include it."
        for name, column in zip(names, bounds, strict=True)
        if column.source == "unknown"
    ]
    if aside := [name for name, column in zip(names, bounds, strict=True) if column.set_aside]:
        notes.append(
            f"Mostly missing or unread, and so only described: {listed(aside)}. Clustering on "
            "such a column would divide people by whether they have a value."
        )
    if logged := [name for name, column in zip(names, bounds, strict=True) if column.knee]:
        notes.append(
            f"Clustered on a log scale, where a doubling is the same step everywhere: "
            f"{listed(logged)}. Figures are in the columns' own units. A schema's `scale` sets it."
        )
    if any(column.focus for column in bounds):
        notes.append(
            "Some declared bounds are far wider than the values. To find the segments, columns "
            "were scaled by the ranges that a noisy histogram showed them to fill."
        )
    return notes + rough_notes(spent)


def rough_notes(spent: float) -> list[str]:
    note = (
        "Bounds estimated from so few rows are rough: they may cut off a column's tail, or reach "
        "far past its values. Declaring them would give a better result."
    )
    return [note] if spent > _ROUGH_SHARE else []


def _estimate_bounds(curator: Curator, names: list[str], noisy_count: float, remedy: str) -> Found:
    width = len(names)
    positions = tuple(at for at, name in enumerate(curator.schema.columns) if name in names)
    magnitudes = Magnitudes(positions=positions)

    def threshold(share: float, chance: float) -> float:
        return curator.allowance.threshold(magnitudes.sensitivity, share, chance)

    rare = _FALSE_BIN / (width * _BINS)
    share = next(
        (s for s in _SHARES if threshold(s, rare) < _GOOD_THRESHOLD * noisy_count), _SHARES[-1]
    )
    if noisy_count < (needed := _LEAST_UNITS * threshold(share, rare)):
        cost = cost_of_refusing(curator, f"spent {COUNT_SHARE:.0%} of the budget")
        raise TooFewRowsError(
            f"The table is too small to estimate bounds privately: at this epsilon {width} "
            f"column(s) need about {needed:,.0f} records, and a noisy count, which {cost}, "
            f"found fewer. {remedy}"
        )
    noisy = curator.ask(magnitudes, share, "Bounds, order of magnitude").values
    chances = _SECOND_BIN * rare, rare, _PROBABLE / width, _LIKELY, _POSSIBLE
    thresholds = [threshold(share, chance) for chance in chances]
    columns = [c for name, c in by_kind(curator.schema.columns).numbers.items() if name in names]
    counted = np.array([column.aggregate in ("count", "distinct") for column in columns])
    noisy[counted, :OCTAVES] = 0
    ranges = np.array([_magnitude_range(counts, *thresholds) for counts in noisy])
    known = ~np.isnan(ranges[:, 0])
    lower, highest_lower, lowest_upper, upper = np.nan_to_num(ranges).T

    deviation = curator.allowance.deviation(magnitudes.sensitivity, share)
    knees = np.array(
        [
            _choose_log_threshold(column, counts, low, high, deviation)
            for column, counts, low, high in zip(columns, noisy, lower, upper, strict=True)
        ]
    )
    # On a log scale, the magnitudes are fine enough. So they are where a few values are scattered
    # beside many zeros, as a zoom would take most of those for noise.
    filled = (noisy > threshold(share, _LIKELY)) & (_EDGES[1:] > lower[:, None])
    filled &= _EDGES[:-1] < upper[:, None]
    done = (knees > 0) | ((noisy[:, OCTAVES] > noisy_count / 2) & (filled.sum(axis=1) > 2))
    flags = known & _are_flags(noisy, deviation, lower, upper)
    upper[flags] = 1  # any that lie further are sought below
    done |= ~known | flags
    years = (highest_lower == 2048) & (lowest_upper == 2048 / 2)
    zoom_share = _LATER_SHARE * share
    floor = np.clip(
        _TRIMMABLE * noisy_count, threshold(zoom_share, 0.01), threshold(zoom_share, 1e-4)
    )
    sure = threshold(zoom_share, _FAR_FALSE_BIN / (width * _ZOOM_BINS))
    units = noisy_count - noisy[:, OCTAVES]  # a mostly zero column has few to be measured by
    rough, wary = sure > _ROUGH_ZOOM * units, floor > _WARY_TRIM * units
    sures = np.where(rough, floor, sure)
    afforded = int((_MOST_SHARE - share - _MOST_BEYOND_SHARE) / zoom_share)
    for zoom in range(0 if done.all() else min(_MOST_ZOOMS, max(1, afforded))):
        window = np.where(years & (zoom == 0), _YEARS, [lower, upper])
        step = (window[1] - window[0]) / _ZOOM_BINS
        query = Histogram(positions=positions, limits=window, bins=_ZOOM_BINS)
        noisy = curator.ask(query, zoom_share, f"Bounds, zoom {zoom + 1}").values
        first, last = np.array(list(map(_range_without_strays, noisy, repeat(floor), sures))).T
        # The end bins also hold what lies beyond the window.
        start = np.where(first > 0, window[0] + first * step, lower)
        end = np.where(last < _ZOOM_BINS - 1, window[0] + (last + 1) * step, upper)
        start = np.where(rough, np.minimum(start, highest_lower), start)
        end = np.where(rough, np.maximum(end, lowest_upper), end)
        start, end = np.maximum(start - wary * step, lower), np.minimum(end + wary * step, upper)
        lower, upper = np.where(done, [lower, upper], [start, end])
        crowded = np.sort(noisy)[:, -2:].sum(axis=1) > _CROWDED * noisy.sum(axis=1)
        if not np.any(crowded & (step > 0) & ~done):
            break
    lower, upper = widen_limits(
        curator,
        positions,
        np.array([lower, upper]),
        known,
        min(_LATER_SHARE * share, _MOST_BEYOND_SHARE),
    )
    lower[counted] = 0
    bounds = {
        name: _on_its_scale(column, low, high, "estimated" if is_known else "unknown", knee)
        for name, column, low, high, is_known, knee in zip(
            names, columns, lower, upper, known, knees, strict=True
        )
    }
    return Found(bounds, set(compress(names, flags & (lower == 0) & (upper == 1))))


def _are_flags(noisy: Floats, deviation: float, lower: Floats, upper: Floats) -> Mask:
    """Whether each has zeros, values from 1 to 2, and none that show beside those."""
    ones = int(np.searchsorted(_EDGES, 1))
    sides = noisy[:, ones - 3 : ones].sum(axis=1) / math.sqrt(3), noisy[:, ones + 1]
    is_alone = (np.max(sides, axis=0) < _ALONE * deviation) & (noisy[:, ones] > 2 * deviation)
    return np.asarray(
        is_alone
        & (lower == 0)
        & (upper > 1)
        & (upper <= 4)
        & (noisy[:, OCTAVES] > _ALONE * deviation)
    )


def _on_its_scale(
    column: NumberColumn, lower: float, upper: float, source: Any, knee: float = 0
) -> Bounds:
    size = max(-lower, upper)
    if column.scale == "log" and not knee:
        knee = max(lower, -upper, 0) or min(size / 1000, 1)
    return Bounds(
        lower=lower,
        upper=upper,
        source=source,
        knee=max(knee, 1e-12 * size) if knee else None,
        weight=column.weight or 1,
    )


# What puts a column on a log scale: extremes that rule the distance, against a distorted shape.
_LONG_TAIL = 2.3  # doublings from the median to the 95th percentile
_FAIR_TAIL, _WIDE_SPREAD, _FEW_ZEROS = 0.8 * _LONG_TAIL, 5.5, 0.03  # which together will also do
_LEAST_SPREAD = 4  # doublings from the 5th to the 95th: a few small whole numbers are no scale
_MOST_NOT_POSITIVE = 0.3  # more would make a group of their own
_MOST_NEGATIVE = 0.12  # more than refunds: small sizes then come from crossing zero
_LEAST_FOR_TAIL = 60  # units, in noise deviations; with fewer, noise could have made the tail


def _choose_log_threshold(
    column: NumberColumn, noisy: Floats, lower: float, upper: float, deviation: float
) -> float:
    """The size below which a column's log scale turns linear; or 0, for a linear scale."""
    inside = (_EDGES[1:] > lower) & (_EDGES[:-1] < upper) & (noisy > deviation)
    counts = np.where(inside, noisy, 0)
    sizes = counts[OCTAVES + 1 :] + counts[OCTAVES - 1 :: -1]
    if column.scale == "linear" or not sizes.any():
        return 0
    octaves = np.log2(POWERS)
    least, small, middle, large = np.interp(
        [0.05, 0.25, 0.5, 0.95], (sizes.cumsum() + 1e-9 * octaves) / sizes.sum(), octaves
    )
    negative, zero = counts[:OCTAVES].sum() / counts.sum(), counts[OCTAVES] / counts.sum()
    tail, spread = large - middle, large - least
    skewed = (
        (tail > _LONG_TAIL or (tail > _FAIR_TAIL and spread > _WIDE_SPREAD and zero < _FEW_ZEROS))
        and spread > _LEAST_SPREAD
        and zero + negative < _MOST_NOT_POSITIVE
        and negative < _MOST_NEGATIVE
        and sizes.sum() > _LEAST_FOR_TAIL * deviation
    )
    if not (skewed or column.scale == "log"):
        return 0
    return float(2 ** (small if zero + negative > 0.05 else least))


def _magnitude_range(
    noisy: Floats, sure: float, enough: float, probable: float, likely: float, possible: float
) -> list[float]:
    """The least and greatest lower bound, then upper bound, that fit the bins that stand out."""
    found = noisy > sure
    found[noisy.argmax()] = noisy.max() > enough
    for width in (3, 7):  # thinly spread values may still stand out over several bins together
        windows = _pooled(np.where(found, 0, noisy), width)
        if windows.max() > (sure if found.any() else enough):
            found |= (abs(np.arange(_BINS) - windows.argmax()) <= width // 2) & (noisy > possible)
    if not found.any():
        return [math.nan] * 4
    # Near a magnitude already found, a false bin does little harm, unless its sign is new.
    octave, signs = abs(np.arange(_BINS) - OCTAVES), np.sign(np.arange(_BINS) - OCTAVES)
    top = octave[found].max()
    near = (octave > top - 6) & (octave <= top + 2) & (top > 0)
    harmless = np.isin(signs, signs[found]) & (octave <= top + 1)
    pooled = np.maximum(noisy, _pooled(np.where(found, 0, noisy), 3))
    found |= near & (noisy > likely) & (harmless | (pooled > probable))
    first, last = np.flatnonzero(found)[[0, -1]]
    firm = np.flatnonzero(found & (noisy >= min(likely, noisy[found].max())))
    inner = _EDGES[firm[0] + 1], _EDGES[firm[-1]]
    while first not in (0, OCTAVES) and noisy[first - 1] > possible:
        first -= 1
    while last not in (_BINS - 1, OCTAVES) and noisy[last + 1] > possible:
        last += 1
    lower = 0.0 if first == OCTAVES else _EDGES[first]
    return [lower, *inner, 0.0 if last == OCTAVES else _EDGES[last + 1]]


def _pooled(noisy: Floats, width: int) -> Floats:
    """Sums of neighbouring bins, scaled to have the noise of one."""
    return np.convolve(noisy, np.ones(width) / math.sqrt(width), "same")


def _range_without_strays(noisy: Floats, likely: float, sure: float) -> tuple[int, int]:
    """A bin that is only likely counts if it is near the sure ones, where it can do little harm."""
    if noisy.max() <= sure:
        return occupied_range(noisy, likely)
    first, last = occupied_range(noisy, sure)
    near = max(1, (last + 1 - first) // 2)
    start = max(first - near, 0)
    low, high = occupied_range(noisy[start : last + near + 1], likely)
    return min(first, start + low), max(last, start + high)


def occupied_range(noisy: Floats, threshold: float) -> tuple[int, int]:
    """The first and last bin left when the ends that hold only noise are trimmed."""

    def trimmed(counts: Floats) -> int:
        running = counts.cumsum() / np.sqrt(np.arange(1, len(counts) + 1))
        return int(np.argmax((counts > threshold) | (running > threshold)))

    first, last = trimmed(noisy), len(noisy) - 1 - trimmed(noisy[::-1])
    return min(first, last), max(first, last)


def _remedy(name: str, schema_only: bool) -> str:
    ways = "`bounds = [LOW, HIGH]` in a schema"
    if not schema_only:
        flag = f'--bounds "{name}=LOW:HIGH" for each column'
        ways = f"{flag}, {ways}, or bounds=(lower, upper) in Python"
    return f"Declare bounds from what is publicly known, not from the data: {ways}."
