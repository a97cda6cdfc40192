"""Latent classes from all two-way tables, which are measured once.

EM sticks at a poor start, and each of its rounds costs budget. Fitting these tables costs nothing,
however many starts and numbers of classes are tried.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from privclust.clustering.mixture import as_probabilities, question_sums
from privclust.clustering.sample import Sample
from privclust.curator.curator import Curator
from privclust.curator.kernels import moments
from privclust.curator.queries.mixtures import Indicators
from privclust.publish.mixture.columns import Variables
from privclust.support.arrays import Floats, Ints

MOST_LEVELS = 1_500
"""The tables have the square of this many counts, and each takes time to make noisy."""
RADIUS = 0.5
"""In deviations of a unit's squared length, past its mean: less noise, against less clipping."""
_TRUSTED_UNITS = 30_000
"""Past so many, misfit shows that no real table fits exactly, and not that it has another class."""
SIGNIFICANT = 3.2
"""The χ² that a class must explain, for each free indicator. Noise alone gives up to about 2."""
PRIOR = 1.0  # the precision of a logit about its question's: stable fits, against sharp classes
_STARTS = 4
_MOST_STEPS = 150


class Fit(NamedTuple):
    weights: Floats
    probabilities: Floats
    misfit: float
    """The χ² of the tables."""


