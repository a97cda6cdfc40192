"""One column over the whole table: its fine bins, and the coarser ones that segments tell apart."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, assert_never

import numpy as np

from privclust.clustering.scaling import bent, unbent
from privclust.model.space import Bounds
from privclust.publish.synthesis.denoising import denoise_counts, fit_bell
from privclust.schema.columns import CategoryColumn, CollectedColumn, Column, NumberColumn
from privclust.support.arrays import Floats, Ints, Mask
from privclust.support.follow_up import packed

TIME_STEPS = 10  # of a time to an event: detail, against noise in each
_CROWDED_BINS, _CROWDED = 3, 0.6  # so many first bins, with this share, call for a log scale
_SIGNIFICANT = 3  # in deviations, for a run of bins to hold anyone
_SPIKED = 0.5  # the share at zero that calls for one too
_KNEES_IN_A_MEDIAN = 5  # of an amount: detail near zero, against wasted bins
_TAIL = 20  # in medians, how far an amount is followed past estimated bounds
_LEAST_SIGNAL = 80  # the units over the noise, below which a thin tail looks like none
_SIGNAL_A_BIN = 2  # the same, where a column is mostly missing, and its bins are fine
_FAINT = 0.15  # in deviations, where a bell's tail is cut
_FLAG_SPAN = 4  # the whole numbers that a flag's estimated bounds can hold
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
            case NumberColumn(event=str(), bounds=(_, longest)):
                steps = np.linspace(0, longest, TIME_STEPS + 1)
                events = packed(np.append(steps, longest + 1)[::-1], True)
                ends, knee, whole = np.hstack([events, steps, longest]), 0.0, False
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

    def measured(self, noisy: Floats, deviation: float, total: float) -> Self:
        """Noise in an empty bin far out would outweigh all the real values in a mean."""
        noisy, spread = noisy.copy(), np.flatnonzero(~self._atoms)
        if self.knee and len(spread) > 1:
            noisy[spread] = _smoothed(noisy[spread], deviation, self.places[spread])
            top = len(self.ends) - 2
            noisy[top] *= noisy[top] > _SIGNIFICANT * deviation or top in spread
            counts = noisy.clip(0)
            return replace(self, shares=counts / counts.sum()) if counts.any() else self
        filled, least = total - max(noisy[-1], 0), max(_LEAST_SIGNAL, _SIGNAL_A_BIN * len(noisy))
        if not self.levels and filled > least * deviation:
            may_be_flag = self.whole and self.ends[-1] - self.ends[0] <= _FLAG_SPAN
            beyond = _beyond_the_values(noisy[:-1], deviation, self._atoms, int(not may_be_flag))
            if noisy[:-1][beyond].sum() < _SIGNIFICANT * deviation * math.sqrt(beyond.sum()):
                noisy[:-1][beyond] = -1e18
        return replace(self, shares=on_simplex(noisy, total) / total)

    def as_amount(self, bounds: Bounds, deviation: float) -> Bounds | None:
        """Bounds on a log scale, if it is mostly zero, or the rest crowds into a few first bins.

        `deviation` is that of a share.
        """
        step, spread = float(np.diff(self.ends).max()), self.shares[1:-1]
        is_spiked = self.shares[0] > _SPIKED
        is_crowded = not self.knee and spread[:_CROWDED_BINS].sum() > _CROWDED * spread.sum()
        is_amount = -0.5 <= self.ends[0] <= 0 and step > self.whole and spread.sum() > 5 * deviation
        fills_bounds = (
            bounds.source == "declared" and not bounds.focus and spread[-1] > 2 * deviation
        )
        if (
            fills_bounds
            or _LEAST_SIGNAL * deviation > 1
            or not (is_amount and (is_spiked or is_crowded))
        ):
            return None
        middle = 1 + int(np.searchsorted(spread.cumsum(), spread.sum() / 2))
        median = float(self.ends[middle : middle + 2].mean())
        knee = self.knee or median / (_KNEES_IN_A_MEDIAN * (10 if middle == 1 else 1))
        upper = bounds.upper if bounds.source == "declared" else max(bounds.upper, _TAIL * median)
        return bounds.model_copy(update={"knee": knee, "focus": None, "upper": upper})

    @property
    def _atoms(self) -> Mask:
        """The bins that hold only a bound, or zero."""
        if not self.whole:
            return np.asarray(np.diff(self.ends) == 0)
        atoms = self.ends[:-1] == -0.5
        atoms[[0, -1]] = True
        return np.asarray(atoms)

    def bins_of(self, values: Floats) -> Ints:
        return np.where(
            np.isnan(values), len(self.ends) - 1, self.cuts.searchsorted(values, "right")
        )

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


def _smoothed(noisy: Floats, deviation: float, places: Floats) -> Floats:
    """Towards a bell on the column's scale, whose tail goes on where the counts are lost."""
    expected = fit_bell(noisy, deviation, places)
    expected *= expected > _FAINT * deviation
    beyond = _beyond_the_values(noisy, deviation, np.zeros(len(noisy), bool), room=0)
    return np.where(beyond, expected, denoise_counts(noisy[None], deviation, expected[None])[0])


def _beyond_the_values(noisy: Floats, deviation: float, atoms: Mask, room: int = 1) -> Mask:
    """The bins more than `room` past the outermost run that stands out from the noise."""
    held = noisy > _SIGNIFICANT * deviation
    spread = np.where(atoms, 0, noisy)
    for width in (2, 4, 8):
        # The bins of a run must each look filled, or one full bin would vouch for its neighbours.
        sums = np.convolve(np.minimum(spread, 2 * deviation), np.ones(width))[width // 2 :]
        held |= sums[: len(noisy)] > (_SIGNIFICANT - 0.5) * deviation * math.sqrt(width)
    places, bins = np.flatnonzero(held), np.arange(len(noisy))
    return (bins < places[0] - room) | (bins > places[-1] + room) if len(places) else held


def on_simplex(noisy: Floats, total: float) -> Floats:
    """The nearest counts that are not negative, and add up. Most empty bins come out empty."""
    ranked = np.sort(noisy, axis=None)[::-1]
    excess = (ranked.cumsum() - total) / np.arange(1, len(ranked) + 1)
    return np.asarray(np.maximum(noisy - excess.max(), 0))
