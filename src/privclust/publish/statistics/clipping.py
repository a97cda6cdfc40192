"""Clipping for means: a unit's residual, over all columns, is clipped to its segment's radius.

A column with a long tail is measured in longer steps, and so has a longer radius of its own.

The norm is L1 under pure ε, and otherwise L2. *Room* is how far past its estimated bounds, in
spans, a value is followed.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from privclust.clustering.density import typical
from privclust.curator.curator import Answer
from privclust.curator.kernels.histograms import PARTS
from privclust.curator.kernels.residuals import LENGTHS, REACH
from privclust.model.record import Record, microclusters_of
from privclust.model.space import slopes
from privclust.publish.stand_ins import StandIns
from privclust.publish.statistics.base import Context
from privclust.publish.statistics.columns import Numbers
from privclust.publish.statistics.intervals import Interval, Noisy, ratio
from privclust.support.arrays import Floats

LEAST_ROOM, ROOM, MOST_ROOM = 0.25, 4, 1000
"""As the noise allows: less bias from far values, against less noise."""
NEGLIGIBLE_NOISE = 0.004
"""On a mean, in its segment's spreads. Up to it, a longer radius is taken to cost nothing."""
NEGLIGIBLE_FOR_OUTCOMES = 0.1 * NEGLIGIBLE_NOISE
"""The same, in an outcome's spans."""
L1_GROWTH = 0.7
"""A residual's squared L1 norm over its squared L2 norm, for each column. It is 2/π if normal."""
LEAST_SPREAD = 0.7
"""Of the typical segment's, as a smaller one may be chance: less clipping, against less noise."""
SIGNIFICANT_BIN = 2.8
"""In deviations, for the histogram of norms: seeing a thin tail, against following a fluke."""
RECOUNTED_BIN = {False: 3.0, True: 3.8}
"""The same for the columns' histograms, which have more bins to be fooled by; by `pure`."""
TAIL_BINS, SLOWEST_DECAY = 4, 0.6
"""The bins that make up the tail, and the most that each is taken to be of the one before."""
BIAS_AVERSION = 8
"""How many times smaller than a count's noise the tail's clipped excess should be."""
VISIBLE_SIZE, MOST_STRETCH = 10, 4
"""A segment of fewer deviations could hide in the tail, so its radius grows, up to this factor."""
BULK = 0.9
"""The share of the units whose residuals are not in the tail."""
OWN_TAIL = 2.5
"""A column's radius, over the bulk's, from which it has a tail of its own."""
UNSEEN_ROOM, UNSEEN_RADII = 1.5, 3
"""How far off clipped values may lie, in room and, on a log scale, in radii: coverage, or width."""

_STAND_INS = 1000
_LOG_BIN_WIDTH = float(np.log(LENGTHS[1] / LENGTHS[0]))
_WITHIN = np.count_nonzero(LENGTHS <= 1)  # the bins inside the radius


