"""A forest plot's panels: an outcome each, with every segment against the reference."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from privclust.model.contrasts import contrasts_of, reference_place
from privclust.model.figures import Figure
from privclust.model.record import Record
from privclust.report.axes import Axis
from privclust.report.measures import Shown, unit_of
from privclust.report.paper import yes_level
from privclust.support.numbers import UNKNOWN, format_side, format_value

MOST_PANELS = 12
MOST_SEGMENTS = 12
_WIDEST_RATIO = 100

BySegment: TypeAlias = dict[int, dict[bool, Figure]]
"""By the segment's place, and whether it is adjusted."""


class Forest(NamedTuple):
    reference: int
    """Its place."""
    panels: list["Panel"]
    adjusted_for: str
    is_whole: bool


@dataclass(frozen=True)
class Panel:
    title: str
    term: str
    figures: BySegment

    @property
    def is_ratio(self) -> bool:
        return self.term.endswith("ratio")

    @property
    def all_figures(self) -> list[Figure]:
        return [each for own in self.figures.values() for each in own.values()]

    @property
    def axis(self) -> Axis:
        """Of the differences, or of the ratios' logarithms. It takes in 0, for no difference."""
        ends = [0, *(self.along(end) for each in self.all_figures for end in each if end)]
        room = (max(ends) - min(ends) or 1) / 15
        return Axis(self.term, min(ends) - room, max(ends) + room)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        axis = self.axis
        if not self.is_ratio:
            return [tick for tick in axis.ticks if len(axis.ticks) < 6 or self._is_even(tick[0])]
        for ratios in ([1.1, 1.2], [1.25, 1.5, 2], [2, 4, 8], [3, 10, 30], [10, 100]):
            if max(axis.upper, -axis.lower) < math.log(ratios[-1] * ratios[0]):
                break
        values = sorted([1, *ratios, *(float(f"{1 / ratio:.2g}") for ratio in ratios)])
        return [(math.log(v), f"{v:g}") for v in values if axis.lower <= math.log(v) <= axis.upper]

    def along(self, value: float) -> float:
        if not self.is_ratio:
            return value
        return math.log(min(max(value, 1 / _WIDEST_RATIO), _WIDEST_RATIO))

    def extent(self, figure: Figure) -> tuple[float | None, float, float] | None:
        """Along the axis. An open figure runs to the end, and has no dot."""
        (estimate, low, high), axis = figure, self.axis
        if self.shown(figure).value == UNKNOWN:
            return None
        low = None if self.is_ratio and not low else low
        return (
            None if estimate is None or low is None or high is None else self.along(estimate),
            axis.lower if low is None else self.along(low),
            axis.upper if high is None else self.along(high),
        )

    def shown(self, figure: Figure) -> Shown:
        estimate, low, high = figure
        low = None if self.is_ratio and not low else low
        if estimate is None or (low is None and high is None):
            return Shown(UNKNOWN)
        scale = max(estimate, 1) if self.is_ratio else self.axis.upper - self.axis.lower
        least, most = (
            end is not None and format_side(end, scale, up=up)
            for end, up in ((low, False), (high, True))
        )
        if least and most:
            return Shown(format_value(estimate, scale), f"{least} to {most}")
        return Shown(f"at least {least}" if least else f"at most {most}", one_sided=True)

    def _is_even(self, value: float) -> bool:
        (first, _), (second, _), *_ = self.axis.ticks
        return round(value / (second - first)) % 2 == 0


def forest_of(release: Record, reference: int | str | None = None) -> Forest | None:
    against, columns = reference_place(release, reference), release.schema_.columns
    found: dict[tuple[str, str | None], dict[str, BySegment]] = {}
    for each in contrasts_of(release, against):
        if each.place < MOST_SEGMENTS and yes_level(columns[each.column]) in (None, each.level):
            own = found.setdefault(
                (each.column, each.level), defaultdict(lambda: defaultdict(dict))
            )
            own[each.measure][each.place][each.adjusted] = each.figure
    panels = []
    # A level is the likeliest to be a trait, such as sex, and not a result.
    for name, level in sorted(
        found, key=lambda key: bool(key[1]) and not yes_level(columns[key[0]])
    ):
        column, own = columns[name], found[name, level]
        title = column.label or name
        title += f" = {level}" if level and not yes_level(column) else ""
        panel = _panel(title, unit_of(column), own)
        if any(map(panel.extent, panel.all_figures)):
            panels.append(panel)
    if not panels:
        return None
    is_whole = len(panels) <= MOST_PANELS and len(release.sizes) <= MOST_SEGMENTS
    return Forest(against, panels[:MOST_PANELS], adjusted_for(release), is_whole)


def _panel(title: str, unit: str, measures: Mapping[str, BySegment]) -> Panel:
    """A ratio says little where the reference's share is lost in the noise."""
    if "hazard_ratio" in measures:
        return Panel(title, "hazard ratio", measures["hazard_ratio"])
    if "risk_ratio" not in measures:
        return Panel(f"{title} ({unit})" if unit else title, "difference", measures["difference"])
    ratios = Panel(title, "risk ratio", measures["risk_ratio"])
    if all(each.high is not None for each in ratios.all_figures):
        return ratios
    points = {
        place: {kind: Figure(*(end and 100 * end for end in each)) for kind, each in own.items()}
        for place, own in measures["difference"].items()
    }
    return Panel(title, "difference in points", points)


def adjusted_for(release: Record) -> str:
    adjusted, columns = (
        release.description and release.description.adjusted,
        release.schema_.columns,
    )
    strata = adjusted.strata.items() if adjusted else ()
    return " and ".join(f"{columns[name].label or name} ({how})" for name, how in strata)
