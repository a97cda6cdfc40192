"""Latent classes and Gaussian mixtures, under differential privacy."""

import math
from dataclasses import dataclass

import numpy as np

from privclust.clustering.microclusters import Microclusters
from privclust.clustering.mixture import Mixture
from privclust.curator.kernels.memberships import WHOLE
from privclust.curator.queries.mixtures import Sharpness
from privclust.errors import ParameterError
from privclust.model.codes import Code
from privclust.model.figures import Figure
from privclust.model.parts import Structure
from privclust.model.rules.likeliest import Classing, Likeliest
from privclust.model.space import without_outcomes
from privclust.publish.methods.base import Method
from privclust.publish.methods.partition import Partition
from privclust.publish.mixture.columns import Variables, measure_variables
from privclust.publish.mixture.fitting import MOST_ASKED, Fitted, Fitting
from privclust.publish.mixture.rounds import Covariance, Rounds
from privclust.publish.mixture.two_way import MOST_LEVELS
from privclust.publish.prepare.steps import Needs, Prepared
from privclust.publish.statistics.intervals import Noisy, critical_value, ratio
from privclust.schema.columns import Columns, by_kind
from privclust.support.checks import check_choice, check_clusters
from privclust.support.names import listed
from privclust.support.sentences import Sentence

MOST_NUMBERS = 200
MOST_CORRELATED = 40
"""With more numbers, their covariances would be mostly noise, and slow to measure."""
_HISTOGRAMS_SHARE, _SHARPNESS_SHARE = 0.06, 0.02  # of the fit's budget
_LEAST_FILLED = 0.2  # of a declared range, so that a column's histogram shows its shape
_SHARP = 0.95  # the mean highest probability of classes that stand apart


@dataclass(frozen=True)
class LatentClasses(Method):
    name = "mixture"
    describe_discount = 0.65
    n_clusters: int | None = None
    covariance: Covariance = "auto"

    def check(self) -> None:
        check_clusters(self.n_clusters)
        check_choice("covariance", self.covariance, ("auto", "diagonal", "tied", "full"))
        if (self.n_clusters or 0) > MOST_ASKED:
            raise ParameterError(
                f"A mixture has at most {MOST_ASKED} classes. Ask for fewer, or use kmeans."
            )

    def weigh(self, columns: Columns) -> Columns:
        categories = by_kind(without_outcomes(columns)).categories
        return dict(columns) | {
            name: column.model_copy(update={"weight": 1.0})
            for name, column in categories.items()
            if column.weight is None
        }

    def needs(self, columns: Columns) -> Needs:
        numbers, categories, *_ = kinds = by_kind(without_outcomes(columns))
        if kinds.collected:
            raise ParameterError(
                f"A mixture takes no sparse sets or vectors, as in {listed(kinds.collected)}. Use "
                'kmeans, or give the items role = "describe".'
            )
        levels = sum(len(each.categories) for each in categories.values() if each.weight != 0)
        if levels > MOST_LEVELS or len(numbers) > MOST_NUMBERS:
            raise ParameterError(
                f"A mixture takes up to {MOST_LEVELS:,} levels and {MOST_NUMBERS} numeric columns, "
                f"and this has {levels:,} and {len(numbers):,}. Merge rare levels, give some "
                'columns role = "describe", or use kmeans.'
            )
        if self.covariance in ("tied", "full") and len(numbers) > MOST_CORRELATED:
            raise ParameterError(
                f"A {self.covariance} covariance takes up to {MOST_CORRELATED} numeric columns, "
                f"and this has {len(numbers)}. Use fewer, or leave `covariance` at auto."
            )
        return Needs(gaussian=True, levels_suffice=True, least_filled=_LEAST_FILLED)

    def find(self, prepared: Prepared, reserved: float) -> Partition:
        curator = prepared.curator
        budget = curator.left - reserved
        variables = measure_variables(prepared, _HISTOGRAMS_SHARE * budget)
        too_many = len(variables.numbers) > MOST_CORRELATED
        rounds = Rounds(curator, variables, "diagonal" if too_many else self.covariance)
        fitting = Fitting(prepared, variables, rounds, reserved + _SHARPNESS_SHARE * budget)
        fitted = fitting.fit(self.n_clusters)
        mixture = fitted.mixture[np.argsort(-fitted.mixture.weights, kind="stable")]
        rule = rounds.rule(mixture)
        classing = _measure_classing(prepared, rule, curator.left - reserved)
        structure = _structure(fitted, classing)
        return Partition(
            _as_microclusters(mixture, prepared, variables, rounds.weight_error),
            notes=self._notes(fitted),
            details={"scores": fitted.scores, "structure": structure, "classing": classing},
            rule=rule,
        )

    def _notes(self, fitted: Fitted) -> tuple[str, ...]:
        classes, notes = len(fitted.mixture), list[str]()
        if classes < (self.n_clusters or 0):
            note = (
                f"At this level of noise the table supports only {classes} of the "
                f"{self.n_clusters} classes. Use fewer columns, or raise epsilon."
            )
            notes.append(Sentence(note, Code.SHORTFALL))
        if fitted.evident < classes:
            notes.append(
                f"The table gives evidence of {fitted.evident} of the {classes} classes, so others "
                "may be parts of one, or noise."
            )
        return tuple(notes)