@dataclass(frozen=True)
class Clipping:
    """Where residuals are measured from, and how long they may be."""

    context: Context
    numbers: Numbers
    centres: Floats
    """For each segment and column, in the column's own units."""
    spans: Floats
    """The same: the step that counts as 1. On a log scale it grows with the centre."""
    radii: Floats
    """Each segment's clipping radius, in spans."""
    limits: Floats
    """What each value is clipped to first."""
    unseen: float = 0
    """The share of units that may lie beyond the radius, hidden by the noise."""

    @classmethod
    def at_centres(cls, context: Context, numbers: Numbers) -> Self:
        """For columns that were clustered on, and so lie near the release's centres."""
        release = context.release
        which = [release.columns.index(name) for name in numbers.names]
        centres, bounds = np.array(release.centers)[:, which], [release.bounds[at] for at in which]
        constant = numbers.spans > numbers.upper - numbers.lower
        spans = np.where(constant, numbers.spans, slopes(bounds, centres))
        radii = segment_spreads(release) * (np.sqrt(L1_GROWTH * len(which)) if context.pure else 1)
        return cls(context, numbers, centres, spans, radii, numbers.limits(ROOM))

    @classmethod
    def at_limits(cls, context: Context, numbers: Numbers, noise: float) -> Self:
        """For outcomes, whose few far values are often what matters. `noise` is in spans."""
        room = float(np.clip(NEGLIGIBLE_FOR_OUTCOMES / noise, LEAST_ROOM, MOST_ROOM))
        limits = numbers.limits(room)
        centres = np.tile(limits.mean(axis=0), (context.rule.segments, 1))
        return cls(context, numbers, centres, centres, np.empty(0), limits).covering(room)

    def covering(self, room: float) -> Self:
        """With radii that clip nothing. Each column is then best measured in its whole range."""
        whole = replace(self, spans=np.tile(self.numbers.spans, (len(self.centres), 1)))
        return replace(whole, radii=whole.covering_radii(room))

    @property
    def query_fields(self) -> dict[str, Any]:
        return {
            "labeller": self.context.rule,
            "positions": self.numbers.positions,
            "limits": self.limits,
            "centres": self.centres,
            "units": self.radii[:, None] * self.spans,
            "pure": self.context.pure,
        }

    def covering_radii(self, room: float) -> Floats:
        """The radii that clip nothing within the bounds and this much room."""
        lower, upper = self.numbers.limits(room)
        furthest = np.maximum(self.centres - lower, upper - self.centres)
        steps = furthest / np.where(self.spans > 0, self.spans, np.inf)
        return np.asarray(np.linalg.norm(steps, 1 if self.context.pure else 2, axis=1).clip(1e-9))

    def free_radii(self, deviation: float) -> Floats:
        """Radii so short beside the segments' sizes that their noise is negligible."""
        sizes = np.maximum(self.context.rough_sizes, 1)
        return np.asarray(NEGLIGIBLE_NOISE * self.radii * sizes / deviation)

    def around_bulk(self, norms: Answer) -> Self:
        """With the radii that hold most units, by a histogram of norms."""
        return replace(self, radii=self.radii * LENGTHS[_bulk_bin(norms)])

    def radii_by_column(self, norms: Answer, tails: Answer) -> Floats:
        """For each segment and column. The tails were counted around the bulk of these norms."""
        bulk, longest = self.around_bulk(norms), self.radii_from(norms)
        seen = np.searchsorted(LENGTHS, (longest / bulk.radii).min()) + 1  # no tail lies further
        counts, deviation = tails.values[:, :seen] / PARTS, tails.deviation / PARTS
        counts[:, :_WITHIN] = counts[-1, :_WITHIN]  # every tail falls away from the same bulk
        threshold = RECOUNTED_BIN[self.context.pure]
        own = np.array([bulk.radii_from(Answer(each, deviation), threshold) for each in counts])
        long = np.asarray((own > OWN_TAIL * bulk.radii).any(axis=1))
        long[-1] = False

        # Tails that are too thin to see apart may stand out together. They are the other columns'
        # sum, and also the first count less the long ones': weight by the inverse variances.
        bins = np.arange(counts.shape[1]) + _bulk_bin(norms) - (_WITHIN - 1)
        by_sum, by_first = (
            (~long).sum() * deviation**2,
            norms.deviation**2 + long.sum() * deviation**2,
        )
        weight = by_first / (by_sum + by_first)
        first = norms.values.take(bins, mode="clip") - counts[long].sum(axis=0)
        thin = weight * counts[~long].sum(axis=0) + (1 - weight) * first
        thin[:_WITHIN] = counts[-1, :_WITHIN]
        shared = bulk.radii_from(Answer(thin, np.sqrt(weight * by_sum)), threshold)

        radii = np.maximum(own[:-1], np.maximum(own[-1], shared))
        # Where this count goes further than the first, neither is more to be trusted.
        return np.asarray(np.minimum(radii, np.sqrt(radii * longest)).T)

    def with_radii(self, radii: Floats) -> Self:
        """With a radius for each segment and column, or one for all of a segment's columns."""
        shortest = radii.min(axis=1)
        return replace(self, radii=shortest, spans=self.spans * (radii / shortest[:, None]))

    def radii_from(self, norms: Answer, threshold: float = SIGNIFICANT_BIN) -> Floats:
        """Radii past the last significant bin of a histogram of norms, extrapolated by its tail."""
        counts, deviation = norms
        useful = np.searchsorted(LENGTHS, (self.covering_radii(ROOM) / self.radii).max()) + 1
        counts = counts[:useful]
        windows = [np.convolve(counts, np.ones(n))[n - 1 :] / np.sqrt(n) for n in (1, 2, TAIL_BINS)]
        last = np.flatnonzero(np.max(windows, axis=0) > threshold * deviation).max(initial=0)
        tail = max(counts[last : last + TAIL_BINS].sum(), SIGNIFICANT_BIN * deviation)
        before = max(counts[last - 1], 0) if last else 0
        decay = min(tail / (tail + before), TAIL_BINS * deviation / tail, SLOWEST_DECAY)
        # If the tail goes on falling so, this is the excess that a radius at its edge would clip.
        excess = tail * decay * _LOG_BIN_WIDTH / (-np.log(decay) - _LOG_BIN_WIDTH)
        further = max(np.log(BIAS_AVERSION * excess / deviation) / -np.log(decay), 0)
        factor = LENGTHS[min(last, len(LENGTHS) - 1)] * np.exp(_LOG_BIN_WIDTH * further)
        stretch = VISIBLE_SIZE * deviation / self.context.rough_sizes.clip(1)
        return np.asarray(self.radii * factor * np.clip(stretch, 1, MOST_STRETCH))

    def means(self, sums: Answer, name: str, recorded: Noisy) -> Interval:
        """The interval allows for the noise, the sums' rounding, and the units clipped unseen."""
        at, context = self.numbers.names.index(name), self.context
        total = Noisy(sums.values[:, at] / REACH, sums.deviation / REACH)
        residuals = ratio(total, recorded, context.z, context.threshold)
        rounding = np.array([0, -1, 1])[:, None] / REACH
        centres, radii = self.centres[:, at], self.radii * self.spans[:, at]
        estimate, low, high = centres + (np.array(residuals) + rounding) * radii
        below, above = self._unseen_shifts(at)
        return Interval(estimate, low - below, high + above)

    def overall_mean(self, sums: Answer, name: str, recorded: Noisy) -> Interval:
        """The same for all segments together, each of whose sums has its own centre and radius."""
        at, context, total = self.numbers.names.index(name), self.context, recorded.pooled
        centres, radii = self.centres[:, at], self.radii * self.spans[:, at]
        shares = recorded.values.clip(1) / recorded.values.clip(1).sum()
        gaps, scale = centres - shares @ centres, radii.max() or 1
        moved = (gaps @ recorded.values + radii @ sums.values[:, at] / REACH) / scale
        noise = math.hypot(
            *(gaps / scale * recorded.deviation), *(radii / scale * sums.deviation / REACH)
        )
        residual = ratio(Noisy(np.array([moved]), noise), total, context.z, context.threshold)
        estimate, low, high = shares @ centres + np.array(residual) * scale
        below, above = np.array(self._unseen_shifts(at)) @ shares + scale / REACH
        return Interval(estimate, low - below, high + above)

    def _unseen_shifts(self, at: int) -> tuple[Floats, Floats]:
        """How far down and up the units that were clipped unseen could move each mean."""
        centres, radii = self.centres[:, at], self.radii * self.spans[:, at]
        lower, upper = self.numbers.limits(UNSEEN_ROOM)[:, at]
        if self.numbers.knees[at]:  # a log scale's bounds say little of one segment's values
            lower = np.maximum(lower, centres - UNSEEN_RADII * radii)
            upper = np.minimum(upper, centres + UNSEEN_RADII * radii)
        below, above = centres - radii - lower, upper - centres - radii
        return self.unseen * below.clip(0), self.unseen * above.clip(0)


def _bulk_bin(norms: Answer) -> int:
    counts = np.where(Noisy(*norms).exceeds(SIGNIFICANT_BIN), norms.values, 0)[:-1]
    return int(np.argmax(counts.cumsum() >= BULK * counts.sum()))


def segment_spreads(release: Record) -> Floats:
    """Each segment's spread about its centre: by the summary, or else by its model."""
    if release.summary is None:
        drawn, space = StandIns(release, _STAND_INS, np.random.default_rng(0)), release.space
        gaps = space.tiles(drawn.block).points - release.points[drawn.segments]
        squares = np.nansum(gaps[:, : len(space.numeric)] ** 2, axis=1)
        return np.asarray(np.sqrt(squares.reshape(len(release.sizes), -1).mean(axis=1)).clip(1e-3))
    micro, labels = microclusters_of(release), release.cell_labels
    inside = labels >= 0
    present, compact = np.unique(labels[inside], return_inverse=True)
    merged = micro[inside].merged(compact)
    usual = max(typical(merged.radii, merged.counts), 1e-3)
    spreads = np.full(len(release.centers), usual)
    spreads[present] = np.maximum(np.hypot(merged.radii, merged.errors), LEAST_SPREAD * usual)
    return spreads
