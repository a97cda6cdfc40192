"""Private rounds of EM.

EM creeps, and rounds cost budget, so steps carry momentum. Each is shrunk by how much of it the
noise could have made.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from privclust.clustering.mixture import Mixture, as_probabilities, question_sums
from privclust.clustering.sample import Sample
from privclust.curator.curator import Curator
from privclust.curator.kernels.memberships import WHOLE
from privclust.curator.queries.mixtures import Memberships
from privclust.model.rules.likeliest import Likeliest
from privclust.publish.mixture.columns import Variables
from privclust.publish.mixture.two_way import clipping_radii
from privclust.support.arrays import Floats

Covariance = Literal["auto", "diagonal", "tied", "full"]

SIZE_SHARE = 0.06  # of a round: good weights, against good classes
MEANS_SHARE = 0.33  # of the numbers' part; the rest is for their covariances
RADIUS = 0.5  # as for the two-way tables
GROWTH = 1.15  # each round's budget over the last one's: a good end, against a good start
LEAST_STEP = 0.2  # of a step that looks like noise: slow drifts are followed, against more noise
DOUBT = 0.8  # how much of the noise's expected size is taken off a step
MOMENTUM = 0.6  # the part of a step that the next repeats: speed, against overshooting
STRIDE = 1.5  # on the part of a step that runs between the classes, which has little noise
_MOST_CHANGE = 4.0  # of a variance in one round
_LEAST_VARIANCE = 1e-6  # in squared ranges, so that repeated values make no covariance singular
_LEAST_SIZE = 2.0  # in deviations of its noise, so that no step is divided by next to nothing
_SIMULATED = 2_000


class Step(NamedTuple):
    """A change of each class. That of its numbers is in its own whitened frame."""

    log_weights: Floats
    means: Floats
    covariances: Floats
    probabilities: Floats


@dataclass(frozen=True)
class Averages:
    """For each class, noisy values, and the deviation that each of them has."""

    values: Floats
    errors: Floats

    def times(self, factors: Floats | float) -> "Averages":
        return Averages((self.values.T * factors).T, self.errors * factors)

    def less(self, values: Floats) -> "Averages":
        return Averages(self.values - values, self.errors)

    def shrunk(self, dimensions: int) -> Floats:
        """Toward zero, as James and Stein would."""
        noise = DOUBT * max(dimensions, 1) * self.errors**2
        kept = 1 - noise / np.maximum((self.values**2).sum(axis=1), noise + 1e-300)
        return np.asarray(self.values * np.maximum(kept, LEAST_STEP)[:, None])


@dataclass
class Rounds:
    curator: Curator
    variables: Variables
    covariance: Covariance
    done: int = 0
    weight_error: float = 0
    """The deviation of the last round's weights."""

    def rule(self, mixture: Mixture) -> Likeliest:
        return Likeliest.of(mixture, [*self.variables.numbers], [*self.variables.questions])

    def run(
        self,
        mixture: Mixture,
        rounds: int,
        share: float,
        sample: Sample | None = None,
        *,
        keep_covariances: bool = False,
    ) -> Mixture:
        shares, last = GROWTH ** np.arange(rounds), None
        for at, part in enumerate(share * shares / shares.sum()):
            step, least = self._measure(mixture, part, sample, keep_covariances)
            if last:
                momentum = MOMENTUM * min((rounds - 1 - at) / 2, 1)  # none in the end
                step = Step(*(new + momentum * old for new, old in zip(step, last, strict=True)))
            mixture, last = _moved(mixture, step, least), step
        return mixture

    def _measure(
        self, mixture: Mixture, share: float, sample: Sample | None, keep_covariances: bool
    ) -> tuple[Step, Floats]:
        """EM's step, and for each class the least probability that can be told from none."""
        recorded = np.array([self.variables.recorded(h) for h in self.variables.questions.values()])
        radii = clipping_radii(mixture.probabilities, mixture.levels, recorded, RADIUS)
        query = Memberships(
            model=self.rule(mixture),
            radii=radii,
            shares=self._shares(1 if keep_covariances else MEANS_SHARE),
            diagonal=keep_covariances or self.covariance == "diagonal",
            sample=sample,
        )
        self.done += 1
        noisy, deviation = self.curator.ask(query, share, f"Mixture, round {self.done}")
        tallies = np.split(noisy, np.cumsum(query.widths)[:-1], axis=1)
        units = WHOLE * np.maximum(query.factors, 1e-9)
        sizes = np.maximum(tallies[0][:, 0], _LEAST_SIZE * deviation) / units[0] + 1e-3
        self.weight_error = deviation / units[0] / sizes.sum()
        means, products, answers = (
            Averages(tally / unit / sizes[:, None], deviation / unit / sizes)
            for tally, unit in zip(tallies[1:], units[1:], strict=True)
        )
        weights, answers = sizes / sizes.sum(), answers.times(radii)
        steps = means.shrunk(means.values.shape[1])
        changes = np.zeros_like(mixture.covariances)
        if not keep_covariances:
            changes = self._covariance_step(
                products.times(1 / query.clipping[1, -1]), steps, weights
            )
        answered = self._answers_step(mixture, answers, radii, recorded)
        step = Step(np.log(weights / mixture.weights), steps, changes, answered)
        return step, answers.errors / 2

    def _shares(self, means_share: float) -> tuple[float, float, float, float]:
        """A number counts for two questions, as it has a mean and a spread."""
        numbers, questions = 2 * len(self.variables.numbers), len(self.variables.questions)
        each = (1 - SIZE_SHARE) / (numbers + questions)
        of_means = each * numbers * means_share
        return SIZE_SHARE, of_means, each * numbers - of_means, each * questions

    def _covariance_step(self, products: Averages, steps: Floats, weights: Floats) -> Floats:
        width = steps.shape[1]
        rows, columns = np.triu_indices(width)
        if self.covariance == "diagonal":
            rows = columns = np.arange(width)
        doubled = np.where(rows == columns, 1, math.sqrt(2))
        own = products.less(steps[:, rows] * steps[:, columns] * doubled)
        error = np.linalg.norm(weights * own.errors, axis=0, keepdims=True)
        common = Averages((weights @ own.values)[None], error).shrunk(len(rows))
        if self.covariance == "tied":
            shrunk = common
        elif self.covariance == "full":
            shrunk = own.shrunk(len(rows))
        else:
            shrunk = common + own.less(common).shrunk(len(rows))
        changes = np.zeros((len(steps), width, width))
        changes[:, rows, columns] = changes[:, columns, rows] = shrunk / doubled
        return changes

    def _answers_step(
        self, mixture: Mixture, answers: Averages, radii: Floats, recorded: Floats
    ) -> Floats:
        """The two-way tables have shown the flat that the classes lie in, but not where in it."""
        levels = mixture.levels
        if not len(levels):
            return answers.values
        bias = [self._clipping_bias(mixture, at, radii[at], recorded) for at in range(len(radii))]
        answers = answers.less(np.array(bias))
        answers = answers.less(question_sums(answers.values, levels) / np.repeat(levels, levels))
        flat = np.linalg.qr((mixture.probabilities[1:] - mixture.probabilities[0]).T)[0]
        along = replace(answers, values=answers.values @ flat @ flat.T)
        across = answers.less(along.values).shrunk(levels.sum() - len(levels) - flat.shape[1])
        step = STRIDE * along.shrunk(flat.shape[1]) + across
        step -= question_sums(step, levels) / np.repeat(levels, levels)
        return np.asarray(step / np.repeat(recorded, levels))

    def _clipping_bias(self, mixture: Mixture, at: int, radius: float, recorded: Floats) -> Floats:
        """What clipping does to the residuals of a class that is right. It hides rare answers."""
        generator = self.curator.generator
        answers = mixture[np.array([at])].sample(_SIMULATED, generator).answers
        residuals = np.tile(-mixture.probabilities[at], (_SIMULATED, 1))
        residuals[np.arange(_SIMULATED)[:, None], answers] += 1
        residuals *= np.repeat(generator.random(answers.shape) < recorded, mixture.levels, axis=1)
        lengths = np.maximum(np.linalg.norm(residuals, axis=1), radius)
        return np.asarray((radius / lengths - 1) @ residuals / _SIMULATED)


def _moved(mixture: Mixture, step: Step, least: Floats) -> Mixture:
    weights, roots, levels = (
        mixture.weights * np.exp(step.log_weights),
        mixture.roots,
        mixture.levels,
    )
    changes = _limited(np.eye(roots.shape[1]) + step.covariances, 1 / _MOST_CHANGE, _MOST_CHANGE)
    least = np.clip(least[:, None], 1e-5, 0.2 / np.repeat(levels, levels))
    return Mixture(
        as_probabilities(weights / weights.sum(), np.array([len(weights)]), 1e-9),
        (mixture.means + np.einsum("kab,kb->ka", roots, step.means)).clip(0, 1),
        _limited(roots @ changes @ roots.transpose(0, 2, 1), _LEAST_VARIANCE, 1),
        as_probabilities(mixture.probabilities + step.probabilities, levels, least),
        levels,
    )


def _limited(matrices: Floats, least: float, most: float) -> Floats:
    """Symmetric, with their eigenvalues within these limits."""
    values, vectors = np.linalg.eigh(matrices)
    return np.asarray(vectors * values.clip(least, most)[:, None] @ vectors.transpose(0, 2, 1))
