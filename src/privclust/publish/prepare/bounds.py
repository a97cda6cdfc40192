"""Private bounds for columns that declare none: the order of magnitude first, then closer."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from privclust.curator.curator import Curator
from privclust.curator.kernels.histograms import OCTAVES
from privclust.curator.queries.counts import Beyond, Histogram, Magnitudes
from privclust.errors import TooFewRowsError
from privclust.model.space import Bounds, numeric_names, width_of
from privclust.privacy.allowance import COUNT_SHARE
from privclust.publish import tuning
from privclust.publish.statement import cost_of_refusing
from privclust.schema.columns import Column, Columns
from privclust.support.arrays import Floats, Mask
from privclust.support.names import listed

_POWERS = 2.0 ** np.arange(-OCTAVES // 2 + 1, OCTAVES // 2 + 1)
# Bin i spans _EDGES[i] to _EDGES[i + 1]. The middle bin holds zero and what is next to nothing.
_EDGES = np.concatenate([-_POWERS[::-1], [-_POWERS[0] / 2, _POWERS[0] / 2], _POWERS])
_BINS = len(_EDGES) - 1
_ZOOM_BINS = 8
_MOST_ZOOMS = 4
_SHARES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.35)
_MOST_SHARE = 0.5


def declared_bounds(columns: Columns) -> dict[str, Bounds]:
    return {
        name: _on_its_scale(column, *column.bounds, "declared")
        for name, column in columns.items()
        if column.bounds
    }


def find_bounds(
    curator: Curator,
    noisy_count: float,
    known: Mapping[str, Bounds] | None = None,
    *,
    levels_suffice: bool = False,
) -> dict[str, Bounds]:
    """Each numeric column's bounds: as declared, or else estimated at the budget's expense."""
    columns = curator.schema.columns
    declared = {name: column.bounds for name, column in columns.items() if not column.categories}
    found = declared_bounds(columns) | dict(known or {})
    if undeclared := [name for name in declared if name not in found]:
        remedy = _remedy(undeclared[0], known is not None or bool(curator.terms.parties))
        estimates = _estimate(curator, undeclared, noisy_count, remedy)
        found |= dict(zip(undeclared, estimates, strict=True))
        unknown = sum(found[name].source == "unknown" for name in numeric_names(columns))
        categories = levels_suffice and len(declared) < len(columns)
        if unknown == width_of(columns) and not categories:
            spent = "spent up to two thirds of the budget; a ledger keeps the whole charge"
            raise TooFewRowsError(
                "No column has enough values to estimate its bounds, and finding that out "
                f"{cost_of_refusing(curator, spent)}. {remedy}"
            )
    return {name: found[name] for name in declared}


def caveats(names: list[str], bounds: list[Bounds], spent: float) -> list[str]:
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
    if spent > 0.45:
        notes.append(
            "Bounds estimated from so few rows are rough and may cut off a column's tail, which "
            "pulls centres inward. Declaring them would give better centres."
        )
    return notes


def _estimate(curator: Curator, names: list[str], noisy_count: float, remedy: str) -> list[Bounds]:
    width = len(names)
    positions = tuple(at for at, name in enumerate(curator.schema.columns) if name in names)
    magnitudes = Magnitudes(positions=positions)

    def level(share: float, chance: float) -> float:
        return curator.allowance.threshold(magnitudes.sensitivity, share, chance)

    # One false bin would stretch a column beyond use, so allow one in a thousand runs.
    rare = 1e-3 / (width * _BINS)
    share = next((s for s in _SHARES if level(s, rare) < 0.05 * noisy_count), _SHARES[-1])
    if noisy_count < (needed := 2.5 * level(share, rare)):
        cost = cost_of_refusing(curator, f"spent {COUNT_SHARE:.0%} of the budget")
        raise TooFewRowsError(
            f"The table is too small to estimate bounds privately: at this epsilon {width} "
            f"column(s) need about {needed:,.0f} records, and a noisy count, which {cost}, "
            f"found fewer. {remedy}"
        )
    noisy = curator.ask(magnitudes, share, "Bounds, order of magnitude").values
    levels = level(share, rare), level(share, 0.002), level(share, 0.07)
    ranges = np.array([_magnitude_range(counts, *levels) for counts in noisy])
    known = ~np.isnan(ranges[:, 0])
    lower, highest_lower, lowest_upper, upper = np.nan_to_num(ranges).T

    columns = [curator.schema.columns[name] for name in names]
    deviation = curator.allowance.deviation(magnitudes.sensitivity, share)
    knees = np.array(
        [
            _knee(column, counts, low, high, deviation)
            for column, counts, low, high in zip(columns, noisy, lower, upper, strict=True)
        ]
    )
    # On a log scale, the magnitudes are fine enough.
    lower, highest_lower, lowest_upper, upper = np.where(
        knees, [lower, lower, upper, upper], [lower, highest_lower, lowest_upper, upper]
    )
    zoom_share = 0.4 * share
    # Be stricter with stray bins where that cannot trim more than a hundredth of the rows.
    floor = np.clip(0.01 * noisy_count, level(zoom_share, 0.01), level(zoom_share, 1e-4))
    for zoom in range(min(_MOST_ZOOMS, max(1, int((_MOST_SHARE - share - 0.06) / zoom_share)))):
        step = (upper - lower) / _ZOOM_BINS
        query = Histogram(positions=positions, limits=np.array([lower, upper]), bins=_ZOOM_BINS)
        noisy = curator.ask(query, zoom_share, f"Bounds, zoom {zoom + 1}").values
        first, last = np.array([occupied(row, floor) for row in noisy]).T
        start, end = lower + first * step, lower + (last + 1) * step
        if floor > 0.02 * noisy_count:  # a trimmed bin may hide many rows, so trim warily
            start = np.maximum(np.minimum(start, highest_lower) - step, lower)
            end = np.minimum(np.maximum(end, lowest_upper) + step, upper)
        lower, upper = np.where(knees, [lower, upper], [start, end])
        crowded = np.sort(noisy)[:, -2:].sum(axis=1) > 0.9 * noisy.sum(axis=1)
        if not np.any(crowded & (step > 0) & (knees == 0)):
            break
    lower, upper = _widened(
        curator, positions, np.array([lower, upper]), known, min(0.4 * share, 0.06)
    )
    return [
        _on_its_scale(column, low, high, "estimated" if is_known else "unknown", knee)
        for column, low, high, is_known, knee in zip(
            columns, lower, upper, known, knees, strict=True
        )
    ]


def _on_its_scale(
    column: Column, lower: float, upper: float, source: Any, knee: float = 0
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


def _knee(column: Column, noisy: Floats, lower: float, upper: float, deviation: float) -> float:
    """The size of a column's small values, if it is to be on a log scale; or else 0."""
    inside = (_EDGES[1:] > lower) & (_EDGES[:-1] < upper) & (noisy > deviation)
    counts = np.where(inside, noisy, 0)
    sizes = counts[OCTAVES + 1 :] + counts[OCTAVES - 1 :: -1]
    if column.scale == "linear" or not sizes.any():
        return 0
    octaves = np.log2(_POWERS)
    least, small, middle, large = np.interp(
        [0.05, 0.25, 0.5, 0.95], (sizes.cumsum() + 1e-9 * octaves) / sizes.sum(), octaves
    )
    negative, zero = counts[:OCTAVES].sum() / counts.sum(), counts[OCTAVES] / counts.sum()
    tail, spread = large - middle, large - least
    skewed = (
        (tail > tuning.LOG_SKEW or (tail > 0.8 * tuning.LOG_SKEW and spread > 5.5 and zero < 0.03))
        and spread > 4  # a few small whole numbers are no scale
        and zero + negative < 0.3  # they would make a group of their own
        and negative < 0.12  # more than refunds: small sizes then come from crossing zero
        and sizes.sum() > 60 * deviation  # or the noise could have made the tail
    )
    if not (skewed or column.scale == "log"):
        return 0
    return float(2 ** (small if zero + negative > 0.05 else least))


