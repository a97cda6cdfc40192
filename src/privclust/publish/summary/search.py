"""One private round: ask for the offsets around some microclusters, and move them."""

import math
from dataclasses import astuple, dataclass, replace

import numpy as np

from privclust.clustering.microclusters import Microclusters
from privclust.clustering.projection import Projection
from privclust.clustering.sample import Sample
from privclust.curator.curator import Answer, Curator
from privclust.curator.kernels.offsets import ONE
from privclust.curator.queries.placed import PlacedCount, PlacedOffsets
from privclust.curator.queries.sums import Offsets
from privclust.model.space import Space
from privclust.privacy.allowance import Allowance
from privclust.publish import tuning
from privclust.publish.summary.census import Census
from privclust.support.arrays import Floats

_PLACED_SHARE = 0.02  # of the search, to count the units with a value, if all columns have gaps
_NEARLY_FULL = 0.9  # of those units; above it, a correction adds more noise than it removes bias
_UNSEEN_WITHIN = 0.85  # of the spread outside a projection, what is taken to lie within clusters
_UNSEEN_BETWEEN = 0.5  # and between them: longer last steps, against their noise
_LEAST_RECORDED = 0.05  # caps how far a sparse column's steps, and their noise, are scaled up
_MOST_SHRINKING = 0.1  # a radius over the usual clipping radius, so that noise cannot collapse it
_CLIPPING_LOSS = 1.5  # how fast clipping lowers the expected squared length
# With noise to spare, clip less: a small, far group then shows in its microcluster's radius.
_AMPLE_SUPPORT, _AMPLE_GROWTH = 10, 0.8
_L1_GROWTH = 0.6  # near the 2/π of Gaussian offsets: less clipping, against more noise


@dataclass(frozen=True)
class Precision:
    """The noise in one round's tallies, as standard deviations counted in units."""

    count: float
    remainder: float
    offset: float
    """Of the whole offset vector, in clipping radii. So few units have an error of one radius."""

    @classmethod
    def of(cls, allowance: Allowance, width: int, share: float) -> "Precision":
        weight = _count_weight(allowance, width)
        deviation = allowance.deviation(Offsets.bound(width, allowance.pure, weight), share)
        offset = deviation / ONE * math.sqrt(width) * _norm_ratio(allowance, width)
        return cls(deviation / weight, deviation / ONE, offset)


