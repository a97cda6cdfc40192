"""One private round: ask for the offsets around some microclusters, and move them."""

import math
from dataclasses import astuple, dataclass, replace

import numpy as np

from privclust.clustering.microclusters import Microclusters
from privclust.clustering.projection import Projection
from privclust.clustering.sample import Sample
from privclust.curator.curator import Answer, Curator
from privclust.curator.kernels.offsets import ONE
from privclust.curator.queries.counts import Hashes
from privclust.curator.queries.sums import Offsets
from privclust.model.space import Space
from privclust.privacy.allowance import Allowance
from privclust.publish import tuning
from privclust.support.arrays import Floats


@dataclass(frozen=True)
class Precision:
    """The noise in one round's tallies, as standard deviations counted in units."""

    count: float
    slack: float
    offset: float
    """Of the whole offset vector, in reaches. So few units have an error of one reach."""

    @classmethod
    def of(cls, allowance: Allowance, width: int, share: float) -> "Precision":
        weight = _count_weight(allowance, width)
        deviation = allowance.deviation(Offsets.bound(width, allowance.pure, weight), share)
        offset = deviation / ONE * math.sqrt(width) * _norm_ratio(allowance, width)
        return cls(deviation / weight, deviation / ONE, offset)


class Search:
    """The rounds that find the segments, with all of the allowance but what is `reserved`."""

    def __init__(
        self,
        curator: Curator,
        space: Space,
        recorded: list[float],
        reserved: float,
        count: Answer,
    ) -> None:
        self._reserved = reserved
        self.recorded = np.ones(len(space.extent))
        """The share of the units that have each coordinate."""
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
        self.population = float(count.values[0])
        self._population_variance = count.deviation**2

    @property
    def left(self) -> float:
        """The share of the budget that the search may still spend."""
        return self.curator.left - self._reserved

    def precision(self, share: float) -> Precision:
        whole = Precision.of(self.curator.allowance, self.width, share)
        return Precision(*(part / self._rate for part in astuple(whole)))

    def try_sample(self, rate: float) -> None:
        """Read only this share of the units from now on, unless so many are equal that it would
        not be like the table."""
        key = int(self.generator.integers(2**63))
        counts = self.curator.ask(Hashes(key=key), 0.005 * self.left, "Repeated values").values
        if counts.var() < tuning.SAMPLE_REPEATS * counts.mean():
            self.sample = Sample(rate, key)

    def narrow(self, projection: Projection) -> None:
        self.projection, self.width = projection, len(projection.directions)

    def widen(self, *found: Microclusters) -> list[Microclusters]:
        """Return to all directions, of which these microclusters know only some."""
        self.projection, self.width = None, self.space.width
        within, between = 0.85 * self.unseen, 0.5 * self.unseen
        return [
            replace(each, radii=np.hypot(each.radii, within), errors=np.hypot(each.errors, between))
            for each in found
        ]

    @property
    def _rate(self) -> float:
        return self.sample.rate if self.sample else 1

    def measure(self, micro: Microclusters, share: float, purpose: str) -> Microclusters:
        """The microclusters at their rows' noisy means, less any that the noise has drowned."""
        allowance, precision = self.curator.allowance, self.precision(share)
        support = micro.counts / precision.offset
        radii = tuning.SHORTEST_REACH + tuning.REACH_GROWTH * np.log1p(support)
        reaches = np.maximum(np.hypot(micro.radii, micro.errors) * radii, 1e-6)
        ratio, weight = _norm_ratio(allowance, self.width), _count_weight(allowance, self.width)
        query = Offsets(
            space=replace(self.space, sample=self.sample, projection=self.projection),
            centres=self.projection.of(micro.centres) if self.projection else micro.centres,
            reaches=reaches * ratio,
            pure=allowance.pure,
            count_weight=weight,
        )
        noisy = self.curator.ask(query, share, purpose).values / self._rate

        counts = noisy[:, -1] / weight
        if not self.sample:
            self._update_population(counts.sum(), len(micro) * precision.count**2)
        kept = counts > max(tuning.DROWNED * precision.offset, 0.5)
        kept[counts.argmax()] = True
        if len(micro) == 1:
            counts[0] = self.population
        counts = np.maximum(counts, max(precision.count, 1))
        means = noisy[:, :-1] / ONE / counts[:, None]
        steps = means[:, :-1] @ self.projection.basis if self.projection else means[:, :-1]
        offsets: Floats = steps * ratio * (self.extent > 0)
        offsets = self._despite_gaps(micro.centres, counts, offsets, reaches[:, None])
        fill = np.clip(1 - means[:, -1], 0, 1) ** (2 if allowance.pure else 1)
        moved = self._moved(micro, reaches, counts, offsets, fill, precision)
        return moved[kept].heaviest_first()

    def topped_up(self, micro: Microclusters) -> Microclusters:
        """The microclusters, sharing among them the units of those that were dropped."""
        counts = micro.counts * max(self.population, 1) / micro.counts.sum()
        errors = np.hypot(micro.count_errors, counts - micro.counts)
        return replace(micro, counts=counts, count_errors=errors)

    def _despite_gaps(
        self, centres: Floats, counts: Floats, offsets: Floats, reaches: Floats
    ) -> Floats:
        """The offsets that full columns would give.

        A centre that strays in a sparse column repels the very units that would bring it back.
        So the sparser a column, the more its centres are drawn together.
        """
        shares, weights = np.maximum(self.recorded, 0.05), counts / counts.sum()
        steps, pull = offsets * reaches, (1 - shares) ** 3
        common = weights @ steps
        own = (steps - common - pull * (centres - weights @ centres)) / (shares + pull)
        return np.where(shares < 1, (common / shares + own) / reaches, offsets)

    def _moved(
        self,
        micro: Microclusters,
        reaches: Floats,
        counts: Floats,
        offsets: Floats,
        fill: Floats,
        precision: Precision,
    ) -> Microclusters:
        """Weigh what was measured against what was expected. Lengths here are in reaches.

        `fill` is the mean squared length of the cut offsets: near 1, most of them were cut.
        """
        uncut = np.minimum((micro.radii**2 + micro.errors**2) / reaches**2, 1)
        trust = 1 / (1 + (2 * precision.slack / counts) ** 2)
        fill = trust * fill + (1 - trust) * uncut / (1 + 1.5 * uncut**3)

        noise = (precision.offset / counts) ** 2
        seen = np.maximum((offsets**2).sum(axis=1) - noise, 0)
        expected = (micro.errors**2 + (tuning.EXPECTED_MOVE * micro.radii) ** 2) / reaches**2
        prior = tuning.PRIOR_WEIGHT
        distance = (prior * expected + self.width * seen) / (prior + self.width)
        shrink = distance / (distance + noise)
        steps = offsets * (shrink * (1 + tuning.STEP_BOOST * fill**3))[:, None]

        radii = np.sqrt(fill * (1 + tuning.RADIUS_BOOST * fill**3))
        errors = np.sqrt(shrink * noise)
        centres = np.clip(micro.centres + steps * reaches[:, None], 0, self.extent)
        return Microclusters(
            centres,
            counts,
            np.maximum(radii, 0.1) * reaches,
            errors * reaches,
            np.full(len(micro), precision.count),
        )

    def _update_population(self, count: float, variance: float) -> None:
        gain = self._population_variance / (self._population_variance + variance)
        self.population += gain * (count - self.population)
        self._population_variance *= 1 - gain


def _count_weight(allowance: Allowance, width: int) -> int:
    """What a unit adds to its count. Counts matter less as the offsets get more coordinates."""
    power = 0.5 if allowance.pure else 0.25
    return round(min(tuning.COUNT_WEIGHT / math.pow(width, power), 1) * ONE)


def _norm_ratio(allowance: Allowance, width: int) -> float:
    """A typical offset's length in the allowance's norm over its Euclidean length."""
    return math.sqrt(1 + 0.6 * (width - 1)) if allowance.pure else 1.0
