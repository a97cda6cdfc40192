"""The holder's page, which sets a copy beside the real table. It is exact, so confidential."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.exact.observed import scaled
from privclust.handover.pages.crossings import MOST_CROSSED, crossings_of
from privclust.handover.pages.distributions import (
    BINS,
    TAIL,
    Distribution,
    missing_share,
    sample_size,
    sampled,
)
from privclust.handover.pages.regressions import Regression
from privclust.privacy.guarantee import Guarantee
from privclust.report.axes import Axis
from privclust.support.arrays import Floats
from privclust.support.html import render

MOST_DRAWN = 60
MOST_CORRELATED = 200
MOST_LISTED = 8
MOST_DOTS = 1500


class Compared(NamedTuple):
    distribution: Distribution
    missing: tuple[float, float]

    @property
    def difference(self) -> float:
        return max(self.distribution.gap, abs(self.missing[0] - self.missing[1]))


class Pair(NamedTuple):
    names: tuple[str, str]
    x: float
    """The correlation in the table."""
    y: float
    """In the copy."""

    @property
    def gap(self) -> float:
        return abs(self.x - self.y)


class Dot(NamedTuple):
    x: float
    y: float


def beside_page(
    real: pl.DataFrame,
    copy: pl.DataFrame,
    method: str,
    guarantee: Guarantee,
    *,
    note: str = "",
    lines: int | None = None,
    fits: Sequence[Regression] = (),
) -> str:
    """Columns are matched by name, and rows not at all. Categories are text; missing is null.

    `lines` is the copy's length, if only a sample of it is given.
    """
    tables = [{cells.name: cells for cells in frame} for frame in (real, copy)]
    names = [name for name in tables[0] if name in tables[1]]
    both = list(zip(*(sampled([table[name] for name in names]) for table in tables), strict=True))
    missing = [(missing_share(tables[0][name]), missing_share(tables[1][name])) for name in names]
    columns = [Compared(Distribution.of(*two), m) for two, m in zip(both, missing, strict=True)]
    numeric = [two for two in both if all(cells.dtype.is_numeric() for cells in two)]
    pairs = sorted(_pairs(numeric[:MOST_CORRELATED]), key=lambda pair: -pair.gap)
    return render(
        "beside.html",
        guarantee=Guarantee(kind="none"),
        promised=guarantee,
        method=method,
        note=note,
        sizes=(len(real), lines or len(copy)),
        sample=sample_size(len(names)),
        absent=[name for name in tables[0] if name not in tables[1]],
        compared=len(columns),
        columns=sorted(columns, key=lambda column: -column.difference)[:MOST_DRAWN],
        column_gap=_mean([column.distribution.gap for column in columns]),
        bins=BINS,
        tail=TAIL,
        fits=fits,
        crossings=crossings_of(both),
        most_crossed=MOST_CROSSED,
        correlated=(len(numeric[:MOST_CORRELATED]), len(numeric)),
        pairs=len(pairs),
        pair_gap=_mean([pair.gap for pair in pairs]),
        worst=pairs[:MOST_LISTED],
        dots=pairs[:: 1 + len(pairs) // MOST_DOTS],
        x=Axis("Correlation in the table", -1.05, 1.05),
        y=Axis("In the copy", -1.05, 1.05),
    )


def distances_page(
    distances: tuple[Floats, Floats],
    distortion: float,
    sizes: tuple[int, int],
    absent: Sequence[str],
    method: str,
    guarantee: Guarantee,
) -> str:
    """For a copy with columns of its own: the same pairs' distances in the table and in it."""
    before, after = (each / (_mean(each.tolist()) or 1) for each in distances)
    step = 1 + len(before) // MOST_DOTS
    dots = list(map(Dot, before[::step].tolist(), after[::step].tolist()))
    reach = 1.05 * max([1, *map(max, dots)])
    return render(
        "distances.html",
        guarantee=Guarantee(kind="none"),
        promised=guarantee,
        method=method,
        note="",
        sizes=sizes,
        absent=absent,
        distortion=distortion,
        dots=dots,
        x=Axis("Distance in the table, where the mean is 1", 0, reach),
        y=Axis("In the copy", 0, reach),
    )


def _mean(values: Sequence[float]) -> float:
    return float(np.mean(values)) if values else 0.0


def _pairs(columns: Sequence[tuple[pl.Series, ...]]) -> list[Pair]:
    if len(columns) < 2:
        return []
    real, copy = (_correlations(table) for table in zip(*columns, strict=True))
    names = [two[0].name for two in columns]
    # A column that the copy made constant has lost its correlations.
    copy = np.nan_to_num(copy)
    return [
        Pair((names[one], names[other]), float(real[one, other]), float(copy[one, other]))
        for one, other in np.argwhere(np.triu(np.isfinite(real), 1)).tolist()
    ]


def _correlations(columns: Sequence[pl.Series]) -> Floats:
    """Pearson's, each over the rows that have both cells. NaN where a column does not vary."""
    rows = np.column_stack([cells.cast(pl.Float64).to_numpy() for cells in columns])
    known, points = np.isfinite(rows).astype(float), scaled(rows)
    points = (points - points.sum(axis=0) / max(len(points), 1)) * known
    counts, sums = np.maximum(known.T @ known, 1), points.T @ known
    squares = (points**2).T @ known
    spreads = squares - sums**2 / counts
    spreads[spreads <= 1e-9 * squares] = np.nan
    products = points.T @ points - sums * sums.T / counts
    return np.asarray(np.clip(products / np.sqrt(spreads * spreads.T), -1, 1))