def _widened(
    curator: Curator, positions: tuple[int, ...], limits: Floats, known: Mask, share: float
) -> Floats:
    """The limits, moved out to take in any minority beyond them.

    Two counts a column show a minority that is lost among hundreds of magnitudes.
    """
    query = Beyond(positions=positions, limits=limits, pure=curator.allowance.pure)
    counts = curator.ask(query, share, "Bounds, values beyond").values
    level = curator.allowance.threshold(query.sensitivity, share, min(2e-3, 0.01 / len(positions)))
    passed = (counts > level) & known
    if not (which := np.flatnonzero(passed.any(axis=0))).size:
        return limits
    excess = Magnitudes(positions=tuple(positions[at] for at in which), limits=limits[:, which])
    # Where all that was seen is one value, nothing hints at how far the others lie.
    share *= 2 if np.any(np.ptp(limits[:, which], axis=0) == 0) else 1
    histograms, deviation = curator.ask(excess, share, "Bounds, how far beyond")
    limits = limits.copy()
    for at, noisy in zip(which, histograms / deviation, strict=True):
        lower, upper = limits[:, at]
        if passed[0, at]:
            near, far = _distances(noisy[OCTAVES - 1 :: -1], upper - lower)
            limits[0, at] = max(lower - far, 0) if lower >= near else lower - far
        if passed[1, at]:
            limits[1, at] = upper + _distances(noisy[OCTAVES + 1 :], upper - lower)[1]
    return limits


