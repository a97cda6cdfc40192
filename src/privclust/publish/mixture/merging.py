"""From too many classes to each smaller number, at no cost.

EM with spare classes seldom misses one, and two halves of one class merge with little loss.
"""

from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from privclust.clustering.mixture import Mixture

_SIMULATED = 4_000
_CANDIDATES = 4


def merge_down(mixture: Mixture, generator: np.random.Generator) -> list[tuple[Mixture, float]]:
    """For one class, two and so on: the mixture, and how well it fits the full one's units."""
    units = mixture.sample(_SIMULATED, generator)

    def scored(merged: Mixture) -> tuple[Mixture, float]:
        return merged, float(logsumexp(merged.log_joint(units), axis=1).mean())

    found = [scored(mixture)]
    while len(mixture) > 1:
        pairs = sorted(combinations(range(len(mixture)), 2), key=lambda p: _most_loss(mixture, *p))
        tried = (scored(mixture.merged(*pair)) for pair in pairs[:_CANDIDATES])
        found.append(max(tried, key=lambda each: each[1]))
        mixture = found[-1][0]
    return found[::-1]


def _most_loss(mixture: Mixture, one: int, other: int) -> float:
    """Runnalls's bound on what a merge loses: how much it raises the classes' mean entropy."""
    pair = mixture[np.array([one, other])]
    return float(
        mixture.weights[[one, other]].sum() * (_entropy(pair.merged(0, 1)) - _entropy(pair))
    )


def _entropy(mixture: Mixture) -> float:
    of_numbers = np.linalg.slogdet(mixture.covariances)[1] / 2
    of_answers = -(mixture.probabilities * np.log(mixture.probabilities)).sum(axis=1)
    return float(mixture.weights @ (of_numbers + of_answers))
