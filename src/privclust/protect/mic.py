"""Redundant columns, by the maximal information coefficient (Reshef and others, 2011)."""

import numpy as np
from scipy.stats import rankdata

from privclust.protect.ranking import pairwise_uncertainty, sample
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import jit

REDUNDANT = 0.8
_SAMPLE = 1000
_SCREEN = 0.15  # 0.8 bits shared, the least that can score 0.8, is an SU of 0.24 between deciles
_RIVALS = 5
_CUTS_PER_BIN = 5


def without_redundant(rows: Floats) -> list[int]:
    """The columns to keep, given best first: of a pair above 0.8, the later one goes.

    The coefficient is costly, so a column meets only the few kept ones that it shares most with.
    """
    rows = sample(rows, _SAMPLE)
    shared = pairwise_uncertainty(rankdata(rows, axis=0))
    kept: list[int] = []
    for at, scores in enumerate(shared):
        nearest = (kept[place] for place in np.argsort(-scores[kept])[:_RIVALS])
        rivals = (other for other in nearest if scores[other] > _SCREEN)
        if not any(mic(rows[:, at], rows[:, other]) > REDUNDANT for other in rivals):
            kept.append(at)
    return kept


def mic(x: Floats, y: Floats) -> float:
    """The most information that a grid of up to n^0.6 cells shows, as a share of what it could.

    >>> x = np.linspace(-1, 1, 200)
    >>> round(mic(x, np.abs(x).round(9)), 2)
    1.0
    """
    cells = max(int(len(x) ** 0.6), 4)
    first, second = ((rankdata(values) - 0.5) / len(values) for values in (x, y))
    return min(1.0, max(_best_grid(first, second, cells), _best_grid(second, first, cells)))


@jit()
def _best_grid(free: Floats, even: Floats, cells: int) -> float:
    """One axis is cut evenly, and the other where it tells most. Both are quantiles."""
    size, best = len(free), 0.0
    n_log_n = np.arange(size + 1, dtype=np.float64) * np.log(np.maximum(np.arange(size + 1), 1))
    for levels in range(2, cells // 2 + 1):
        most = cells // levels
        cuts = most * _CUTS_PER_BIN
        below = np.zeros((cuts + 1, levels), np.int64)
        for i in range(size):
            below[int(free[i] * cuts) + 1, int(even[i] * levels)] += 1
        for cut in range(cuts):
            for level in range(levels):
                below[cut + 1, level] += below[cut, level]
        # least[bins, end]: the entropy left when the rows below `end` lie in so many bins.
        least = np.full((most + 1, cuts + 1), np.inf)
        least[:, 0] = 0
        for end in range(1, cuts + 1):
            for start in range(end):
                entropy = _entropy_between(below, start, end, n_log_n)
                for bins in range(1, most + 1):
                    least[bins, end] = min(least[bins, end], least[bins - 1, start] + entropy)
        for bins in range(2, most + 1):
            information = (least[1, cuts] - least[bins, cuts]) / size
            best = max(best, information / np.log(min(bins, levels)))
    return best


@jit(inline="always")
def _entropy_between(below: Ints, start: int, end: int, n_log_n: Floats) -> float:
    total, entropy = 0, 0.0
    for level in range(below.shape[1]):
        count = below[end, level] - below[start, level]
        total += count
        entropy -= n_log_n[count]
    return float(entropy + n_log_n[total])
