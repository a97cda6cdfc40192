"""Outcomes, which are drawn from a regression on the columns before them.

Each round measures the table's residuals against those columns, and takes a Newton step whose
curvature comes from made-up lines. So the coefficients approach the table's, though slowly where
the lines have the other columns' relations wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from privclust.clustering.features import features_of
from privclust.curator.curator import Curator
from privclust.curator.queries.sums import FACTOR, Products
from privclust.publish.synthesis.margins import TIME_STEPS, Marginal
from privclust.schema.columns import Columns, by_kind
from privclust.support.arrays import Floats

MOST_OUTCOMES, MOST_LEVELS, MOST_PREDICTORS = 6, 8, 60
LEAST_SHARE = 0.02
"""Of a level that has a coefficient: more of those, against noise in each."""
LEAST_SPREAD = 0.3
"""That a flag is scaled by: rare levels' coefficients, against noise in the others."""
FURTHEST = 3  # in standard deviations, where a number's feature is cut
WITHIN_RADIUS = 0.95  # of the lines: a true regression, against noise
RIDGE = 0.15
"""Times the noise on a sum: no wild coefficients, against shrunken ones."""
REACH = 1.1
"""On the longest of an outcome's features, for its residuals: less bias, against less noise."""
ROUNDS = (0.15, 1), (0.25, 0.9), (0.3, 0.6), (0.3, 0.45)
"""Each one's part of the budget, and of a Newton step. Short late steps average the noise."""
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Outcome:
    margin: Marginal
    features: list[Floats]
    """For each predictor and then itself, a row for each bin."""
    radius: float
    intercepts: Floats
    slopes: Floats
    """From the predictors' features to its bins' log odds."""

    def draw(
        self, lines: Floats, margins: Sequence[Marginal], generator: np.random.Generator
    ) -> Floats:
        bins = [margin.bins_of(cells) for margin, cells in zip(margins, lines.T, strict=True)]
        bins, count = bins[-MOST_PREDICTORS:], len(lines)
        logits = self.intercepts + features_of(self.features[:-1], bins, self.radius) @ self.slopes
        # Lines that are alike get evenly spread chances, which takes away most sampling noise.
        alike = np.lexsort(sorted(bins, key=lambda own: -own.max(initial=0)))
        chances = np.empty(count)
        chances[alike] = (generator.random() + _GOLDEN * np.arange(count)) % 1
        drawn = (softmax(logits, axis=1).cumsum(axis=1)[:, :-1] < chances[:, None]).sum(axis=1)
        values = self.margin.values(
            drawn.clip(0, len(self.margin.ends) - 2), generator.random(count)
        )
        return np.where(drawn == len(self.margin.ends) - 1, np.nan, values)


def modelled_outcomes(columns: Columns) -> list[str]:
    """In the order that they are drawn. Any other outcome is made as a clustered column is."""
    kinds = by_kind(columns)
    few = [name for name, c in kinds.categories.items() if len(c.categories) <= MOST_LEVELS]
    names = [name for name in (*kinds.numbers, *few) if columns[name].role == "describe"]
    names = names[: min(MOST_OUTCOMES, len(columns) - len(kinds.times) - 1)]
    return [*(name for name in columns if name in names), *kinds.times]


def fit_outcome(
    curator: Curator,
    positions: Sequence[int],
    margins: Sequence[Marginal],
    lines: Floats,
    count: float,
    share: float,
) -> Outcome:
    """It is the last of these columns. `lines` are made up, of the others, for `count` units."""
    positions, margins = positions[-MOST_PREDICTORS - 1 :], margins[-MOST_PREDICTORS - 1 :]
    names, times = list(curator.schema.columns), by_kind(curator.schema.columns).times
    features = [
        _time_features(margin) if names[at] in times else _features(margin)
        for at, margin in zip(positions, margins, strict=True)
    ]
    bins = [m.bins_of(cells) for m, cells in zip(margins, lines.T[-MOST_PREDICTORS:], strict=False)]
    squares = sum((table**2).sum(axis=1)[own] for table, own in zip(features, bins, strict=False))
    radius, shares = max(float(np.quantile(squares, WITHIN_RADIUS)) ** 0.5, 1), margins[-1].shares
    scores, predictors = features[-1], radius * features_of(features[:-1], bins, radius)
    reach = max(float(np.linalg.norm(scores[shares > 0], axis=1).max()), 1) * REACH
    intercepts = np.log(shares + 1e-300)
    slopes: Floats = np.zeros((predictors.shape[1], len(shares)))
    for part, step in ROUNDS:
        query = Products(
            positions=tuple(positions),
            cuts=tuple(tuple(margin.cuts.tolist()) for margin in margins),
            features=tuple(features),
            radii=(radius, reach),
            intercepts=intercepts,
            slopes=radius * slopes,
        )
        sums, deviation = curator.ask(query, min(part * share, curator.left), "Outcomes")
        scale = radius * reach / FACTOR**2 / count
        expected = softmax(intercepts + predictors @ slopes, axis=1) @ scores
        wanted = predictors.T @ expected / len(predictors) + step * scale * sums
        intercepts, slopes = _matching(predictors, scores, shares, wanted, scale * deviation)
    return Outcome(margins[-1], features, radius, intercepts, radius * slopes)