@dataclass(frozen=True)
class TwoWayTables:
    """The covariances of the indicators of different columns."""

    covariances: Floats
    precisions: Floats
    """Of each covariance; 0 where it is not used."""
    base: Floats
    """Each level's share in the whole table."""
    levels: Ints
    kept: Ints
    """The levels that have an indicator."""
    noise: float
    """On a typical correlation."""

    @classmethod
    def measure(
        cls,
        curator: Curator,
        variables: Variables,
        share: float,
        sample: Sample | None,
        *,
        between_numbers: bool,
    ) -> Self:
        """Numbers count by their quarters. Within a class, they may be correlated."""
        quarters = [each.in_quarters() for each in variables.numbers.values()]
        columns = [*variables.questions.values(), *quarters]
        levels, units = np.array([len(each.counts) for each in columns]), variables.units
        shares = np.concatenate([each.shares for each in columns])
        base = as_probabilities(shares, levels, min(0.5 * variables.deviation / units, 0.01) + 1e-9)
        column = np.repeat(np.arange(len(levels)), levels)
        kept = np.sort(np.argsort(-base, kind="stable")[:MOST_LEVELS])
        recorded = np.array(list(map(variables.recorded, columns)))
        radius = clipping_radii(base, levels, recorded, RADIUS).item()
        query = Indicators(
            positions=tuple(each.position for each in columns),
            cuts=tuple(tuple(each.cuts.tolist()) for each in columns),
            kept=tuple((kept + column[kept]).tolist()),  # past each earlier column's place for none
            centre=base[kept],
            radius=radius,
            sample=sample,
        )
        noisy, deviation = curator.ask(query, share, "Two-way tables")

        column, spread = column[kept], (base * (1 - base))[kept]
        both = units * (sample.rate if sample else 1) * np.outer(recorded[column], recorded[column])
        noise = radius**2 * deviation / (moments.LENGTH**2 * moments.OFF_DIAGONAL) / both
        # The indicators of one column add up to 1, so their sampling errors are not independent.
        spread = spread * levels[column] / np.maximum(levels[column] - 1, 1)
        variances = noise**2 + np.outer(spread, spread) * (1 / both + 1 / _TRUSTED_UNITS)
        group = column if between_numbers else np.minimum(column, len(variables.questions))
        return cls(
            moments.matrix(noisy, len(kept)) * radius**2 / both,
            (group != group[:, None]) / variances,
            base,
            levels,
            kept,
            float(np.sqrt(np.median(variances)) / np.median(spread).clip(1e-9)),
        )

    @property
    def least_gain(self) -> float:
        """In χ², of a class that is not due to chance."""
        free = max(min(self.levels.sum() - len(self.levels), len(self.kept)), 1)
        return SIGNIFICANT * free + 10

    def fits(self, generator: np.random.Generator) -> Iterator[Fit]:
        """For one class, for two, and so on."""
        fit = self._fit(np.ones(1), np.log(self.base)[None], steps=0)
        while True:
            yield fit
            starts = (self._split(fit, start, generator) for start in range(_STARTS))
            fit = min((self._fit(*start, _MOST_STEPS) for start in starts), key=lambda f: f.misfit)

    def _split(self, fit: Fit, start: int, generator: np.random.Generator) -> tuple[Floats, Floats]:
        """One of the largest classes in two; or for the last start, all of them afresh."""
        count = len(fit.weights) + 1
        steps = generator.normal(0, 0.5, (count, len(self.base)))
        if start == _STARTS - 1:
            return np.full(count, 1 / count), np.log(self.base) + steps
        parent = np.argsort(-fit.weights)[start % len(fit.weights)]
        weights, logits = fit.weights.copy(), np.log(fit.probabilities)
        weights[parent] /= 2
        logits = np.vstack([logits, logits[parent] + steps[0]])
        logits[parent] -= steps[0]
        return np.append(weights, weights[parent]), logits

    def _fit(self, weights: Floats, logits: Floats, steps: int) -> Fit:
        count, centre = len(weights), np.log(self.base)

        def unpacked(values: Floats) -> tuple[Floats, Floats]:
            odds = np.exp(values[count:].reshape(count, -1).clip(-30, 30))
            return softmax(values[:count]), odds / question_sums(odds, self.levels)

        def loss(values: Floats) -> tuple[float, Floats]:
            weights, probabilities = unpacked(values)
            misfit, by_weight, by_probability = self._misfit(weights, probabilities)
            by_probability -= question_sums(probabilities * by_probability, self.levels)
            slope = np.append(
                weights * (by_weight - weights @ by_weight), probabilities * by_probability
            )
            strayed = values - np.append(np.zeros(count), np.tile(centre, count))
            return misfit + PRIOR * float(strayed @ strayed), slope + 2 * PRIOR * strayed

        values = np.append(np.log(weights * count), logits)
        if steps:
            options = {"maxiter": steps, "ftol": 1e-6}
            values = minimize(loss, values, jac=True, method="L-BFGS-B", options=options).x
        weights, probabilities = unpacked(values)
        return Fit(weights, probabilities, self._misfit(weights, probabilities)[0])

    def _misfit(self, weights: Floats, probabilities: Floats) -> tuple[float, Floats, Floats]:
        """χ², and its slopes. The classes must also average to the whole table."""
        gaps = probabilities - self.base
        own = gaps[:, self.kept]
        errors = (own.T * weights) @ own - self.covariances
        scaled, shift = errors * self.precisions, weights @ gaps
        pull, along = self.precisions.max(initial=1) * shift, own @ scaled
        by_probability = 2 * np.outer(weights, pull)
        by_probability[:, self.kept] += 2 * weights[:, None] * along
        by_weight = (along * own).sum(axis=1) + 2 * gaps @ pull
        return float(np.vdot(errors, scaled) / 2 + shift @ pull), by_weight, by_probability


def clipping_radii(probabilities: Floats, levels: Ints, recorded: Floats, spare: float) -> Floats:
    """Of the indicators' residuals: so many deviations past their mean squared length."""
    squares = 1 - 2 * probabilities + question_sums(probabilities**2, levels)
    chances, each = probabilities * np.repeat(recorded, levels), 1 / np.repeat(levels, levels)
    means = question_sums(chances * squares, levels)
    variance = (chances * squares**2 - each * means**2).sum(axis=-1)
    return np.asarray(np.sqrt((each * means).sum(axis=-1) + spare * np.sqrt(abs(variance)) + 1e-6))