def _measure_classing(prepared: Prepared, rule: Likeliest, share: float) -> Classing:
    sums, deviation = prepared.curator.ask(Sharpness(model=rule), share, "Sharpness")
    count, z = Noisy(sums[:1], deviation), critical_value(pure=False)

    def average(total: float) -> Figure:
        centred = ratio(Noisy(np.array([total]), deviation), count, z, 2 * z)
        rounding = np.array([0, -0.5, 0.5]) / WHOLE
        sides = (np.array(centred)[:, 0] + rounding + 1) / 2
        if np.isnan(sides).any():
            return Figure(None, None, None)
        # A side that is past what is possible keeps its distance from the other.
        margin = (sides[2] - sides[1]) / 2
        return Figure(*np.clip(sides, [0, 0, margin], [1, 1 - margin, 1]).clip(0, 1).tolist())

    return Classing(highest=average(sums[1]), entropy=average(-sums[2]))


def _structure(fitted: Fitted, classing: Classing) -> Structure:
    if fitted.evident == 1:
        return "single" if fitted.is_sensitive else "unclear"
    if classing.highest.low is None:
        return "unclear"
    is_sharp = classing.highest.low > _SHARP and fitted.evident >= len(fitted.mixture)
    return "separate" if is_sharp else "overlapping"


def _as_microclusters(
    mixture: Mixture, prepared: Prepared, variables: Variables, weight_error: float
) -> Microclusters:
    """The classes' means, in the space that every release has."""
    space, count = prepared.space, len(mixture)
    values = np.tile(space.values(space.middle[None]), (count, 1))
    levels = {}
    for (number, _), means in zip(variables.numbers.items(), mixture.means.T, strict=True):
        values[:, space.numeric.index(number.position)] = number.scaler.unscale(means)
    names = {category.position: category.name for category in space.weighted}
    shares = np.split(mixture.probabilities, mixture.levels.cumsum(), axis=1)
    for (question, histogram), own in zip(variables.questions.items(), shares, strict=False):
        if question.position in names:
            levels[names[question.position]] = own
        else:
            values[:, space.numeric.index(question.position)] = own @ histogram.values
    sizes, size_error = mixture.weights * variables.units, weight_error * variables.units
    radii = np.full(count, space.diagonal / math.sqrt(12))
    errors = radii * np.minimum(size_error / sizes, 1)
    return Microclusters(
        space.points(values, levels), sizes, radii, errors, np.full(count, size_error)
    )
