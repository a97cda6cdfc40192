"""Each segment's size and weight, and the share of it that has a value in each numeric column."""

import math

import numpy as np

from privclust.curator.curator import Answer, Question
from privclust.curator.queries.base import Query
from privclust.curator.queries.counts import Recorded
from privclust.curator.queries.strata import ONE, Curves, CurveSums
from privclust.model.figures import APART, SIZES_PURPOSE, Figures, Headcount, Reason, Weighting
from privclust.publish.statistics.base import Ask, Counts, Measured, Measuring, Statistic
from privclust.publish.statistics.intervals import Interval, Noisy, ratio
from privclust.support.arrays import Floats

WEIGHT = 0.25
"""Good denominators for every figure, against good numerators."""
WEIGHTED, SQUARED = f"{SIZES_PURPOSE}, weighted", f"{SIZES_PURPOSE}, squared weights"
SURVEY_WEIGHTS = {SIZES_PURPOSE: 0.08, WEIGHTED: WEIGHT, SQUARED: 0.05}
"""The same with survey weights, where the plain sizes are no figure's denominator."""
LIKELY_SPREAD = 0.3
"""How much segments are taken to differ in their inflation: their own sums, against the pooled."""


class Sizes(Statistic):
    def weights(self) -> dict[str, float]:
        return SURVEY_WEIGHTS if self.context.survey else {SIZES_PURPOSE: WEIGHT}

    def measure(self, budgets: dict[str, float]) -> Measuring:
        context, positions, rule = self.context, self.context.numbers.positions, self.context.rule
        # The size is scaled up to take about half of the query's L2 sensitivity.
        factor, survey = max(1, round(math.sqrt(len(positions)))), context.survey
        full = Recorded(
            labeller=rule, positions=positions, size=factor, apart=not survey, survey=survey
        )
        queries: dict[str, Query] = {SIZES_PURPOSE: full}
        if survey:
            own = Curves(
                position=survey.position, knots=np.array([0, survey.most]), scores=np.c_[[0, 1]]
            )
            queries = {
                SIZES_PURPOSE: Recorded(labeller=rule, positions=(), size=factor, apart=True),
                WEIGHTED: full,
                SQUARED: CurveSums(labeller=rule, curves=(own,), survey=survey),
            }
        answers = yield Ask([Question(query, budgets[why], why) for why, query in queries.items()])
        (plain, noise), (values, deviation) = answers[0], answers[bool(survey)]
        sizes, apart = (
            Noisy(part / factor, noise / factor) for part in np.split(plain[:, 0], [rule.segments])
        )
        weighted = Noisy(values[: rule.segments, 0] / factor, deviation / factor)
        alike = context.schema.rows_per_person or 1  # a person's rows vary together
        inflation = (
            self._inflation(sizes, weighted, answers[-1]) if survey else np.ones(rule.segments)
        )
        context.counts = Counts(
            weighted, Noisy(values[: rule.segments, 1:], deviation), alike * inflation, {}
        )
        context.everyone, context.apart = context.counts.pooled, self._apart(apart)
        figures = [self._sizes(sizes).beside(self._sizes(sizes.pooled))]
        figures += [self._population_shares(weighted)] if survey else []
        for at in range(len(positions)):
            figures.append(
                self._recorded(at, context.counts).beside(self._recorded(at, context.everyone))
            )
        return Measured(figures)

    def _inflation(self, sizes: Noisy, weighted: Noisy, squares: Answer) -> Floats:
        """The sum of the squared weights over that of the weights, which Kish's size comes from."""
        assert self.context.schema.survey
        declared, sums = self.context.schema.survey.design_effect, weighted.values.clip(1)
        mean = float(np.clip(sums.sum() / max(sizes.values.sum(), 1), 1e-6, 1))
        own, error = squares.values.ravel() / ONE / sums, squares.deviation / ONE / sums
        # Half a deviation high, as too little inflation does more harm than too much.
        pooled = float(
            np.clip((own @ sums + math.hypot(*(error * sums)) / 2) / sums.sum(), mean, 1)
        )
        trust = 1 / (1 + (error / (LIKELY_SPREAD * pooled)) ** 2)
        effect = declared * pooled / mean
        self.context.details["weighting"] = Weighting(noise_factor=1 / mean, design_effect=effect)
        return np.asarray(declared * np.clip(pooled + trust * (own - pooled), pooled / 10, 1))

    def _population_shares(self, weighted: Noisy) -> Figures:
        context = self.context
        shares = ratio(
            weighted, weighted.pooled, context.z, context.threshold, weighted.deviation**2
        )
        return shares.share_figures(statistic="population_share")

    def _apart(self, counts: Noisy) -> dict[Reason, Headcount]:
        """Nobody is far from all segments, unless they have a reach."""
        figures = self._sizes(counts)
        return {
            reason: Headcount.model_validate(figures[at]._asdict())
            for at, reason in enumerate(APART)
            if reason != "far" or self.context.release.reach
        }

    def _sizes(self, counts: Noisy) -> Figures:
        sizes, deviation = counts
        margin = self.context.z * deviation
        interval = Interval(np.rint(sizes), np.floor(sizes - margin), np.ceil(sizes + margin))
        return interval.figures(0, math.inf, statistic="size")

    def _recorded(self, at: int, counts: Counts) -> Figures:
        context, covariance = self.context, counts.sizes.deviation**2 / 2
        share = ratio(counts.recorded(at), counts.sizes, context.z, context.threshold, covariance)
        return share.share_figures(statistic="recorded", column=context.numbers.names[at])
