"""The plan of a fit: where the mixture starts, how many classes it has, and its rounds."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from privclust.clustering.hierarchy import ward
from privclust.clustering.kmeans import weighted_kmeans
from privclust.clustering.mixture import Mixture, as_probabilities
from privclust.clustering.sample import Sample
from privclust.model.parts import Summary
from privclust.model.rules.likeliest import MOST_CLASSES
from privclust.model.space import Axis, Space
from privclust.privacy.allowance import Sensitivity
from privclust.publish.methods.choosing import choose_cut
from privclust.publish.mixture.columns import Variables
from privclust.publish.mixture.merging import merge_down
from privclust.publish.mixture.rounds import Rounds
from privclust.publish.mixture.two_way import Fit, TwoWayTables
from privclust.publish.prepare.sampling import fair_sample
from privclust.publish.prepare.steps import Prepared
from privclust.publish.summary.grow import grow
from privclust.publish.summary.search import Search
from privclust.support.arrays import Floats

MOST_ASKED = MOST_CLASSES - 10
"""Which leaves room for spare classes."""
MOST_CHOSEN = 12
"""From the two-way tables. A summary of numbers can show more."""
# Each step's share of what is left for the fit. All trade a good start against good last rounds.
TABLES_SHARE = 0.45
INDEPENDENCE_SHARE = 0.06  # to see whether numbers are related at all
SUMMARY_SHARE = 0.15
WHOLE_SHARE = 0.05  # for the whole table's covariance
WHITENED_SHARE = 0.15
SPARE_SHARE = 0.55  # for the rounds with spare classes
SAMPLED_SHARE = 0.7  # for the rounds on a sample of a large table of answers
WHITENED_ROUNDS = 6
TIGHTNESS = 0.25
"""A class's covariance in those rounds, over the table's: quick moves, against clipped ones."""
USUAL_CLASSES = 5  # to keep spare classes for, where no number is given
SPARE_SIGNAL = 15  # that each class needs, if there are to be spare ones
LEAST_GAIN, SURE_GAIN = 0.075, 0.2
"""In mean log-likelihood, of a further class of numbers: none is missed, against halves of one."""
NOISE_GAINS = 6
"""Between those, how many times the least gains it must be. Those are the noise's alone."""
PHANTOM = 4  # in deviations, the weight of a spare class that may hold nobody
ANSWER_ROUNDS = 1.7
NUMBER_ROUNDS = 2.0
"""Times the root of a class's signal: EM gets further, against more noise in each round."""
LEAST_SIGNAL, LEAST_MEAN_SIGNAL = 0.7, 2
"""Of a class that is worth fitting, and of all on average: small classes, against phantoms."""
_FAINT = 0.1  # the noise on a correlation, below which a lack of classes is believed
_CLEAR_SIGNAL = 30  # the same, for numbers
_MOST_ROUNDS = 25
_SAMPLE_UNITS, _SAMPLE_SIGNAL = 50_000, 500  # the least that a sample leaves: speed, against noise
_MOST_SAMPLED = 0.25  # a larger sample saves too little time


@dataclass(frozen=True)
class Fitted:
    mixture: Mixture
    scores: list[tuple[int, float]]
    """For each number of classes that was tried, the share of the dependence that it explains."""
    evident: int
    """How many classes stand out from the noise."""
    is_sensitive: bool
    """Whether the noise is slight enough that plain classes would have stood out."""


