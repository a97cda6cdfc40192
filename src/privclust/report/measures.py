"""A description's figures, or else the centres, in one shape: a value for each segment."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, assert_never

import numpy as np

from privclust.clustering.scaling import bent
from privclust.model.figures import Description, FigureKind, Figures, Quantity
from privclust.model.lines import centre_categories
from privclust.model.record import Record
from privclust.model.space import Bounds
from privclust.report.whom import Whom, recorded_only, surely_incomplete, whom_of
from privclust.schema.columns import Column, DateColumn, NumberColumn, by_kind
from privclust.support.arrays import Floats
from privclust.support.html import shortened
from privclust.support.numbers import UNKNOWN, format_share, format_side, format_value, outward

_AGGREGATES = {
    "mean": "mean of a person's rows",
    "sum": "sum of a person's rows",
    "count": "number of a person's rows",
    "min": "least of a person's rows",
    "max": "greatest of a person's rows",
    "first": "first of a person's rows",
    "last": "last of a person's rows",
    "distinct": "different values in a person's rows",
    "any": "1 for a person with any such row",
}
_CENTRE = FigureKind("centre", Quantity.VALUE, lambda *_: False, main=True, average=True)
_ANYONE = Whom()


class Shown(NamedTuple):
    value: str
    interval: str = ""
    one_sided: bool = False

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


def _one_sided(words: str, side: str) -> Shown:
    return Shown(f"{words} {side}", one_sided=True)


@dataclass(frozen=True)
class Measure:
    name: str
    statistic: str
    values: Floats
    """NaN where blank."""
    figures: Figures | None = None
    """Without these, the values have no intervals."""
    bounds: Bounds | None = None
    """None for a share."""
    level: str | None = None
    remarks: tuple[str, ...] = ()
    clustered: bool = False
    outcome: bool = False
    whom: Whom = _ANYONE
    column: Column | None = None

    @property
    def title(self) -> str:
        """The column's label, with the unit of a figure that has one."""
        title = (self.column and self.column.label) or self.name
        unit = self.bounds and self.column and unit_of(self.column)
        return f"{title} ({unit})" if unit and unit.lower() not in title.lower() else title

    def with_figures(self, figures: Figures) -> Self:
        return replace(self, figures=figures, values=np.array(figures.estimates, np.float64))

    @property
    def kind(self) -> FigureKind:
        return self.figures.kind if self.figures else _CENTRE

    @property
    def span(self) -> float:
        return self.bounds.upper - self.bounds.lower if self.bounds else 1

    @property
    def margins(self) -> Floats:
        """Infinite where blank."""
        if self.figures is None:
            return np.zeros(len(self.values))
        return np.array([math.inf if m is None else m for m in self.figures.margins])

    @property
    def suffix(self) -> str:
        return "" if self.kind.main else f", {self.term}"

    @property
    def term(self) -> str:
        """What its statistic is called."""
        if self.statistic == "survival" and self.figures and self.column:
            return f"{self.kind.label} at {self.figures.level} {unit_of(self.column)}".strip()
        return "share" if self.statistic == "mean" and not self.bounds else self.kind.label

    def label(self, most: int = 1000) -> str:
        level = "" if self.level is None else f" = {shortened(self.level, most)}"
        caveat = f", {self.whom.caveat}" if self.whom.caveat else ""
        return f"{shortened(self.title, most + 6)}{level}{self.suffix}{caveat}"

    @property
    def remark(self) -> str:
        """What goes beside its label, where there is room."""
        return "; ".join(filter(None, [self.whom.remark, "described only" * self.outcome]))

    @property
    def details(self) -> list[str]:
        """What goes under its name: "mean of people", and then the remarks."""
        first, *rest = [*filter(None, self.whom)] or [""]
        kind = self.term if self.figures and self.kind.main else ""
        return [*filter(None, [f"{kind} {first}".strip(), *rest, *self.remarks])]

    def overall(self, weights: Floats) -> float:
        """The average over the segments that have a value."""
        known = ~np.isnan(self.values)
        return float(np.average(self.values[known], weights=weights[known])) if known.any() else 0

    def place(self, value: float) -> float:
        """Where a value lies, from 0 at the lower bound to 1 at the upper."""
        if not self.span:
            return 0.5
        if self.bounds:
            ends = np.array([self.bounds.lower, value, self.bounds.upper])
            lower, middle, upper = bent(ends, self.bounds.knee or 0).tolist()
            value = (middle - lower) / (upper - lower)
        return min(max(value, 0), 1)

    def places(self, segment: int) -> tuple[float | None, float, float] | None:
        """Of the value and its two sides. An open figure has a band and no dot."""
        if self.figures is None:
            place = self.place(self.values[segment])
            return place, place, place
        value, low, high = self.figures[segment]
        if value is None or (low is None and high is None):
            return None
        return (
            None if low is None or high is None else self.place(value),
            0 if low is None else self.place(low),
            1 if high is None else self.place(high),
        )

    def show(self, value: float, margin: float) -> str:
        if self.bounds is None:
            return format_share(value, self._share_decimals(value, margin))
        return format_value(value, self._scale(value, margin))

    def shown(self, segment: int) -> Shown:
        if self.figures is None:
            return Shown(self.show(self.values[segment], 0))
        value, low, high = self.figures[segment]
        value = low if value is None else value  # a median time that was not reached
        if value is None:
            return Shown(UNKNOWN)
        margin = self.figures.margins[segment] or 0

        def side(edge: float, *, up: bool) -> str:
            if self.bounds:
                return format_side(edge, self._scale(value, margin), up=up)
            decimals = self._share_decimals(value, margin)
            return format_share(outward(edge, decimals + 2, up=up), decimals)

        # Beside an open side the estimate may be far out, so it is not shown.
        if high is None:
            return Shown(UNKNOWN) if low is None else _one_sided("at least", side(low, up=False))
        if low is None:
            return _one_sided("at most", side(high, up=True))
        return Shown(self.show(value, margin), f"{side(low, up=False)} to {side(high, up=True)}")

    def _scale(self, value: float, margin: float) -> float:
        """What sets the digits: the span, or a smaller value as far as the noise lets it show."""
        own = max(abs(value), 10 * margin)
        return min(own, self.span or own) if self.figures and own else self.span

    def _share_decimals(self, share: float, margin: float) -> int:
        return int(self.figures is not None and margin < 0.01 and not 0.05 < share < 0.95)


