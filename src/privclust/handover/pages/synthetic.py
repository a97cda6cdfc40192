"""The page that travels with a synthetic copy: what it kept, and how noisy that is."""

from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.estimators.synthesizer import PrivateSynthesizer
from privclust.handover.pages.copy import cards_of
from privclust.report.spending import steps_of
from privclust.schema.columns import CategoryColumn, DateColumn
from privclust.support.html import render
from privclust.support.numbers import format_value

MOST_LISTED = 200
_TWO_SIDED = 2
_CLEAR = 5
"""In standard deviations of the noise."""


class Kept(NamedTuple):
    name: str
    form: str
    span: str


def synthetic_page(model: PrivateSynthesizer, some: pl.DataFrame, digest: str) -> str:
    """It is as private as the model, from which alone it is made. `some` are of its lines."""
    population, names = model.population_, list(model.columns_)
    pooled, within = population.noise
    return render(
        "synthetic.html",
        guarantee=model.guarantee_,
        published="protected.csv",
        digest=digest,
        steps=steps_of(model.guarantee_.draws),
        notes=model.notes_,
        lines=model.n_lines_,
        width=len(names),
        segments=len(population.sizes),
        typical=round(float(np.median(population.sizes))),
        pooled=max(round(_TWO_SIDED * pooled), 1),
        within=max(round(_TWO_SIDED * within), 1),
        rarest=max(round(_CLEAR * pooled), 1),
        correlated=population.correlations is not None,
        links=[(names[link.parent], names[child]) for child, link in population.links.items()],
        kept=[_kept(model, name) for name in names[:MOST_LISTED]],
        **cards_of(some),
    )


def _kept(model: PrivateSynthesizer, name: str) -> Kept:
    column = model.columns_[name]
    if isinstance(column, CategoryColumn):
        return Kept(name, "category", f"{len(column.categories):,} levels")
    bounds = model.bounds_[name]
    form = f"{column.since} since a date" if isinstance(column, DateColumn) else "number"
    if bounds.source == "unknown":
        return Kept(name, form, "left empty")
    lower, upper = bounds.focus or (bounds.lower, bounds.upper)
    ends = " to ".join(format_value(end, upper - lower) for end in (lower, upper))
    source = "where the noisy counts lay" if bounds.focus else bounds.source
    return Kept(name, form + ", on a log scale" * bool(bounds.knee), f"{ends} ({source})")
