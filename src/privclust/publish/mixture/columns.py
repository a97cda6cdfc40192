"""Which columns are numbers and which are questions, with a noisy histogram of each."""

import math
from dataclasses import dataclass
from typing import NamedTuple, assert_never

import numpy as np

from privclust.curator.queries.counts import Places
from privclust.model.rules.likeliest import Number, Question
from privclust.model.space import Bounds
from privclust.publish.prepare.lattice import find_whole
from privclust.publish.prepare.steps import Prepared
from privclust.schema.columns import CategoryColumn, CollectedColumn, NumberColumn
from privclust.support.arrays import Floats

_BINS = 24
_MOST_WHOLE_VALUES = 13
"""With more, a Gaussian serves whole numbers better than a probability for each."""
_GIVEN = 3  # in deviations, for an end of a scale: false answers, against rare ones
_QUANTILES = (0.25, 0.5, 0.75)
_DEEP = 0.5  # a valley's height, over its lower rim's


class Histogram(NamedTuple):
    """Of one column's recorded values."""

    position: int
    cuts: Floats
    counts: Floats
    values: Floats
    """What each bin stands for: a number scaled from 0 to 1, or a question's own value."""

    @property
    def shares(self) -> Floats:
        """Noise adds as much as it takes, so the negative counts are taken off the others."""
        falling = np.sort(self.counts)[::-1]
        excess = (falling.cumsum() - max(self.counts.sum(), 1)) / np.arange(1, len(falling) + 1)
        kept = np.maximum(self.counts - excess.max(), 0)
        return np.asarray(kept / kept.sum())

    @property
    def mean(self) -> float:
        return float(self.shares @ self.values)

    @property
    def variance(self) -> float:
        return float(self.shares @ (self.values - self.mean) ** 2 + 1 / (12 * _BINS**2))

    def in_quarters(self) -> "Histogram":
        """As a question whose levels are about equally common."""
        shares = self.shares
        nearest = abs(shares.cumsum()[:-1, None] - _QUANTILES).argmin(axis=0)
        starts = np.unique([0, *(nearest + 1)])
        masses = np.add.reduceat(shares + 1e-9, starts)
        values = np.add.reduceat((shares + 1e-9) * self.values, starts) / masses
        counts = np.add.reduceat(self.counts, starts)
        return Histogram(self.position, self.cuts[starts[1:] - 1], counts, values)

    def has_valley(self, deviation: float) -> bool:
        counts = self.counts[1:-1]  # clipping piles the tails up at the bounds
        rims = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        return bool(np.any(counts + 4 * np.sqrt(deviation**2 + abs(counts)) < _DEEP * rims))


@dataclass(frozen=True)
class Variables:
    numbers: dict[Number, Histogram]
    questions: dict[Question, Histogram]
    deviation: float
    """Of the noise on each count."""

    @property
    def units(self) -> float:
        """About how many have any value."""
        each = [h.counts.sum() for h in (*self.numbers.values(), *self.questions.values())]
        return max(float(np.quantile(each, 0.75)), 1)

    def recorded(self, histogram: Histogram) -> float:
        return float(np.clip(histogram.counts.sum() / self.units, 0.2, 1))


def measure_variables(prepared: Prepared, share: float) -> Variables:
    variables = _variables(prepared)
    cuts = tuple(tuple(_cuts(each).tolist()) for each in variables)
    query = Places(positions=tuple(each.position for each in variables), cuts=cuts)
    (noisy,), deviation = prepared.curator.ask(query, share, "Columns' histograms")
    found, names = Variables({}, {}, deviation), list(prepared.curator.schema.columns)
    for each, tally in zip(variables, np.split(noisy, np.cumsum(query.sizes)), strict=False):
        if isinstance(each, Question):
            counts, name = tally[:-1], names[each.position]
            if name in prepared.bounds and prepared.bounds[name].source == "estimated":
                each, counts = _without_empty_ends(each, counts, deviation)
            values = np.ceil(each.start) + np.arange(each.levels)
            found.questions[each] = Histogram(each.position, _cuts(each), counts, values)
        else:
            middles = (np.arange(_BINS) + 0.5) / _BINS
            found.numbers[each] = Histogram(each.position, _cuts(each), tally[:-1], middles)
    return found


def _without_empty_ends(scale: Question, counts: Floats, noise: float) -> tuple[Question, Floats]:
    """Estimated bounds reach past a scale, and noise would give people the answers there."""
    given = np.flatnonzero(counts > _GIVEN * noise)
    if len(given) < 2:
        return scale, counts
    first, end = int(given[0]), int(given[-1]) + 1
    return Question(scale.position, end - first, scale.start + first), counts[first:end]


def _variables(prepared: Prepared) -> list[Number | Question]:
    bounds = {name: b for name in prepared.recorded if _varies(b := prepared.bounds[name])}
    wholes = {
        name: range(math.ceil(b.axis.lower), math.floor(b.axis.upper) + 1)
        for name, b in bounds.items()
    }
    few = (name for name, own in wholes.items() if 1 < own.stop - own.start <= _MOST_WHOLE_VALUES)
    scales = find_whole(prepared, few)
    found: list[Number | Question] = []
    for at, (name, column) in enumerate(prepared.curator.schema.columns.items()):
        match column:
            case CategoryColumn():
                found += [Question(at, len(column.categories))] * bool(column.weight)
            case NumberColumn() if name in scales:
                found.append(Question(at, len(wholes[name]), wholes[name].start - 0.5))
            case NumberColumn():
                found += [Number(at, *bounds[name].axis[:3])] if name in bounds else []
            case CollectedColumn():
                pass
            case _:
                assert_never(column)
    # Where no column varies, one stands for them all.
    return found or [Question(prepared.space.numeric[0], 1, prepared.space.axes[0].lower)]


def _varies(bounds: Bounds) -> bool:
    return bounds.source != "unknown" and bounds.axis.upper > bounds.axis.lower


def _cuts(variable: Number | Question) -> Floats:
    if isinstance(variable, Question):
        return variable.start + np.arange(1.0, variable.levels)
    return variable.scaler.unscale(np.arange(1, _BINS)[:, None] / _BINS)[:, 0]