def measures_of(release: Record) -> list[Measure]:
    if release.description:
        return list(_described(release, release.description))
    return list(_centres(release))


def sizes_of(release: Record) -> list[Shown]:
    if release.description is None:
        about = "" if is_exact(release) else "about "
        return [Shown(f"{about}{size:,}") for size in release.sizes]
    (sizes,) = release.description.of("size")
    return [
        Shown(f"{size:,}", "" if low is None or high is None else f"{low:,.0f} to {high:,.0f}")
        for size, low, high in zip(release.sizes, sizes.lows, sizes.highs, strict=True)
    ]


def weights_of(release: Record) -> Floats:
    """The segments' shares of the table, or of a survey's population. None is nil."""
    sizes = np.maximum(np.array(release.sizes, dtype=np.float64), 1)
    if shares := population_shares(release):
        sizes = np.fmax(shares.values, 1e-9)
    return np.asarray(sizes / sizes.sum())


def population_shares(release: Record) -> Measure | None:
    for figures in release.description.of("population_share") if release.description else ():
        return Measure("", figures.statistic, np.empty(0)).with_figures(figures)
    return None


def unit_of(column: Column) -> str:
    return column.unit or (column.since if isinstance(column, DateColumn) else "")


def _described(release: Record, description: Description) -> Iterator[Measure]:
    clustered = release.clustered | {each.name for each in release.categories if each.weight}
    recorded = {each.column: each for each in description.of("recorded")}
    for figures in description.figures:
        name, statistic, kind = figures.column, figures.statistic, figures.kind
        if (
            name is None
            or figures.marks
            or (statistic == "recorded" and not surely_incomplete(figures))
            or (statistic == "survival" and figures not in _landmarks(description, name))
        ):
            continue
        column = release.schema_.columns[name]
        outcome, bounds = (
            column.role == "describe",
            _axis(release, description, name, kind.quantity),
        )
        if statistic == "mean" and isinstance(column, NumberColumn) and column.is_flag:
            bounds = None
        remarks: tuple[str, ...] = ()
        if kind.main:
            remarks = _range(release, name, bounds) if bounds else ()
            remarks += () if outcome or name in clustered else ("not clustered on",)
        which = "" if statistic == "recorded" else recorded_only(release, name, recorded.get(name))
        yield Measure(
            name,
            statistic,
            np.array(figures.estimates, dtype=np.float64),
            figures,
            bounds,
            None if statistic == "survival" else figures.level,
            remarks,
            clustered=name in clustered and kind.main,
            outcome=outcome,
            whom=whom_of(release, which),
            column=column,
        )


