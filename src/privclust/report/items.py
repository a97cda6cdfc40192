"""The items that each segment shows, beside their shares in all segments together."""

from typing import NamedTuple

import numpy as np

from privclust.model.figures import Figures
from privclust.model.record import Record
from privclust.report.measures import Measure, Shown
from privclust.support.numbers import UNKNOWN

MEANING = (
    "An item's share is of its whole segment, and is measured apart from the choice of items. "
    "Only a segment's distinctive and commonest items are measured. ▲ marks one that is more "
    "common than in all segments together, beyond noise and chance; at most one in twenty is "
    "marked in error."
)


class Item(NamedTuple):
    column: str
    name: str
    share: Shown
    overall: Shown
    distinctive: bool
    measure: Measure


def items_of(release: Record) -> list[list[Item]]:
    """For each segment. Empty if no segment has any."""
    description = release.description
    if not (description and any(each.marks for each in description.figures)):
        return []
    places = range(len(release.sizes))
    return [[_item(each, at) for each in description.items_of(at)] for at in places]


def _item(figures: Figures, segment: int) -> Item:
    column, measure = figures.column or "", _measure(figures)
    overall = _measure(figures.overall).shown(0) if figures.overall else Shown(UNKNOWN)
    distinctive = figures.marks[segment] == "distinctive"
    return Item(column, figures.level or "", measure.shown(segment), overall, distinctive, measure)


def _measure(figures: Figures) -> Measure:
    values = np.array(figures.estimates, np.float64)
    return Measure(figures.column or "", figures.statistic, values, figures, level=figures.level)
