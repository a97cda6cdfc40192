"""Means, from each segment's summed residuals. One cut on a unit's whole residual bounds them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from privclust.clustering.density import typical
from privclust.curator.curator import Answer
from privclust.curator.kernels.residuals import LENGTHS, REACH
from privclust.model.record import Record, cells_of
from privclust.model.rules import Rule
from privclust.model.space import slopes
from privclust.publish.statistics.columns import Numbers
from privclust.publish.statistics.intervals import Interval, Noisy, ratio
from privclust.support.arrays import Floats

_FINE_ENOUGH = 0.004
"""In a segment's radii, the noise on a mean below which a longer reach costs nothing of use."""

_STEP = float(np.log(LENGTHS[1] / LENGTHS[0]))


@dataclass(frozen=True)
class Frame:
    """Where residuals are measured from, and how long they may be before they are cut."""

    labeller: Rule
    numbers: Numbers
    pure: bool
    centres: Floats
    """For each segment and column, in the column's own units."""
    spans: Floats
    """The same: the step that counts as 1. On a log scale it grows with the centre."""
    reaches: Floats
    """For each segment, in spans."""
    limits: Floats
    unseen: float = 0
    """The share of units that may lie beyond the reach without standing out."""

    @classmethod
    def at_centres(cls, release: Record, labeller: Rule, numbers: Numbers, pure: bool) -> Self:
        """For columns that were clustered on, and so lie near the release's centres."""
        which = [release.columns.index(name) for name in numbers.names]
        centres, bounds = np.array(release.centers)[:, which], [release.bounds[at] for at in which]
        constant = numbers.spans > numbers.upper - numbers.lower
        spans = np.where(constant, numbers.spans, slopes(bounds, centres))
        radii = _radii(release) * (np.sqrt(0.7 * len(numbers.names)) if pure else 1)
        return cls(labeller, numbers, pure, centres, spans, radii, numbers.limits(4))

    @classmethod
    def uncut(cls, labeller: Rule, numbers: Numbers, pure: bool, noise: float) -> Self:
        """For outcomes, whose few far values are often what matters. `noise` is in ranges."""
        room = float(np.clip(0.1 * _FINE_ENOUGH / noise, 0.25, 1000))
        centres = np.tile(numbers.limits(room).mean(axis=0), (labeller.segments, 1))
        frame = cls(labeller, numbers, pure, centres, centres, np.empty(0), numbers.limits(room))
        return frame.reaching_corners(room)

    def reaching_corners(self, room: float) -> Self:
        """Where nothing is cut, each column is best measured in its whole range."""
        frame = replace(self, spans=np.tile(self.numbers.spans, (len(self.centres), 1)))
        return replace(frame, reaches=frame.corners(room))

    @property
    def query(self) -> dict[str, Any]:
        """The fields of a query about residuals."""
        return {
            "labeller": self.labeller,
            "positions": self.numbers.positions,
            "limits": self.limits,
            "centres": self.centres,
            "units": self.reaches[:, None] * self.spans,
            "pure": self.pure,
        }

    def corners(self, spans: float) -> Floats:
        """The reaches that cut nothing within the bounds, or so many spans past estimated ones."""
        lower, upper = self.numbers.limits(spans)
        furthest = np.maximum(self.centres - lower, upper - self.centres)
        steps = furthest / np.where(self.spans > 0, self.spans, np.inf)
        return np.asarray(np.linalg.norm(steps, 1 if self.pure else 2, axis=1).clip(1e-9))

    def free_reaches(self, sizes: Floats, deviation: float) -> Floats:
        """Reaches so short beside the segments' sizes that their noise does not matter."""
        return np.asarray(_FINE_ENOUGH * self.reaches * np.maximum(sizes, 1) / deviation)

    def reaches_from(self, lengths: Answer, sizes: Floats, bar: float = 2.8) -> Floats:
        """Reaches beyond all the residuals that stand out, and the further the longer their tail.

        Too few to stand out may lie further still, and a long tail is the sign of them. `bar` is
        in deviations.
        """
        counts, deviation = lengths
        useful = np.searchsorted(LENGTHS, (self.corners(4) / self.reaches).max()) + 1
        counts = counts[:useful]
        runs = [np.convolve(counts, np.ones(n))[n - 1 :] / np.sqrt(n) for n in (1, 2, 4)]
        last = np.flatnonzero(np.max(runs, axis=0) > bar * deviation).max(initial=0)
        tail = max(counts[last : last + 4].sum(), 2.8 * deviation)
        before = max(counts[last - 1], 0) if last else 0
        decay = min(tail / (tail + before), 4 * deviation / tail, 0.6)
        # If the tail goes on falling so, this is the excess that a reach at its edge would cut.
        excess = tail * decay * _STEP / (-np.log(decay) - _STEP)
        further = max(np.log(8 * excess / deviation) / -np.log(decay), 0)
        factor = LENGTHS[min(last, len(LENGTHS) - 1)] * np.exp(_STEP * further)
        # A small segment could lie wholly in the tail, and not be seen.
        return np.asarray(self.reaches * factor * np.clip(10 * deviation / sizes.clip(1), 1, 4))

    def means(self, sums: Answer, name: str, recorded: Noisy, z: float, sure: float) -> Interval:
        at = self.numbers.names.index(name)
        steps = ratio(Noisy(sums.values[:, at] / REACH, sums.deviation / REACH), recorded, z, sure)
        rounding = np.array([0, -1, 1])[:, None] / REACH
        units = self.reaches * self.spans[:, at]
        centres = self.centres[:, at]
        estimate, low, high = centres + (np.array(steps) + rounding) * units
        lower, upper = self.numbers.limits(1.5)[:, at]
        if self.numbers.knees[at]:  # its bounds say little about how far one segment's values go
            lower, upper = (
                np.maximum(lower, centres - 3 * units),
                np.minimum(upper, centres + 3 * units),
            )
        return Interval(
            estimate,
            low - self.unseen * np.maximum(centres - units - lower, 0),
            high + self.unseen * np.maximum(upper - centres - units, 0),
        )


def _radii(release: Record) -> Floats:
    """Each segment's spread by the summary, but none far below the usual, which may be chance."""
    micro, labels = cells_of(release), release.cell_labels
    inside = labels >= 0
    present, compact = np.unique(labels[inside], return_inverse=True)
    merged = micro[inside].merged(compact)
    usual = max(typical(merged.radii, merged.counts), 1e-3)
    radii = np.full(len(release.centers), usual)
    radii[present] = np.maximum(np.hypot(merged.radii, merged.errors), 0.7 * usual)
    return radii
