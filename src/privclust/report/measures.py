"""Numeric columns and the levels of categories, in one shape: a value for each segment."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from privclust.arrays import Floats
from privclust.release import Release
from privclust.report.numbers import format_margin, format_share, format_value

_AGGREGATES = {
    "mean": "mean of a person's rows",
    "sum": "sum of a person's rows",
    "count": "number of a person's rows",
}


@dataclass(frozen=True)
class Measure:
    name: str
    remarks: tuple[str, ...]
    values: Floats
    margins: Floats
    lower: float = 0
    upper: float = 1
    level: str | None = None
    """For a category, the level whose share is measured."""
    clustered: bool = True

    @property
    def span(self) -> float:
        return self.upper - self.lower

    def place(self, value: float) -> float:
        """Where a value lies, from 0 at the lower bound to 1 at the upper."""
        return min(max((value - self.lower) / self.span, 0), 1) if self.span else 0.5

    def show(self, value: float) -> str:
        return format_value(value, self.span) if self.level is None else format_share(value)

    def show_margin(self, margin: float) -> str:
        if self.level is None:
            return format_margin(margin, self.span)
        return f"{math.ceil(100 * margin)} pts"


def measures_of(release: Release) -> list[Measure]:
    """All that was measured, which leaves out columns with unknown bounds."""
    return [*_columns(release), *_levels(release)]


def _columns(release: Release) -> Iterator[Measure]:
    schema = release.schema_
    values, margins = np.array(release.centers).T, np.array(release.margins).T
    for place, (name, bounds) in enumerate(zip(release.columns, release.bounds, strict=True)):
        if bounds.source == "unknown":
            continue
        span = bounds.upper - bounds.lower
        remarks = [f"{format_value(bounds.lower, span)} to {format_value(bounds.upper, span)}"]
        if bounds.source != "declared":
            remarks[0] += f", {bounds.source}"
        if schema.person is not None:
            remarks.append(_AGGREGATES[schema.columns[name].aggregate])
        yield Measure(
            name, tuple(remarks), values[place], margins[place], bounds.lower, bounds.upper
        )


def _levels(release: Release) -> Iterator[Measure]:
    for category in release.categories:
        clustered = category.weight > 0
        remarks = ("share", "clustered on" if clustered else "profiled only")
        margins = np.array(category.margins)
        for level, shares in zip(category.levels, np.array(category.shares).T, strict=True):
            yield Measure(category.name, remarks, shares, margins, level=level, clustered=clustered)
