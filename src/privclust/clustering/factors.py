"""Factors of a symmetric table of how often things go together. Its diagonal is unknown."""

import numpy as np

from privclust.support.arrays import Floats

_IMPUTING_ROUNDS, _STEPS, _STARTS = 8, 200, 5
_CLEAR = 1.08  # a factor's eigenvalue, over the most that noise gives


def count_factors(table: Floats, noise: float, most: int) -> int:
    """`noise` is the largest eigenvalue that is expected by chance. Negative ones show more."""
    count = most
    for _ in range(2):
        values = np.linalg.eigvalsh(_imputed(table, count))
        count = int(np.clip(np.sum(values > _CLEAR * max(noise, -values[0])), 1, most))
    return count


def nonnegative_factors(table: Floats, count: int, generator: np.random.Generator) -> Floats:
    """A row for each, such that their products with themselves add up to about the table."""
    table = _imputed(table, count)

    def fitted() -> Floats:
        factors = 2 * generator.random((len(table), count)) * np.sqrt(table.clip(0).mean() / count)
        for _ in range(_STEPS):
            ratios = (table @ factors).clip(1e-9) / (factors @ (factors.T @ factors)).clip(1e-9)
            factors *= (1 + ratios) / 2
        return np.asarray(factors)

    fits = (fitted() for _ in range(_STARTS))
    return min(fits, key=lambda each: float(np.linalg.norm(table - each @ each.T))).T


def _imputed(table: Floats, count: int) -> Floats:
    table = table.copy()
    for _ in range(_IMPUTING_ROUNDS):
        values, vectors = np.linalg.eigh(table)
        np.fill_diagonal(table, vectors[:, -count:] ** 2 @ values[-count:].clip(0))
    return table