class Search:
    """The rounds that find the segments, with all of the allowance but what is `reserved`.

    With `blanks_apart`, a unit that has no clustered value takes no part.
    """

    def __init__(
        self,
        curator: Curator,
        space: Space,
        recorded: list[float],
        reserved: float,
        count: Answer,
        *,
        blanks_apart: bool = True,
    ) -> None:
        self._reserved = reserved
        self._offsets = PlacedOffsets if blanks_apart else Offsets
        self.recorded = np.ones(len(space.extent))
        """The fraction of the units that have each coordinate."""
        self.recorded[: len(recorded)] = np.where(space.numbers.extent, recorded, 1)
        self.sample: Sample | None = None
        """The units that the next round reads, if not all."""
        self.projection: Projection | None = None
        """The directions that the next round measures, if not all."""
        self.unseen = 0.0
        """The rows' spread in the other directions."""
        self.space = space
        self.extent = space.extent
        self.curator = curator
        self.generator = curator.generator
        self.width = space.width
        self._census = Census(count)
        varying = self.recorded[np.flatnonzero(space.numbers.extent)]
        if blanks_apart and len(varying) and varying.max() < 1:
            self._count_placed()

    @property
    def population(self) -> float:
        """The units that take part."""
        return self._census.units

    @property
    def left(self) -> float:
        """The share of the budget that the search may still spend."""
        return self.curator.left - self._reserved

    def precision(self, share: float) -> Precision:
        whole = Precision.of(self.curator.allowance, self.width, share)
        return Precision(*(part / self._rate for part in astuple(whole)))

    def narrow(self, projection: Projection) -> None:
        self.projection, self.width = projection, len(projection.directions)

    def widen(self, *found: Microclusters) -> list[Microclusters]:
        """Return to all directions, of which these microclusters know only some."""
        self.projection, self.width = None, self.space.width
        within, between = _UNSEEN_WITHIN * self.unseen, _UNSEEN_BETWEEN * self.unseen
        return [
            replace(each, radii=np.hypot(each.radii, within), errors=np.hypot(each.errors, between))
            for each in found
        ]

    @property
    def _rate(self) -> float:
        return self.sample.rate if self.sample else 1

    def measure(self, micro: Microclusters, share: float, purpose: str) -> Microclusters:
        """The microclusters at their rows' noisy means, less any too small to tell from noise."""
        allowance, precision = self.curator.allowance, self.precision(share)
        support = micro.counts / precision.offset
        radii = tuning.LEAST_CLIP + tuning.CLIP_GROWTH * np.log1p(support)
        usual = np.maximum(np.hypot(micro.radii, micro.errors) * radii, 1e-6)
        spare = _AMPLE_GROWTH * np.log(np.maximum(support / _AMPLE_SUPPORT, 1))
        clip_radii = usual * (1 + spare / radii)
        ratio, weight = _norm_ratio(allowance, self.width), _count_weight(allowance, self.width)
        query = self._offsets(
            space=replace(self.space, sample=self.sample, projection=self.projection),
            centres=self.projection.of(micro.centres) if self.projection else micro.centres,
            reaches=clip_radii * ratio,
            pure=allowance.pure,
            count_weight=weight,
        )
        noisy = self.curator.ask(query, share, purpose).values / self._rate

        counts = noisy[:, -1] / weight
        if not self.sample:
            self._census.add(counts.sum(), len(micro) * precision.count**2)
        kept = counts > max(tuning.LEAST_SIZE * precision.offset, 0.5)
        kept[counts.argmax()] = True
        if len(micro) == 1:
            counts[0] = self.population
        counts = np.maximum(counts, max(precision.count, 1))
        means = noisy[:, :-1] / ONE / counts[:, None]
        steps = means[:, :-1] @ self.projection.basis if self.projection else means[:, :-1]
        offsets: Floats = steps * ratio * (self.extent > 0)
        offsets = self._correct_for_gaps(micro.centres, counts, offsets, clip_radii[:, None])
        squares = np.clip(1 - means[:, -1], 0, 1) ** (2 if allowance.pure else 1)
        moved = self._move_centres(micro, clip_radii, counts, offsets, squares, precision)
        moved = replace(moved, radii=np.maximum(moved.radii, _MOST_SHRINKING * usual))
        return moved[kept].heaviest_first()

    def restore_total(self, micro: Microclusters) -> Microclusters:
        """The microclusters, sharing among them the units of those that were dropped."""
        counts = micro.counts * max(self.population, 1) / micro.counts.sum()
        errors = np.hypot(micro.count_errors, counts - micro.counts)
        return replace(micro, counts=counts, count_errors=errors)

    def _correct_for_gaps(
        self, centres: Floats, counts: Floats, offsets: Floats, clip_radii: Floats
    ) -> Floats:
        """The offsets that full columns would give.

        A centre that strays in a sparse column repels the very units that would bring it back.
        So the sparser a column, the more its centres are drawn together.
        """
        recorded, weights = np.maximum(self.recorded, _LEAST_RECORDED), counts / counts.sum()
        steps, pull = offsets * clip_radii, (1 - recorded) ** 3
        common = weights @ steps
        own = (steps - common - pull * (centres - weights @ centres)) / (recorded + pull)
        return np.where(recorded < 1, (common / recorded + own) / clip_radii, offsets)

    def _move_centres(
        self,
        micro: Microclusters,
        clip_radii: Floats,
        counts: Floats,
        offsets: Floats,
        squares: Floats,
        precision: Precision,
    ) -> Microclusters:
        """Weigh what was measured against what was expected. Lengths here are in clipping radii.

        `squares` is the mean squared length of the clipped offsets: near 1, most were clipped.
        """
        unclipped = np.minimum((micro.radii**2 + micro.errors**2) / clip_radii**2, 1)
        trust = 1 / (1 + (2 * precision.remainder / counts) ** 2)
        squares = trust * squares + (1 - trust) * unclipped / (1 + _CLIPPING_LOSS * unclipped**3)

        noise = (precision.offset / counts) ** 2
        seen = np.maximum((offsets**2).sum(axis=1) - noise, 0)
        expected = (micro.errors**2 + (tuning.EXPECTED_MOVE * micro.radii) ** 2) / clip_radii**2
        prior = tuning.PRIOR_WEIGHT
        distance = (prior * expected + self.width * seen) / (prior + self.width)
        shrink = distance / (distance + noise)
        steps = offsets * (shrink * (1 + tuning.STEP_BOOST * squares**3))[:, None]

        radii = np.sqrt(squares * (1 + tuning.RADIUS_BOOST * squares**3))
        errors = np.sqrt(shrink * noise)
        centres = np.clip(micro.centres + steps * clip_radii[:, None], 0, self.extent)
        return Microclusters(
            centres,
            counts,
            radii * clip_radii,
            errors * clip_radii,
            np.full(len(micro), precision.count),
        )

    def _count_placed(self) -> None:
        """The gaps of a unit that takes no part are none to correct for."""
        query, share = PlacedCount(space=self.space), _PLACED_SHARE * self.left
        (count,), deviation = self.curator.ask(query, share, "Count with a value")
        self._census.add(count, deviation**2)
        self.recorded /= self._census.share
        self.recorded[self.recorded > _NEARLY_FULL] = 1


def _count_weight(allowance: Allowance, width: int) -> int:
    """What a unit adds to its count. Counts matter less as the offsets get more coordinates."""
    power = 0.5 if allowance.pure else 0.25
    return round(min(tuning.COUNT_WEIGHT / math.pow(width, power), 1) * ONE)


def _norm_ratio(allowance: Allowance, width: int) -> float:
    """A typical offset's length in the allowance's norm over its Euclidean length."""
    return math.sqrt(1 + _L1_GROWTH * (width - 1)) if allowance.pure else 1.0
