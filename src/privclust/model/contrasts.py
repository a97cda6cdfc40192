"""Each segment's outcomes against a reference segment's. The intervals hold noise and sampling."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.errors import ParameterError
from privclust.model.earlier import Change
from privclust.model.figures import SAMPLING_Z, Description, Figure, Figures, LifeTable
from privclust.model.record import Record
from privclust.model.survival import Endings, hazard_sums
from privclust.schema.columns import NumberColumn
from privclust.schema.schema import Schema
from privclust.support.names import listed

_BLANK = Figure(None, None, None)
_HEADER = {
    "segment": pl.Int64,
    "name": pl.String,
    "reference": pl.Int64,
    **dict.fromkeys(("column", "level", "measure"), pl.String),
    "adjusted": pl.Boolean,
    **dict.fromkeys(Figure._fields, pl.Float64),
}


class Contrast(NamedTuple):
    place: int
    column: str
    level: str | None
    measure: str
    adjusted: bool
    figure: Figure


def outcomes_of(schema: Schema) -> list[str]:
    adjusting = schema.contrasts.adjust if schema.contrasts else ()
    weight = schema.survey and schema.survey.weight
    described = (name for name, column in schema.columns.items() if column.role == "describe")
    return [name for name in described if name not in (*adjusting, weight)]


def reference_place(release: Record, given: int | str | None = None) -> int:
    """`given` is a segment's number or name. By default it is the release's own, or the largest."""
    given = release.reference if given is None else given
    if given is None:
        return int(np.argmax(release.sizes))
    for known in (release.numbers, release.names):
        if given in known:
            return list(known).index(given)
    choices = listed(
        [f"{n} ({name})" for n, name in zip(release.numbers, release.names, strict=True)]
    )
    raise ParameterError(
        f"There is no segment {given!r} to be the reference. Choose from {choices}."
    )


def has_contrasts(release: Record) -> bool:
    figures = release.description.figures if release.description else []
    outcomes = outcomes_of(release.schema_)
    return len(release.sizes) > 1 and any(f.population and f.column in outcomes for f in figures)


def contrasts_of(release: Record, reference: int) -> list[Contrast]:
    """Against the segment in this place. A release from before population intervals has none."""
    description, outcomes = release.description, outcomes_of(release.schema_)
    if description is None:
        return []
    found = [
        each
        for place in range(len(release.sizes))
        if place != reference
        for each in _against(description, release.schema_, place, reference)
        if each.column in outcomes
    ]
    return sorted(found, key=lambda each: (each.place, outcomes.index(each.column)))


def contrast_lines(release: Record, reference: int | str | None = None) -> pl.DataFrame:
    against, numbers, names = reference_place(release, reference), release.numbers, release.names
    lines = [
        (numbers[place], names[place], numbers[against], *keys, *figure)
        for place, *keys, figure in contrasts_of(release, against)
    ]
    return pl.DataFrame(lines, schema=_HEADER, orient="row")


def _against(
    description: Description, schema: Schema, place: int, reference: int
) -> Iterator[Contrast]:
    for name, table in description.life_tables.items():
        yield Contrast(
            place, name, None, "hazard_ratio", False, _hazard_ratio(table, place, reference)
        )
    crude = [each for each in description.figures if each.kind.main]
    adjusted = description.adjusted.figures if description.adjusted else []
    for is_adjusted, figures in ((False, crude), (True, adjusted)):
        for each in figures:
            if each.column and each.population and all(map(each.is_measured, (place, reference))):
                pair = each.sampled(reference), each.sampled(place)
                for measure, compare in _measures(each, schema).items():
                    yield Contrast(
                        place, each.column, each.level, measure, is_adjusted, compare(*pair)
                    )


def _measures(figures: Figures, schema: Schema) -> dict[str, Callable[[Figure, Figure], Figure]]:
    column = schema.columns.get(figures.column or "")
    if figures.statistic == "survival":
        return {"hazard_ratio": _ratio}
    if isinstance(column, NumberColumn) and not column.is_flag:
        return {"difference": _difference}
    return {"difference": _difference, "risk_ratio": _ratio, "odds_ratio": _odds_ratio}


def _difference(theirs: Figure, own: Figure) -> Figure:
    return Change(theirs, own).difference


def _ratio(bottom: Figure, top: Figure) -> Figure:
    """From the two intervals, by Donner and Zou's method. A side is open where theirs reaches 0."""
    (x, x_low, x_high), (y, y_low, y_high) = top, bottom
    if x is None or not y or y <= 0:
        return _BLANK

    def root(of_top: float, of_bottom: float, sign: int) -> float:
        a, c = of_bottom * (2 * y - of_bottom), of_top * (2 * x - of_top)
        spread = math.sqrt(max((x * y) ** 2 - a * c, 0))
        return (x * y + spread) / a if sign > 0 else c / (x * y + spread or 1)

    low = 0.0 if x_low is None or y_high is None else max(root(x_low, y_high, -1), 0)
    high = root(x_high, y_low, 1) if x_high is not None and y_low and y_low > 0 else None
    return Figure(x / y, low, high) if low or high is not None else _BLANK


def _odds_ratio(bottom: Figure, top: Figure) -> Figure:
    def odds(figure: Figure) -> Figure:
        return Figure(*(None if p is None or p >= 1 else p / (1 - p) for p in figure))

    return _ratio(odds(bottom), odds(top))


def _hazard_ratio(table: LifeTable, place: int, reference: int) -> Figure:
    """In Fieller's interval."""
    x, y = hazard_sums(Endings.of(table), place, reference).tolist()
    drawn = hazard_sums(Endings.drawn(table, sampling=True), place, reference)
    (xx, xy), (_, yy) = (SAMPLING_Z**2 * np.cov(drawn)).tolist()
    a, b, c = y * y - yy, x * y - xy, x * x - xx
    if y <= 0 or (a <= 0 and (c <= 0 or x <= 0)):
        return _BLANK
    spread = math.sqrt(max(b * b - a * c, 0))
    low = c / (b + spread) if c > 0 < x and b + spread > 0 else 0.0
    high = max((b + spread) / a, SAMPLING_Z * math.sqrt(xx) / (4 * y)) if a > 0 else None
    return Figure(max(x, 0) / y, low, high)
