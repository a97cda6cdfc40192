"""One column over the whole table: its fine bins, and the coarser ones that segments tell apart."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, assert_never

import numpy as np

from privclust.clustering.scaling import bent, unbent
from privclust.model.space import Bounds
from privclust.schema.columns import CategoryColumn, CollectedColumn, Column, NumberColumn
from privclust.support.arrays import Floats, Ints

COARSE_BINS = 20  # of a number in a segment: detail, against noise in each


@dataclass(frozen=True)
class Marginal:
    """Arrays with an entry for each bin end with one for the missing cells."""

    levels: tuple[str, ...]
    ends: Floats
    """Of the fine bins. A bin with equal ends holds that one value, such as zero or a bound."""
    knee: float
    whole: bool
    shares: Floats
    """Of the units, in each fine bin."""

    @classmethod
    def of(cls, column: Column, bounds: Bounds | None, bins: int) -> Self:
        """With even shares, until they are measured."""
        levels: tuple[str, ...] = ()
        match column:
            case CategoryColumn(categories=levels):
                ends, knee, whole = np.arange(len(levels) + 1) - 0.5, 0.0, True
            case NumberColumn():
                assert bounds
                (lower, upper), knee = (
                    bounds.focus or (bounds.lower, bounds.upper),
                    bounds.knee or 0,
                )
                whole = column.is_whole and math.ceil(lower) <= upper
                ends = _bin_ends(lower, upper, knee, whole, bins)
            case CollectedColumn():
                raise AssertionError("sets and vectors were left out")
            case _:
                assert_never(column)
        return cls(levels, ends, knee, whole, np.full(len(ends), 1 / len(ends)))

    @property
    def cuts(self) -> Floats:
        inner = self.ends[1:-1]
        if self.levels:
            return inner + 0.5  # a person's tied levels lie in the fraction above their own
        # A value that is meant to lie on an edge may have been rounded to just under it.
        room = 1e-9 * np.minimum(np.diff(self.ends)[:-1], np.diff(self.ends)[1:])
        return np.where(inner == self.ends[:-2], np.nextafter(inner, np.inf), inner - room)

    def measured(self, noisy: Floats, total: float) -> Self:
        return replace(self, shares=on_simplex(noisy, total) / total)

    @cached_property
    def places(self) -> Floats:
        """The middle of each fine bin of values, from 0 to 1 on the column's scale."""
        ends = bent(self.ends, self.knee) / 2
        middles = (ends[1:] - ends[0]) / 2 + (ends[:-1] - ends[0]) / 2
        return np.asarray(middles / (ends[-1] - ends[0] or 1))

    @cached_property
    def groups(self) -> Ints:
        """The coarse bin of each fine one. They are narrower where the values crowd."""
        if self.levels:
            return np.arange(len(self.shares))
        shares = self.shares[:-1] / max(self.shares[:-1].sum(), 1e-12)
        along = (shares.cumsum() - shares / 2 + self.places) / 2
        groups = np.unique((along * COARSE_BINS).astype(int), return_inverse=True)[1]
        return np.append(groups, groups[-1] + 1)

    @property
    def coarse_cuts(self) -> tuple[float, ...]:
        return tuple(self.cuts[np.diff(self.groups[:-1]) > 0].tolist())

    @cached_property
    def coarse_shares(self) -> Floats:
        return np.asarray(np.bincount(self.groups, self.shares), np.float64)

    @property
    def coarse_places(self) -> Floats:
        groups, weights = self.groups[:-1], self.shares[:-1] + 1e-12
        return np.bincount(groups, weights * self.places) / np.bincount(groups, weights)

    def refined(self, coarse: Floats) -> Floats:
        """Rows of shares of the coarse bins, as shares of the fine ones."""
        within = self.shares + 1e-12
        return coarse[:, self.groups] * within / np.bincount(self.groups, within)[self.groups]

    def values(self, bins: Ints, fractions: Floats) -> Floats:
        """So far through each of these fine bins."""
        ends = np.append(bent(self.ends, self.knee), np.nan)
        values = unbent(ends[bins] * (1 - fractions) + ends[bins + 1] * fractions, self.knee)
        if self.whole:
            return np.asarray(np.rint(values).clip(self.ends[0] + 0.5, self.ends[-1] - 0.5) + 0.0)
        step = self.knee or (self.ends[-1] / 2 - self.ends[0] / 2) or 1
        digits = int(np.clip(4 - np.floor(np.log10(step)), 0, 300))  # more would only be noise
        return values.round(digits).clip(self.ends[0], self.ends[-1])


def _bin_ends(lower: float, upper: float, knee: float, whole: bool, bins: int) -> Floats:
    """Even on the column's scale. The bounds and zero, where values pile up, get their own bins."""
    first, last = bent(np.array([lower, upper]), knee)
    inner = unbent(np.linspace(first, last, bins + 1), knee)[1:-1]
    atoms = np.array([lower, upper, *[0.0] * (lower < 0 < upper)])
    if whole:
        atoms = np.clip(atoms.round(), np.ceil(lower), np.floor(upper))
        inner = np.ceil(inner).clip(atoms[0], atoms[1])
        return np.asarray(np.unique(np.hstack([inner, atoms, atoms + 1])) - 0.5)
    atoms = np.unique(atoms)
    return np.sort(np.hstack([np.union1d(inner.clip(lower, upper), atoms), atoms]))


def on_simplex(noisy: Floats, total: float) -> Floats:
    """The nearest counts that are not negative, and add up. Most empty bins come out empty."""
    ranked = np.sort(noisy, axis=None)[::-1]
    excess = (ranked.cumsum() - total) / np.arange(1, len(ranked) + 1)
    return np.asarray(np.maximum(noisy - excess.max(), 0))