@dataclass(frozen=True)
class Fitting:
    prepared: Prepared
    variables: Variables
    rounds: Rounds
    reserved: float
    """The share of the allowance that it must leave."""

    @property
    def _left(self) -> float:
        return self.prepared.curator.left - self.reserved

    @property
    def _signal(self) -> float:
        """The units, over the noise that all that is left would put on a count, for each column."""
        noise = self.prepared.curator.allowance.deviation(Sensitivity.of_counts(1), self._left)
        columns = len(self.variables.numbers) + len(self.variables.questions)
        return self.variables.units / noise / columns

    def fit(self, classes: int | None) -> Fitted:
        most = max(int(self._signal / LEAST_MEAN_SIGNAL), 1)
        numbers, questions = len(self.variables.numbers), len(self.variables.questions)
        if not numbers or questions >= max(3, numbers):
            return self._from_tables(classes and min(classes, most), min(most, MOST_CHOSEN))
        return self._from_summary(classes and min(classes, most), most)

    def _from_tables(self, classes: int | None, most: int) -> Fitted:
        tables = self._tables(TABLES_SHARE, between_numbers=False)
        fits, evident = self._fits(tables, classes or 1, classes or most)
        chosen = fits[(classes or evident) - 1]
        start = self._one_class()[np.zeros(len(chosen.weights), int)]
        start = self._with_tables(start, chosen, tables)
        pace = NUMBER_ROUNDS if self.variables.numbers else ANSWER_ROUNDS
        rounds = min(self._rounds(pace, len(start)), _MOST_ROUNDS // 2)
        scores = [(len(fit.weights), 1 - fit.misfit / max(fits[0].misfit, 1e-9)) for fit in fits]
        if sample := self._sample:
            start, rounds = self.rounds.run(start, rounds, SAMPLED_SHARE * self._left, sample), 1
        mixture = self.rounds.run(start, rounds, self._left)
        return Fitted(mixture, scores, evident, tables.noise < _FAINT)

    def _tables(self, share: float, *, between_numbers: bool) -> TwoWayTables:
        curator, sample = self.prepared.curator, self._sample
        return TwoWayTables.measure(
            curator, self.variables, share * self._left, sample, between_numbers=between_numbers
        )

    def _fits(self, tables: TwoWayTables, least: int, most: int) -> tuple[list[Fit], int]:
        """From one class up, and how many of them are evident."""
        fits = list(islice(each := tables.fits(self.prepared.curator.generator), 1))
        evident = 1
        while len(fits) < least or (evident == len(fits) < most):
            fits.append(next(each))
            gain, smallest = fits[-2].misfit - fits[-1].misfit, fits[-1].weights.min()
            if gain > tables.least_gain and smallest * self._signal > LEAST_SIGNAL:
                evident = len(fits)
        return fits, evident

    def _with_tables(self, start: Mixture, fit: Fit, tables: TwoWayTables) -> Mixture:
        answers, *quarters = np.split(
            fit.probabilities, tables.levels.cumsum()[len(start.levels) - 1 : -1], axis=1
        )
        means, covariances = start.means.copy(), start.covariances.copy()
        for at, (histogram, shares) in enumerate(
            zip(self.variables.numbers.values(), quarters, strict=True)
        ):
            means[:, at] = shares @ histogram.in_quarters().values
            between = float(fit.weights @ (means[:, at] - histogram.mean) ** 2)
            covariances[:, at, at] = max(histogram.variance - between, histogram.variance / 4)
        answers = as_probabilities(answers, start.levels, 1e-6)
        weights = np.maximum(fit.weights, 1e-6)
        return Mixture(weights / weights.sum(), means, covariances, answers, start.levels)

    def _from_summary(self, classes: int | None, most: int) -> Fitted:
        is_sensitive, sample = self._signal > _CLEAR_SIGNAL, self._sample
        if classes == 1 or most == 1:
            return Fitted(self.rounds.run(self._one_class(), 3, self._left), [], 1, False)
        if classes is None and self._look_independent():
            return Fitted(self.rounds.run(self._one_class(), 3, self._left), [], 1, is_sensitive)
        start = self._whitened(self._summary_start(classes), sample)
        rounds = self._rounds(NUMBER_ROUNDS, len(start))
        early = max(2 * rounds // 3, 1)
        spare = self.rounds.run(start, early, SPARE_SHARE * self._left, sample)
        real = np.count_nonzero(spare.weights > PHANTOM * self.rounds.weight_error)
        spare = spare[np.argsort(-spare.weights)[: max(int(real), classes or 1)]]
        merged = merge_down(spare, self.prepared.curator.generator)
        gains = np.array([likelihood for _, likelihood in merged]) - merged[0][1]
        evident = _evident(gains)
        mixture = merged[min(classes or evident, len(merged)) - 1][0]
        if self.rounds.covariance != "auto":
            mixture = self._constrained(mixture)
        late = 1 if sample else max(rounds - early, 2)
        scores = list(enumerate((gains / max(gains.max(), LEAST_GAIN)).tolist(), start=1))
        return Fitted(self.rounds.run(mixture, late, self._left), scores, evident, is_sensitive)

    def _whitened(self, start: Mixture, sample: Sample | None) -> Mixture:
        """k-means cuts long, parallel groups across. In the table's whitened frame it does not."""
        rounds = self.rounds
        whole = rounds.run(self._one_class(), 3, WHOLE_SHARE * self._left, sample)
        start = replace(start, covariances=TIGHTNESS * whole.covariances.repeat(len(start), 0))
        share = WHITENED_SHARE * self._left
        return rounds.run(start, WHITENED_ROUNDS, share, sample, keep_covariances=True)

    def _constrained(self, mixture: Mixture) -> Mixture:
        """A merge gives a class a full covariance of its own."""
        covariances = mixture.covariances
        if self.rounds.covariance == "diagonal":
            covariances = covariances * np.eye(mixture.means.shape[1])
        elif self.rounds.covariance == "tied":
            covariances = np.tensordot(mixture.weights, covariances, 1)[None].repeat(
                len(mixture), 0
            )
        return replace(mixture, covariances=covariances)

    def _look_independent(self) -> bool:
        """Gaussians would cut skewed or flat columns into classes, even unrelated ones."""
        variables = self.variables
        if any(each.has_valley(variables.deviation) for each in variables.numbers.values()):
            return False
        tables = self._tables(INDEPENDENCE_SHARE, between_numbers=True)
        cells = (tables.precisions > 0).sum() / 2
        (one,) = islice(tables.fits(self.prepared.curator.generator), 1)
        return bool(
            one.misfit <= cells + 3 * math.sqrt(2 * cells) and self._fits(tables, 2, 2)[1] == 1
        )

    def _summary_start(self, classes: int | None) -> Mixture:
        """k-means on the numbers alone, each in its own deviations."""
        prepared, histograms = (
            self.prepared,
            {n.position: h for n, h in self.variables.numbers.items()},
        )
        space, curator = prepared.space, prepared.curator
        spreads = np.sqrt([h.variance for h in histograms.values()])
        weights = dict(zip(histograms, np.clip(np.median(spreads) / spreads, 0.5, 2), strict=True))
        axes = tuple(
            axis._replace(weight=weights[at]) if at in weights else Axis(0, 0)
            for at, axis in zip(space.numeric, space.axes, strict=True)
        )
        recorded = [
            self.variables.recorded(histograms[at]) if at in weights else 1 for at in space.numeric
        ]
        reserved = curator.left - SUMMARY_SHARE * self._left
        search = Search(curator, Space(space.numeric, axes, ()), recorded, reserved, prepared.count)
        wanted = _with_spare(classes or USUAL_CLASSES)
        micro, _ = grow(search, wanted, max(4 * wanted, 64), reserve=False)
        if not classes and len(micro) > 2 * wanted:
            tree = ward(micro.centres, micro.counts)
            wanted = max(wanted, choose_cut(micro, tree, Summary.of(micro)).clusters + 2)
        wanted = min(wanted, max(int(self._signal / SPARE_SIGNAL), classes or 3), MOST_CLASSES)
        groups = micro.merged(
            weighted_kmeans(micro.centres, micro.counts, wanted, curator.generator, 4)
        )
        used, scales = np.isin(space.numeric, [*weights]), np.array([*weights.values()])
        variance = np.average(groups.radii**2, weights=groups.counts) / len(scales)
        means = groups.centres[:, used] / scales
        # Too few microclusters leave some classes to start beside others.
        places = np.arange(wanted) % len(groups)
        steps = (
            curator.generator.normal(0, 0.5 * math.sqrt(variance), (wanted, len(scales))) / scales
        )
        means = means[places] + steps * (np.arange(wanted) >= len(groups))[:, None]
        sizes = groups.counts[places] / np.bincount(places)[places]
        covariances = np.tile(np.diag(np.clip(variance / scales**2, 1e-6, 1)), (wanted, 1, 1))
        start = self._one_class()[0 * places]
        return replace(
            start, weights=sizes / sizes.sum(), means=means.clip(0, 1), covariances=covariances
        )

    def _one_class(self) -> Mixture:
        numbers, questions = self.variables.numbers.values(), self.variables.questions.values()
        levels = np.array([len(each.counts) for each in questions], np.int64)
        shares = np.concatenate([np.empty(0), *(each.shares for each in questions)])
        return Mixture(
            np.ones(1),
            np.array([[each.mean for each in numbers]]),
            np.diag([each.variance for each in numbers])[None],
            as_probabilities(shares, levels, 1e-3)[None],
            levels,
        )

    def _rounds(self, pace: float, classes: int) -> int:
        return int(np.clip(pace * math.sqrt(self._signal / classes), 2, _MOST_ROUNDS))

    @cached_property
    def _sample(self) -> Sample | None:
        """For all but the last round, on a large table."""
        rate = max(_SAMPLE_UNITS / self.variables.units, _SAMPLE_SIGNAL / self._signal)
        return (
            fair_sample(self.prepared.curator, rate, self._left) if rate < _MOST_SAMPLED else None
        )


def _with_spare(classes: int) -> int:
    return classes + min(classes + 2, 8)


def _evident(gains: Floats) -> int:
    """How many classes earn their place, by the gain of each number of them over one."""
    least = np.sort(np.diff(gains))[:3]
    price = np.clip(NOISE_GAINS * least.sum() / max(len(least), 1), LEAST_GAIN, SURE_GAIN)
    return int(np.argmax(gains - price * np.arange(len(gains)))) + 1
