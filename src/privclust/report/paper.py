"""A paper's first table: every figure, overall and by segment, with sampling in its interval."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from privclust.model.figures import Figure, Figures
from privclust.model.record import Record
from privclust.report.measures import Measure, Shown, population_shares
from privclust.report.whom import outsiders_of, units_of
from privclust.schema.columns import CategoryColumn, Column
from privclust.support.names import category_key

_YES_AND_NO = [("yes", "no"), ("y", "n"), ("true", "false"), ("1", "0")]


class Line(NamedTuple):
    """Its lists begin with all segments together. A heading has none."""

    label: str
    indented: bool = False
    shown: Sequence[Shown] = ()
    figures: Sequence[Figure] = ()
    is_share: bool = False


class PaperTable(NamedTuple):
    lines: list[Line]
    caption: str


def paper_table(release: Record, measures: Sequence[Measure]) -> PaperTable | None:
    """None for a release with no overall figures."""
    sizes = next(release.description.of("size")) if release.description else None
    if not (sizes and sizes.overall):
        return None
    counts = [sizes.overall[0], *(sizes[at] for at in range(len(release.sizes)))]
    shown = [Shown(f"{size:,.0f}", f"{low:,.0f} to {high:,.0f}") for size, low, high in counts]
    lines = [Line(f"{units_of(release).capitalize()}, n", False, shown, counts)]
    if shares := population_shares(release):
        lines.append(_line("Share of the population, weighted", shares))
    order = list(release.schema_.columns)
    measures = sorted([*measures, *_listed_items(release)], key=lambda m: order.index(m.name))
    for _, own in groupby(measures, attrgetter("name")):
        lines += _of_column(list(own))
    caption = (
        "Each figure has its 95% confidence interval, which allows for the privacy noise and for "
        "sampling; a size's is for the noise alone. Figures are among those with a value. "
        + "All but the sizes are weighted. " * bool(shares)
        + " ".join(map(str, outsiders_of(release)))
    )
    return PaperTable(lines, caption.strip())


def yes_level(column: Column | None) -> str | None:
    """The level that says all there is, in a category of yes and no."""
    if isinstance(column, CategoryColumn):
        levels = {category_key(level): level for level in column.categories}
        for yes, no in _YES_AND_NO:
            if levels.keys() == {category_key(yes), category_key(no)}:
                return levels[category_key(yes)]
    return None


def _listed_items(release: Record) -> Iterator[Measure]:
    """Those of a short list, which are measured in every segment."""
    assert release.description
    for each in release.description.figures:
        column = release.schema_.columns.get(each.column or "")
        if each.column and each.marks and all(each.marks) and getattr(column, "groups", None):
            blank = Measure(
                each.column, each.statistic, np.empty(0), level=each.level, column=column
            )
            yield blank.with_figures(each)


def _of_column(measures: list[Measure]) -> list[Line]:
    title = measures[0].title
    if yes := yes_level(measures[0].column):
        measures = [each for each in measures if each.level in (yes, None)]
    if len(measures) == 1 and measures[0].kind.main and measures[0].level in (yes, None):
        return [_line(f"{title}, {'mean' if measures[0].bounds else '%'}", measures[0])]
    own = (_line(m.level or m.term.capitalize(), m)._replace(indented=True) for m in measures)
    return [Line(title), *own]


def _line(label: str, measure: Measure) -> Line:
    figures = measure.figures
    assert figures
    cells: list[tuple[Figures | None, int]] = [(figures.overall, 0)]
    cells += [(figures, at) for at in range(len(measure.values))]
    shown = [
        measure.with_figures(own.about_population).shown(at) if own else Shown("")
        for own, at in cells
    ]
    values = [own.sampled(at) if own else Figure(None, None, None) for own, at in cells]
    return Line(label, False, shown, values, is_share=measure.bounds is None)
