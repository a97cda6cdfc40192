"""Which figures set a segment apart, beyond the noise and the chance of who is in the table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from privclust.model.figures import LEVELS_PURPOSE, SIZES_PURPOSE, Description, Quantity
from privclust.model.record import Record
from privclust.report.measures import Measure, is_exact, weights_of
from privclust.support.arrays import Floats, Mask

FALSE_ALARM = 0.05
"""The chance that a page claims any difference in columns that are unrelated to the segments."""
SMALLEST_GAP = 0.02
"""Of a range, or of the values if they are smaller. A real difference may not be worth telling."""
_OVERHANG = 0.25
"""In spans, the room allowed for values that lie past an estimated bound."""


@dataclass(frozen=True)
class Trait:
    measure: Measure
    others: float
    others_margin: float
    gap: float
    """The segment's value less the others', in spans."""


def differences(release: Record, measures: Sequence[Measure]) -> list[list[Trait]]:
    """For each segment, where it differs from the others' average, weighted by their sizes."""
    found: list[list[Trait]] = [[] for _ in release.sizes]
    if release.description is None and not is_exact(release):
        return found
    threshold = _Threshold(release, release.description) if release.description else None
    sizes = weights_of(release)
    for measure in measures:
        usable = _usable(measure)
        if usable.sum() < 2:
            continue
        weights, values, margins = sizes[usable], measure.values[usable], measure.margins[usable]
        others, others_margins = _of_others(values, weights), _of_others(margins, weights)
        gaps, needed = values - others, np.full(len(values), SMALLEST_GAP * measure.span)
        if threshold:
            if measure.bounds:
                needed = np.minimum(needed, SMALLEST_GAP * np.maximum(abs(values), abs(others)))
            needed = np.maximum(needed, threshold.least_gap(measure, usable, weights))
        for at in np.flatnonzero(abs(gaps) > needed):
            logged = measure.bounds and measure.bounds.knee
            places = measure.place(values[at]) - measure.place(others[at])
            gap = places if logged and places else gaps[at] / measure.span
            trait = Trait(measure, others[at], others_margins[at], gap)
            found[np.flatnonzero(usable)[at]].append(trait)
    return found


def _usable(measure: Measure) -> Mask:
    """Blank and open figures prove nothing, and nothing bounds a quartile's sampling error."""
    if not measure.span or not measure.kind.average:
        return np.zeros(len(measure.values), bool)
    if (figures := measure.figures) is None:
        return np.ones(len(measure.values), bool)
    return np.array([None not in figures[n] for n in range(len(measure.values))])


def _of_others(values: Floats, weights: Floats) -> Floats:
    return np.asarray((values @ weights - values * weights) / (weights.sum() - weights))


class _Threshold:
    """What a gap must pass, with Bonferroni's correction over the page's figures."""

    def __init__(self, release: Record, description: Description) -> None:
        chance = FALSE_ALARM / (len(release.sizes) * len(description.figures))
        draws = release.guarantee.draws
        self._z = -NormalDist().inv_cdf(chance / 2)
        # Laplace tails are the longer, so they also stand in where the draws are not listed.
        gaussian = {draw.noise for draw in draws if draw.purpose == SIZES_PURPOSE} == {"gaussian"}
        self._widening = self._z / 1.96 if gaussian else math.log(chance, 0.05)
        (sizes,) = description.of("size")
        self._sizes = _or_zero(sizes.lows)
        self._alike: float = release.schema_.rows_per_person or 1  # a person's rows vary together
        if description.weighting:
            self._alike *= description.weighting.design_effect
        self._recorded = {each.column: _or_zero(each.lows) for each in description.of("recorded")}
        levels = [draw.scale / draw.sensitivity for draw in draws if draw.purpose == LEVELS_PURPOSE]
        self._level_noise = min(levels, default=math.inf) * math.sqrt(len(release.categories) or 1)

    def least_gap(self, measure: Measure, usable: Mask, weights: Floats) -> Floats:
        values, margins = measure.values[usable], measure.margins[usable]
        # The others' margins add up in full, as estimates that were clipped err one way.
        others, theirs = _of_others(values, weights), _of_others(margins, weights)
        low = np.minimum(values - margins, others - theirs)
        high = np.maximum(values + margins, others + theirs)
        counts = np.maximum(self._fewest(measure)[usable] / self._alike, 1)
        inverse = 1 / counts + _of_others(weights / counts, weights) / (weights.sum() - weights)
        sampling = _largest_deviation(measure, low, high) * np.sqrt(inverse)
        return np.asarray(np.hypot(self._widening * np.hypot(margins, theirs), self._z * sampling))

    def _fewest(self, measure: Measure) -> Floats:
        """How few values each segment's figure may rest on."""
        of_recorded = measure.kind.quantity is Quantity.VALUE or measure.statistic == "share"
        if of_recorded and measure.name in self._recorded:
            return np.asarray(self._sizes * self._recorded[measure.name])
        if measure.statistic == "share":
            # Format 2 does not count those with a level, but a share's margin is at least 1.4
            # times a count's noise over their number.
            margins = np.clip(measure.margins, 1e-300, 1)
            return np.asarray(np.minimum(self._sizes, 1.4 * self._level_noise / margins))
        return self._sizes


def _largest_deviation(measure: Measure, low: Floats, high: Floats) -> Floats:
    """The most that values within the bounds can spread, if their mean is from `low` to `high`."""
    bounds = measure.bounds
    room = _OVERHANG if bounds and bounds.source != "declared" else 0
    places = (np.array([low, high]) - (bounds.lower if bounds else 0)) / measure.span
    mean = np.clip(0.5, *places)
    # A mean beyond estimated bounds shows that values lie further out still.
    variance = np.where(
        abs(mean - 0.5) > 0.5, (abs(mean) + 1) ** 2, (mean + room) * (1 + room - mean)
    )
    return np.asarray(measure.span * np.sqrt(variance))


def _or_zero(values: Sequence[float | None]) -> Floats:
    return np.array([value or 0 for value in values], dtype=np.float64)