def _landmarks(description: Description, name: str) -> list[Figures]:
    """The steps of a survival curve that a table shows: midway, and the last."""
    steps = list(description.of("survival", name))
    return [steps[len(steps) // 2 - 1], steps[-1]]


def _axis(
    release: Record, description: Description, name: str, quantity: Quantity
) -> Bounds | None:
    match quantity:
        case Quantity.SHARE:
            return None
        case Quantity.VALUE:
            return description.bounds[name]
        case Quantity.SPREAD if own := description.bounds.get(name):
            return Bounds(lower=0, upper=own.upper / 2 - own.lower / 2, source=own.source)
        case Quantity.SPREAD:
            _, longest = by_kind(release.schema_.columns).times[name].bounds or (0, 1)
            return Bounds(lower=0, upper=longest, source="declared")
        case Quantity.COUNT:
            return Bounds(lower=0, upper=max(release.sizes), source="declared")
        case _:
            assert_never(quantity)


def _centres(release: Record) -> Iterator[Measure]:
    clustered, centres = release.clustered, np.array(release.centers).T
    for name, bounds, values in zip(release.columns, release.bounds, centres, strict=True):
        if name in clustered:
            remarks = _range(release, name, bounds)
            column = release.schema_.columns[name]
            yield Measure(
                name, "centre", values, None, bounds, None, remarks, clustered=True, column=column
            )
    for category in centre_categories(release):
        used = category.weight > 0
        remarks = ("share", "clustered on" if used else "profiled only")
        for level, shares in zip(category.levels, np.array(category.shares).T, strict=True):
            yield Measure(
                category.name, "centre", shares, level=level, remarks=remarks, clustered=used
            )


def _range(release: Record, name: str, bounds: Bounds) -> tuple[str, ...]:
    span = bounds.upper - bounds.lower
    remark = f"{format_value(bounds.lower, span)} to {format_value(bounds.upper, span)}"
    if bounds.source != "declared":
        remark = "no bounds" if bounds.source == "unknown" else f"{remark}, {bounds.source}"
    column, schema = release.schema_.columns[name], release.schema_
    remarks = [remark, *["log scale"] * bool(bounds.knee)]
    if bounds.weight != 1:
        remarks.append(f"weight {bounds.weight:g}")
    if isinstance(column, DateColumn):
        end = f"until {column.until}" if column.until else f"before {schema.as_of}"
        remarks.append(f"{column.since} {end}")
    if schema.person and (column.table or not schema.rows_per_person):
        remarks.append(_AGGREGATES[column.aggregate])
    return tuple(remarks)


def is_exact(release: Record) -> bool:
    """Whether its figures come straight from the rows, so that nothing may speak of their noise."""
    return release.guarantee.kind == "perturbation" or not any(release.size_margins)


def span_of(bounds: Bounds) -> float | None:
    return None if bounds.source == "unknown" else bounds.upper - bounds.lower
