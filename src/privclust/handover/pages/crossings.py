"""Every pair of columns as a table of counts, in the real table and in a copy."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from privclust.support.arrays import Floats, Ints

MOST_CROSSED = 100
_FIFTHS = 0.2, 0.4, 0.6, 0.8
_LEVELS = 12
_BINS = _LEVELS + 2


class Crossing(NamedTuple):
    names: tuple[str, str]
    real: float
    copy: float
    """Cramér's V in each."""
    gap: float
    """The share of the copy's lines that would have to move."""


def crossings_of(columns: Sequence[tuple[pl.Series, ...]]) -> list[Crossing]:
    """From the pair that differs most."""
    coded = {both[0].name: _bins(both) for both in columns[:MOST_CROSSED] if min(map(len, both))}
    found = []
    for a, b in combinations(coded, 2):
        real, copy = (
            np.bincount(x * _BINS + y, minlength=_BINS**2).reshape(_BINS, _BINS) / len(x)
            for x, y in zip(coded[a], coded[b], strict=True)
        )
        found.append(Crossing((a, b), _strength(real), _strength(copy), abs(real - copy).sum() / 2))
    return sorted(found, key=lambda each: -each.gap)


def _bins(both: Sequence[pl.Series]) -> list[Ints]:
    """The table's fifths, or its commonest levels and the rest; and a last for missing cells."""
    real = both[0].drop_nulls()
    if all(each.dtype.is_numeric() for each in both):
        cuts = np.quantile(real.to_numpy(), _FIFTHS, method="lower") if len(real) else np.empty(0)
        bins = [np.searchsorted(cuts, each.to_numpy()) for each in both]
    else:
        common = real.cast(pl.String).alias("level").value_counts(sort=True)["level"][:_LEVELS]
        places = list(range(len(common)))
        bins = [
            e.cast(pl.String).replace_strict(common, places, default=_LEVELS).to_numpy()
            for e in both
        ]
    return [
        np.where(e.is_null(), _BINS - 1, own).astype(np.intp)
        for e, own in zip(both, bins, strict=True)
    ]


def _strength(shares: Floats) -> float:
    shares = shares[shares.any(axis=1)][:, shares.any(axis=0)]
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    return float(
        np.sqrt(((shares - expected) ** 2 / expected).sum() / max(min(shares.shape) - 1, 1))
    )
