"""Each outcome's regression on the other columns, in the table and in a copy. It is exact."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from privclust.publish.synthesis.outcomes import LEAST_SHARE, MOST_PREDICTORS, modelled_outcomes
from privclust.schema.columns import Columns
from privclust.support.arrays import Floats
from privclust.tables.lines import event_names

MOST_LINES, MOST_TERMS = 50_000, 12


class Regression(NamedTuple):
    outcome: str
    measure: str
    terms: list[tuple[str, float, float]]
    """Each with its figure in the table and in the copy, from the one that differs most."""


def regressions_of(real: pl.DataFrame, copy: pl.DataFrame, columns: Columns) -> list[Regression]:
    outcomes, events, found = modelled_outcomes(columns), event_names(columns), []
    drawn = sorted(columns, key=outcomes.__contains__)
    for name in outcomes:
        tables = [t.filter(t[name].is_not_null()) for t in (real, copy)]
        tables = [t.sample(min(len(t), MOST_LINES), seed=0) for t in tables]
        others = [each for each in drawn if each != name and each not in events][-MOST_PREDICTORS:]
        if min(t[events.get(name, name)].n_unique() for t in tables) < 2:
            continue
        if terms := [term for other in others for term in _terms([t[other] for t in tables])]:
            found.append(_fitted(name, events.get(name), tables, terms))
    return found


def _fitted(
    name: str, event: str | None, tables: list[pl.DataFrame], terms: list[tuple[str, list[Floats]]]
) -> Regression:
    cells, slopes = tables[0][name], []
    is_flag = not event and (cells.dtype == pl.String or cells.n_unique() == 2)
    level = cells.max() if cells.n_unique() == 2 else cells.mode().min()
    for at, table in enumerate(tables):
        design, own = np.column_stack([each[at] for _, each in terms]), table[name]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            if event:
                times = own.to_numpy().clip(1e-3 * own.to_numpy().mean() or 1)
                rates = table[event].to_numpy() / times
                model = PoissonRegressor(alpha=1e-9, solver="newton-cholesky").fit(
                    design, rates, times
                )
            elif is_flag and 0 < (own == level).sum() < len(own):
                model = LogisticRegression(C=10, max_iter=300).fit(design, own == level)
            else:
                model = Ridge().fit(
                    design, own == level if is_flag else own.cast(pl.Float64).clip(-1e99, 1e99)
                )
        slopes.append(np.ravel(model.coef_))
    worst = np.argsort(-abs(slopes[0] - slopes[1]))[:MOST_TERMS]
    shown = np.exp(np.clip(slopes, -20, 20)) if event or is_flag else np.array(slopes)
    return Regression(
        f"{name} = {level!s}" if is_flag else name,
        "Rate ratio" if event else "Odds ratio" if is_flag else "Difference",
        [(terms[at][0], *shown[:, at]) for at in worst],
    )


def _terms(both: list[pl.Series]) -> Iterator[tuple[str, list[Floats]]]:
    """The table's own mean, spread and commonest level set them for both."""
    real = both[0].drop_nulls()
    if real.dtype == pl.String:
        counts = real.alias("level").value_counts(sort=True).rows()
        for level, count in counts[1:]:
            if count >= LEAST_SHARE * len(real):
                cells = [each.eq_missing(level).to_numpy().astype(np.float64) for each in both]
                yield f"{real.name} = {level}, against {counts[0][0]}", cells
    elif real.n_unique() > 1:
        values = real.to_numpy().astype(np.float64)
        step = float(f"{np.ptp(values) if real.n_unique() == 2 else values.std():.1g}")
        if 0 < step < np.inf:
            cells = [
                np.nan_to_num((each.cast(pl.Float64).to_numpy() - values.mean()) / step)
                for each in both
            ]
            yield f"{real.name}, for each {step:,.12g}", cells