def _distances(scores: Floats, span: float) -> tuple[float, float]:
    """Where the furthest magnitude that likely holds a minority begins and ends."""
    # It is known to be there, and is likelier to lie a few spans away than a few million.
    octaves = np.log2(_POWERS / (span or 64))
    doubt = np.maximum(0.25 * octaves, -0.1 * octaves)
    runs = {n: np.convolve(scores, np.ones(n))[: len(scores)] / math.sqrt(n) for n in (1, 2, 4, 8)}
    evidence = np.max(list(runs.values()), axis=0) - doubt
    last = int(np.argmax(evidence))
    if not span and evidence[last] < 3:
        return 0, 0  # a guess could be out by any factor, so the column's figures stay blank
    last = max(last, np.flatnonzero(scores > 4 + doubt).max(initial=0))
    while scores[last] < 1 and last and scores[last - 1] > scores[last]:  # a run may overshoot
        last -= 1
    while last + 1 < len(scores) and scores[last + 1] > 1.3:
        last += 1
    return _POWERS[last] / 2, _POWERS[last]


def _magnitude_range(noisy: Floats, sure: float, likely: float, possible: float) -> list[float]:
    """The least and greatest lower bound, then upper bound, that fit the bins that stand out."""
    found = noisy > sure
    for width in (3, 7):  # thinly spread values may still stand out over several bins together
        windows = np.convolve(np.where(found, 0, noisy), np.ones(width), "same")
        if windows.max() > math.sqrt(width) * sure:
            found |= (abs(np.arange(_BINS) - windows.argmax()) <= width // 2) & (noisy > possible)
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


def occupied(noisy: Floats, level: float) -> tuple[int, int]:
    """The first and last bin left when the ends that hold only noise are trimmed."""

    def trimmed(counts: Floats) -> int:
        running = counts.cumsum() / np.sqrt(np.arange(1, len(counts) + 1))
        return int(np.argmax((counts > level) | (running > level)))

    first, last = trimmed(noisy), len(noisy) - 1 - trimmed(noisy[::-1])
    return min(first, last), max(first, last)


def _remedy(name: str, schema_only: bool) -> str:
    ways = "`bounds = [LOW, HIGH]` in a schema"
    if not schema_only:
        flag = f'--bounds "{name}=LOW:HIGH" for each column'
        ways = f"{flag}, {ways}, or bounds=(lower, upper) in Python"
    return f"Declare bounds from what is publicly known, not from the data: {ways}."
