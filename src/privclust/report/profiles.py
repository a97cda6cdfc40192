"""What can be said of each segment, given the noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from privclust.model.record import Record
from privclust.report.differences import Trait, differences
from privclust.report.measures import Measure, Shown, sizes_of
from privclust.support.arrays import Floats

MOST_TRAITS = 4
WIDEST_MARGIN = 0.15
"""Of a range, for the typical one of the columns that were clustered on."""
SMALLEST_SIZE = 3
"""In margins of the size."""
PHANTOM = "May be noise alone"


@dataclass(frozen=True)
class Segment:
    place: int
    number: int
    name: str
    size: Shown
    share: float
    doubt: str | None
    """Why it cannot be trusted. Such a segment gets no traits."""
    traits: list[Trait]


def describe(release: Record, measures: Sequence[Measure]) -> list[Segment]:
    found, total = differences(release, measures), max(sum(release.sizes), 1)
    clustered = [m.margins / m.span for m in measures if m.clustered and m.span]
    margins = np.reshape(clustered, (-1, len(release.sizes)))
    segments, numbers, names, doubtful = [], release.numbers, release.names, release.doubtful
    for n, (size, shown) in enumerate(zip(release.sizes, sizes_of(release), strict=True)):
        size_margin = release.size_margins[n] if release.description else 0
        doubt = PHANTOM if doubtful[n] else _doubt(size, size_margin, margins[:, n])
        traits = [] if doubt else _widest(found[n])
        segments.append(Segment(n, numbers[n], names[n], shown, size / total, doubt, traits))
    return segments


def most_telling(measures: Sequence[Measure], weights: Floats, most: int) -> list[Measure]:
    """Those that differ most between segments, in their own order."""

    def contrast(measure: Measure) -> float:
        gaps = np.abs(measure.values - measure.overall(weights))
        return float(np.nan_to_num(gaps) @ weights) / measure.span if measure.span else 0

    ranked = sorted(range(len(measures)), key=lambda place: -contrast(measures[place]))
    return [measures[place] for place in sorted(ranked[:most])]


def _widest(traits: Sequence[Trait]) -> list[Trait]:
    """One for each column, since a category's levels mirror one another."""
    widest: dict[str, Trait] = {}
    # Of equals, a rise says more.
    for trait in sorted(traits, key=lambda trait: (-round(abs(trait.gap), 6), trait.gap < 0)):
        widest.setdefault(trait.measure.name, trait)
    return list(widest.values())[:MOST_TRAITS]


def _doubt(size: int, size_margin: float, margins: Floats) -> str | None:
    if size <= SMALLEST_SIZE * size_margin:
        return "Too small to trust"
    if len(margins) and np.median(margins) > WIDEST_MARGIN:
        return "Too noisy to trust"
    return None
