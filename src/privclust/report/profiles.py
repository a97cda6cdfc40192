"""What can be said of each segment, given the noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from privclust.arrays import Floats
from privclust.release import Release
from privclust.report.measures import Measure

MOST_TRAITS = 4
SMALLEST_GAP = 0.02
"""Of a range. In a large table every difference beats the noise, but not all are worth telling."""
WIDEST_MARGIN = 0.15
"""Of a range, for the typical one of the columns that were clustered on."""
SMALLEST_SIZE = 3
"""In margins of the size."""


@dataclass(frozen=True)
class Trait:
    """A value that sets a segment apart from the others taken together."""

    measure: Measure
    value: float
    others: float


@dataclass(frozen=True)
class Segment:
    number: int
    size: int
    size_margin: int
    share: float
    doubt: str | None
    """Why it cannot be trusted. Such a segment gets no traits."""
    traits: list[Trait]


def describe(release: Release, measures: Sequence[Measure]) -> list[Segment]:
    varying = [measure for measure in measures if measure.span]
    shape = (len(varying), len(release.sizes))
    values = np.reshape([measure.values for measure in varying], shape)
    spans = np.array([measure.span for measure in varying])[:, None]
    margins = np.reshape([measure.margins for measure in varying], shape) / spans

    weights = weights_of(release)
    others = _of_others(values, weights)
    gaps = np.abs(values - others) / spans
    needed = _widening(len(varying)) * (margins + _of_others(margins, weights))
    gaps[gaps <= np.maximum(needed, SMALLEST_GAP)] = 0

    clustered = np.array([measure.clustered for measure in varying], dtype=bool)
    total = max(sum(release.sizes), 1)
    segments = []
    for n, (size, size_margin) in enumerate(zip(release.sizes, release.size_margins, strict=True)):
        doubt = _doubt(size, size_margin, margins[clustered, n])
        traits = [] if doubt else _traits(varying, values[:, n], others[:, n], gaps[:, n])
        segments.append(Segment(n, size, math.ceil(size_margin), size / total, doubt, traits))
    return segments


def weights_of(release: Release) -> Floats:
    """The segments' shares of the table, none of them nil."""
    sizes = np.maximum(np.array(release.sizes, dtype=np.float64), 1)
    return np.asarray(sizes / sizes.sum())


def most_telling(measures: Sequence[Measure], weights: Floats, most: int) -> list[Measure]:
    """Those that differ most between segments, in their own order."""

    def contrast(measure: Measure) -> float:
        gaps = np.abs(measure.values - measure.values @ weights)
        return float(gaps @ weights) / measure.span if measure.span else 0

    ranked = sorted(range(len(measures)), key=lambda place: -contrast(measures[place]))
    return [measures[place] for place in sorted(ranked[:most])]


def _traits(
    measures: Sequence[Measure], values: Floats, others: Floats, gaps: Floats
) -> list[Trait]:
    """The widest gaps, one for each column, since a category's levels mirror one another."""
    traits: dict[str, Trait] = {}
    for m in np.lexsort((values < others, -gaps.round(6))):  # of equals, a rise says more
        if not gaps[m] or len(traits) == MOST_TRAITS:
            break
        traits.setdefault(measures[m].name, Trait(measures[m], values[m], others[m]))
    return list(traits.values())


def _of_others(values: Floats, weights: Floats) -> Floats:
    """For each segment, the mean over all the others. A lone segment is compared with itself."""
    if len(weights) == 1:
        return values
    return np.asarray(((values @ weights)[:, None] - values * weights) / (1 - weights))


def _widening(comparisons: int) -> float:
    """Of many comparisons, one in 20 would pass a 95% margin by chance, so the bar must rise.

    This is Bonferroni's correction for Laplace tails, which is ample for Gaussian ones.
    """
    return math.log(20 * max(comparisons, 1), 20)


def _doubt(size: int, size_margin: float, margins: Floats) -> str | None:
    if size <= SMALLEST_SIZE * size_margin:
        return "Too small to trust"
    if not len(margins) or np.median(margins) > WIDEST_MARGIN:
        return "Too noisy to trust"
    return None
