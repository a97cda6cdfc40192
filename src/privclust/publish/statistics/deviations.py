"""Standard deviations: on request, and for the sampling error of the outcomes' means."""

import math

import numpy as np

from privclust.curator.curator import Question
from privclust.curator.queries.strata import ONE, Curves, CurveSums
from privclust.model.figures import Figures
from privclust.publish.statistics.base import Ask, Counts, Measured, Measuring, Statistic
from privclust.publish.statistics.intervals import Interval, Noisy, ratio
from privclust.publish.statistics.sampling import ROOM
from privclust.schema.columns import by_kind

PURPOSE = "Standard deviations"
ASKED_WEIGHT, OUTCOME_WEIGHT = 0.6, 0.06
"""For each column, before the root of their sum of squares: narrow deviations, against means."""
_PLACES = np.linspace(-1, 1, 257)
_SQUARES = np.c_[2 * _PLACES**2 - 1]
"""From -1 to 1, which halves their noise."""


class Deviations(Statistic):
    def weights(self) -> dict[str, float]:
        return {PURPOSE: math.hypot(*self._claims.values())}

    @property
    def _claims(self) -> dict[str, float]:
        columns, numbers = by_kind(self.context.columns).numbers, self.context.numbers
        return {
            name: ASKED_WEIGHT if columns[name].sd else OUTCOME_WEIGHT
            for name, span in zip(numbers.names, numbers.spans, strict=True)
            if span
            and (
                columns[name].sd or (columns[name].role == "describe" and not columns[name].is_flag)
            )
        }

    def measure(self, budgets: dict[str, float]) -> Measuring:
        context, claims, curves = self.context, self._claims, []
        for name, claim in claims.items():
            middle, half = self._range(name)
            position, scale = (
                list(context.columns).index(name),
                math.sqrt(claim / max(claims.values())),
            )
            curves.append(
                Curves(position=position, knots=middle + half * _PLACES, scores=scale * _SQUARES)
            )
        query = CurveSums(labeller=context.rule, curves=tuple(curves), survey=context.survey)
        ((sums, deviation),) = yield Ask([Question(query, budgets[PURPOSE], PURPOSE)])
        figures = []
        for name, curve, own in zip(claims, curves, sums[:, 0].T, strict=True):
            unit, means = ONE * curve.scores.max(), context.figures[name, None, "mean"]
            squares = Noisy(own / unit, deviation / unit)
            found = self._figures(name, squares, means, context.counts)
            assert means.overall
            found = found.beside(
                self._figures(name, squares.pooled, means.overall, context.everyone)
            )
            figures += [found] * by_kind(context.columns).numbers[name].sd
        return Measured(figures)

    def _range(self, name: str) -> tuple[float, float]:
        """The middle of the column's limits, and half their width."""
        numbers = self.context.numbers
        lower, upper = numbers.limits(ROOM)[:, numbers.names.index(name)]
        return lower / 2 + upper / 2, upper / 2 - lower / 2

    def _figures(self, name: str, squares: Noisy, means: Figures, counts: Counts) -> Figures:
        """It also tells `counts` of the deviation, a little high."""
        context, (middle, half) = self.context, self._range(name)
        recorded = counts.recorded(context.numbers.names.index(name))
        second, low, high = (
            np.array(ratio(squares, recorded, context.z, context.threshold)) + 1
        ) / 2
        mean, lowest, highest = (np.array(Interval.of(means)) - middle) / half
        least, most = np.clip(0, lowest, highest) ** 2, np.maximum(lowest**2, highest**2)
        rounding = 2 / ONE  # of the scores, and between their knots
        variances = Interval(second - mean**2, low - mean**2 - rounding, high - mean**2 + rounding)
        variances = variances.widened(most - mean**2, mean**2 - least).cut(0, 1)
        counts.deviations[name] = half * np.sqrt(
            variances.estimate + (variances.high - variances.estimate) / 3
        )
        found = Interval(*(half * np.sqrt(variances))).blank_if_wide(0, half, half)
        return found.figures(0, half, statistic="sd", column=name)
