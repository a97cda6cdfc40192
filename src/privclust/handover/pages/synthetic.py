"""The page that travels with a synthetic copy: what it kept, and how noisy that is."""

from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.estimators.synthesizer import PrivateSynthesizer
from privclust.handover.pages.copy import cards_of
from privclust.report.spending import steps_of
from privclust.schema.columns import CategoryColumn, DateColumn
from privclust.schema.constraints import constraints_of
from privclust.support.html import render
from privclust.support.numbers import format_value
from privclust.tables.lines import dated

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
    drawn = [names[at] for at in population.positions]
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
        links=[(drawn[link.parent], drawn[child]) for child, link in population.links.items()],
        outcomes=drawn[len(population.margins) :],
        ruled=[names[rule.child] for rule in constraints_of(model.columns_)],
        kept=[_kept(model, name) for name in names[:MOST_LISTED]],
        **cards_of(some),
    )


def _kept(model: PrivateSynthesizer, name: str) -> Kept:
    column = model.columns_[name]
    if isinstance(column, CategoryColumn):
        return Kept(name, "category", f"{len(column.categories):,} levels")
    if name not in model.bounds_:
        return Kept(name, "time to an event, beside a flag for the event", "its declared bounds")
    bounds = model.bounds_[name]
    form = f"{column.since} since a date" if isinstance(column, DateColumn) else "number"
    if bounds.source == "unknown":
        return Kept(name, form, "left empty")
    if other := getattr(column, "at_least", None) or getattr(column, "at_most", None):
        return Kept(name, form, f"a gap from {other}")
    form = f"date (ranges are in {form})" if name in dated(model.columns_) else form
    lower, upper = bounds.focus or (bounds.lower, bounds.upper)
    ends = " to ".join(format_value(end, upper - lower) for end in (lower, upper))
    source = "where the noisy counts lay" if bounds.focus else bounds.source
    return Kept(name, form + ", on a log scale" * bool(bounds.knee), f"{ends} ({source})")