def _matching(
    predictors: Floats, scores: Floats, shares: Floats, products: Floats, deviation: float
) -> tuple[Floats, Floats]:
    """The log-linear model that has these shares of its bins, and these mean products."""
    from scipy.optimize import minimize  # slow to load

    held = shares > 0
    own, wanted = scores[held], shares[held]
    stretch = 1 / np.sqrt(wanted)  # so that a rare bin's intercept is found as quickly

    def parts(values: Floats) -> tuple[Floats, Floats]:
        return np.log(wanted) + stretch * values[: len(own)], values[len(own) :].reshape(
            products.shape
        )

    def loss(values: Floats) -> tuple[float, Floats]:
        intercepts, slopes = parts(values)
        logits = intercepts + predictors @ slopes @ own.T
        totals, pull = logsumexp(logits, axis=1, keepdims=True), RIDGE * deviation * slopes
        chances = np.exp(logits - totals) / len(predictors)
        value = totals.mean() - wanted @ intercepts + np.sum(slopes * (pull / 2 - products))
        by_slopes = predictors.T @ (chances @ own) - products + pull
        return value, np.append(stretch * (chances.sum(axis=0) - wanted), by_slopes)

    start = np.zeros(len(own) + products.size)
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 80, "ftol": 1e-7}
    )
    intercepts = np.full(len(shares), -1e9)
    intercepts[held], slopes = parts(found.x)
    return intercepts, slopes @ scores.T


def _features(margin: Marginal) -> Floats:
    """Its common levels, or its value; and whether it is missing."""
    shares, flags = margin.shares, np.eye(len(margin.shares))
    common = np.flatnonzero(shares >= LEAST_SHARE)
    if margin.levels and not len(common):
        return np.zeros((len(shares), 1))
    if margin.levels:
        return _standard(
            flags[:, common[-1:] if len(common) == 2 else common], shares, LEAST_SPREAD
        )
    places, filled = margin.places, shares[:-1] + 1e-12
    values = np.append(places, places @ filled / filled.sum())
    is_flag = margin.whole and len(places) == 2
    found = _standard(values[:, None], shares, LEAST_SPREAD / 2 if is_flag else 1e-3)
    missing = _standard(flags[:, -1:], shares, LEAST_SPREAD)
    return np.hstack([found, missing]) if shares[-1] >= LEAST_SHARE else found


def _time_features(margin: Marginal) -> Floats:
    """The event, and the hazard that was lived through, which are all that a Cox model reads."""
    steps = np.arange(TIME_STEPS)
    ends = np.hstack([TIME_STEPS, steps[::-1], 0, steps, TIME_STEPS])
    events = np.hstack([0, np.ones(TIME_STEPS + 1), np.zeros(TIME_STEPS + 1)])
    shares = margin.shares[:-1]
    ending, failing = (np.bincount(ends, weights) for weights in (shares, shares * events))
    hazards = failing / (ending[::-1].cumsum()[::-1] - ending / 2 + 1e-3)
    both = np.c_[events, (hazards.cumsum() - hazards / 2)[ends]]
    return _standard(np.vstack([both, shares @ both]), margin.shares, LEAST_SPREAD)


def _standard(features: Floats, shares: Floats, least: float) -> Floats:
    centred = features - shares @ features
    scaled = (centred / np.sqrt(shares @ centred**2).clip(least)).clip(-FURTHEST, FURTHEST)
    return np.asarray(scaled - shares @ scaled)
