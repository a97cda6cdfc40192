"""A column's distribution in one table or two, in common bins, for `distributions.html`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from privclust.support.arrays import Floats, Ints
from privclust.support.numbers import UNKNOWN, format_value

BINS = 20
TAIL = 0.005
"""The share at each end that joins the outer bin, so that one huge value cannot flatten a chart."""
MOST_LEVELS = 6
_CELLS, _LEAST_ROWS, _MOST_ROWS = 5_000_000, 20_000, 200_000


def sample_size(width: int) -> int:
    return int(np.clip(_CELLS // max(width, 1), _LEAST_ROWS, _MOST_ROWS))


def sampled(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """The same rows of each, and the same on every run."""
    size = sample_size(len(columns))
    if not columns or len(columns[0]) <= size:
        return list(columns)
    rows = np.sort(np.random.default_rng(0).choice(len(columns[0]), size, replace=False))
    return [cells.gather(rows) for cells in columns]


@dataclass(frozen=True)
class Distribution:
    name: str
    shares: Floats
    """Of the filled cells: a row for each table, and a column for each bin or level."""
    levels: Sequence[str] = ()
    """Of a category, commonest first."""
    ends: Sequence[str] = ()
    """Of a number's bins."""
    means: Sequence[str] = ()

    @classmethod
    def of(cls, *tables: pl.Series) -> Self:
        """The first table that has a filled cell sets the bins."""
        name = tables[0].name
        if all(cells.dtype.is_numeric() for cells in tables):
            return cls._of_numbers(name, [cells.cast(pl.Float64).to_numpy() for cells in tables])
        texts = [cells.cast(pl.String).drop_nulls().alias("level") for cells in tables]
        tallies = [dict(cells.value_counts().iter_rows()) for cells in texts]
        levels = sorted(set().union(*tallies), key=lambda one: (-tallies[0].get(one, 0), one))
        counts = [[tally.get(level, 0) for level in levels] for tally in tallies]
        return cls(name, _shares(counts), levels)

    @classmethod
    def _of_numbers(cls, name: str, tables: list[Floats]) -> Self:
        tables = [values[np.isfinite(values)] for values in tables]
        first = next(filter(len, tables), None)
        if first is None:
            return cls(name, np.zeros((len(tables), 0)))
        low, high = np.quantile(first, [TAIL, 1 - TAIL], method="nearest").tolist()
        if low == high:
            low, high = float(first.min()), float(first.max())
        span = min(high - low, np.finfo(float).max) or abs(high) or 1
        if (first % 1 == 0).all() and high - low < 2 * BINS:  # a bin for each whole number
            edges, span = low + 0.5 + np.arange(high - low), 100
        else:
            steps = np.arange(1, BINS) / BINS
            edges = np.sort(low * (1 - steps) + high * steps)
        bins = (np.searchsorted(edges, values) for values in tables)
        return cls(
            name,
            _shares([np.bincount(each, minlength=len(edges) + 1) for each in bins]),
            ends=[format_value(end, span) for end in (low, high)],
            means=[_mean(values, min(span, high - low or span)) for values in tables],
        )

    @property
    def gap(self) -> float:
        """The total variation distance between two tables, or 1 if only one has filled cells.

        >>> Distribution.of(pl.Series(list("aabb")), pl.Series(list("abbb"))).gap
        0.25
        """
        one, other = self.shares
        return 1.0 if one.any() != other.any() else float(np.abs(one - other).sum() / 2)

    @property
    def heights(self) -> list[list[float]]:
        return list((self.shares / self.shares.max()).tolist())

    @property
    def rows(self) -> list[tuple[str, list[float]]]:
        """The commonest levels with their shares, and then all others as one."""
        shown = len(self.levels) if len(self.levels) <= MOST_LEVELS else MOST_LEVELS - 1
        rows = list(zip(self.levels[:shown], self.shares.T.tolist(), strict=False))
        if rest := len(self.levels) - shown:
            rows.append((f"{rest:,} others", self.shares[:, shown:].sum(axis=1).tolist()))
        return rows


def _shares(counts: Sequence[Sequence[int] | Ints]) -> Floats:
    table = np.array(counts, float)
    return np.asarray(table / np.maximum(table.sum(axis=1, keepdims=True), 1))


def _mean(values: Floats, span: float) -> str:
    return format_value(float((values / len(values)).sum()), span) if len(values) else UNKNOWN


def missing_share(cells: pl.Series) -> float:
    return cells.null_count() / max(len(cells), 1)
