"""One private round: tally the rows around some cells, add noise, and move the cells.

The constants here and in `summary` were fitted together on generated tables of many shapes. They
bear on accuracy alone: privacy rests on the tally's bound and the budget.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from privclust.arrays import Floats
from privclust.clustering.microclusters import Microclusters
from privclust.clustering.space import Space
from privclust.clustering.tiles import Tiles
from privclust.engines import Blocks
from privclust.privacy.budget import Budget, Form, Sensitivity
from privclust.publish.tally import ONE, exact_histogram, exact_tallies, tally_sensitivity


@dataclass(frozen=True)
class Precision:
    """The noise in one round's tallies, as standard deviations counted in units."""

    count: float
    slack: float
    offset: float
    """Of the whole offset vector, in reaches. A cell this small has an error of one reach."""

    @classmethod
    def of(cls, form: Form, width: int, share: float) -> "Precision":
        weight = _count_weight(form, width)
        deviation = form.deviation(tally_sensitivity(weight), share)
        offset = deviation / ONE * math.sqrt(width) * _norm_ratio(form, width)
        return cls(deviation / weight, deviation / ONE, offset)


class Survey:
    """The scaled rows and the budget. Whatever a method returns or stores has had its noise."""

    def __init__(
        self,
        points: Blocks[Tiles],
        space: Space,
        budget: Budget,
        reserved: float,
        noisy_count: float,
        generator: np.random.Generator,
    ) -> None:
        self._points = points
        self._reserved = reserved
        self.space = space
        self.extent = space.extent
        self.budget = budget
        self.generator = generator
        self.width = space.width
        self.population = noisy_count
        self._population_variance = 2 * budget.draws[0].scale ** 2

    @property
    def left(self) -> float:
        """The share of the budget that the survey may still spend."""
        return self.budget.left - self._reserved

    def precision(self, share: float) -> Precision:
        return Precision.of(self.budget.form, self.width, share)

    def measure(self, cells: Microclusters, share: float, purpose: str) -> Microclusters:
        """The cells moved to their rows' noisy means, less any that the noise has drowned."""
        form, precision = self.budget.form, self.precision(share)
        support = cells.counts / precision.offset
        # A short reach cuts the noise but also the far rows, so it lengthens as the noise fades.
        reaches = np.hypot(cells.radii, cells.errors) * (0.48 + 0.18 * np.log1p(support))
        reaches = np.maximum(reaches, 1e-6)
        ratio, weight = _norm_ratio(form, self.width), _count_weight(form, self.width)
        pure = form.distribution == "laplace"

        tally = partial(exact_tallies, centres=cells.centres, reaches=reaches * ratio, pure=pure)
        exact = sum(
            self._points.run(tally, purpose), np.zeros((len(cells), len(self.extent) + 2), int)
        )
        exact[:, -1] *= weight
        noisy = self.budget.draw(purpose, exact, tally_sensitivity(weight), share)

        counts = noisy[:, -1] / weight
        self._update_population(counts.sum(), len(cells) * precision.count**2)
        kept = counts > max(0.25 * precision.offset, 0.5)
        kept[counts.argmax()] = True
        if len(cells) == 1:
            counts[0] = self.population
        counts = np.maximum(counts, max(precision.count, 1))
        means = noisy[:, :-1] / ONE / counts[:, None]
        offsets = means[:, :-1] * ratio * (self.extent > 0)
        fill = np.clip(1 - means[:, -1], 0, 1) ** (2 if pure else 1)
        moved = self._moved(cells, reaches, counts, offsets, fill, precision)
        return moved[kept].heaviest_first()

    def topped_up(self, cells: Microclusters) -> Microclusters:
        """The cells, sharing among them the units of those that were dropped."""
        counts = cells.counts * max(self.population, 1) / cells.counts.sum()
        errors = np.hypot(cells.count_errors, counts - cells.counts)
        return replace(cells, counts=counts, count_errors=errors)

    def histogram(self, side: int) -> Floats:
        """Noisy counts in a grid over the columns that vary. It spends all that is left."""
        columns = np.flatnonzero(self.extent)
        count = partial(exact_histogram, columns=columns, side=side)
        exact = sum(self._points.run(count, "Grid"), np.zeros(side ** len(columns), np.int64))
        noisy = self.budget.draw("Grid", exact, Sensitivity.of_counts(1), self.left)
        return noisy.reshape((side,) * len(columns))

    def _moved(
        self,
        cells: Microclusters,
        reaches: Floats,
        counts: Floats,
        offsets: Floats,
        fill: Floats,
        precision: Precision,
    ) -> Microclusters:
        """Weigh what was measured against what was expected. Lengths here are in reaches.

        `fill` is the mean squared length of the cut offsets: near 1, most of them were cut.
        """
        uncut = np.minimum((cells.radii**2 + cells.errors**2) / reaches**2, 1)
        trust = 1 / (1 + (2 * precision.slack / counts) ** 2)
        fill = trust * fill + (1 - trust) * uncut / (1 + 1.5 * uncut**3)

        noise = (precision.offset / counts) ** 2
        seen = np.maximum((offsets**2).sum(axis=1) - noise, 0)
        expected = (cells.errors**2 + (0.3 * cells.radii) ** 2) / reaches**2
        distance = (7 * expected + self.width * seen) / (7 + self.width)
        shrink = distance / (distance + noise)
        steps = offsets * (shrink * (1 + 0.3 * fill**3))[:, None]

        radii = np.sqrt(fill * (1 + 1.6 * fill**3))
        errors = np.sqrt(shrink * noise)
        centres = np.clip(cells.centres + steps * reaches[:, None], 0, self.extent)
        return Microclusters(
            centres,
            counts,
            np.maximum(radii, 0.1) * reaches,
            errors * reaches,
            np.full(len(cells), precision.count),
        )

    def _update_population(self, count: float, variance: float) -> None:
        gain = self._population_variance / (self._population_variance + variance)
        self.population += gain * (count - self.population)
        self._population_variance *= 1 - gain


def _count_weight(form: Form, width: int) -> int:
    """What a unit adds to its count. Counts matter less as the offsets get more coordinates."""
    power = 0.5 if form.distribution == "laplace" else 0.25
    return round(0.95 * ONE / math.pow(width, power))


def _norm_ratio(form: Form, width: int) -> float:
    """A typical offset's length in the form's norm over its Euclidean length."""
    return math.sqrt(1 + 0.6 * (width - 1)) if form.distribution == "laplace" else 1.0
