"""The paper's k-means: Lloyd's method, with its half-distance shortcut.

Starts, empty clusters and stopping follow scikit-learn, so that the results agree.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import kmeans_plusplus

from privclust.support.arrays import Floats, Ints
from privclust.support.jit import jit

_BLOCK_PAIRS = 2**17
_STARTS = 10
_TOLERANCE = 1e-4


class Fit(NamedTuple):
    labels: Ints
    iterations: int
    cost: float
    distances: int
    """How many were measured from a row to a centre."""


def best_kmeans(rows: Floats, clusters: int, seed: int, max_iter: int, slack: float) -> Fit:
    state = np.random.RandomState(np.random.default_rng(seed).integers(2**31))
    starts = (kmeans_plusplus(rows, clusters, random_state=state)[0] for _ in range(_STARTS))
    return min((lloyd(rows, start, max_iter, slack) for start in starts), key=lambda fit: fit.cost)


def lloyd(rows: Floats, centres: Floats, max_iter: int, slack: float, shortcut: bool = True) -> Fit:
    """Rounding must not decide a tie, so a row within `slack` of two starts joins the first."""
    step = max(_BLOCK_PAIRS // len(centres), 1)
    blocks = (cdist(centres, rows[at : at + step]) for at in range(0, len(rows), step))
    labels = np.concatenate([(each <= each.min(axis=0) + slack).argmax(axis=0) for each in blocks])
    settled = _TOLERANCE * np.einsum("ij,ij", *[rows - rows.mean(axis=0)] * 2) / rows.size
    measured, iterations, shift = len(rows) * len(centres), 0, np.inf
    while iterations < max_iter and shift > settled:
        moved = _means(rows, labels, centres)
        shift, centres, iterations = np.sum((moved - centres) ** 2), moved, iterations + 1
        # No other centre can be nearer to a row that lies within half the way to the next one.
        apart = cdist(centres, centres, "sqeuclidean") + np.diag([np.inf] * len(centres))
        far = np.arange(len(rows))
        if shortcut:
            far = np.flatnonzero(_squares(rows, labels, centres) >= apart.min(axis=1)[labels] / 4)
        measured += shortcut * len(rows) + len(far) * len(centres)
        lengths = np.sum(centres**2, axis=1) / 2
        for some in np.split(far, range(step, len(far), step)):
            _assign(labels, some, rows.take(some, axis=0) @ centres.T, lengths)
    return Fit(labels, iterations, float(_squares(rows, labels, centres).sum()), measured)


def _means(rows: Floats, labels: Ints, centres: Floats) -> Floats:
    """An empty cluster takes the row that is farthest from its own centre."""
    sums, counts = _sums(rows, labels, len(centres))
    if len(empty := np.flatnonzero(counts == 0)):
        squares = _squares(rows, labels, centres)
        far = np.argpartition(squares, -len(empty))[: -len(empty) - 1 : -1]
        labels = labels.copy()
        labels[far] = np.where(squares[far] > 0, empty, labels[far])
        sums, counts = _sums(rows, labels, len(centres))
    return np.where(counts[:, None] > 0, sums / counts.clip(1)[:, None], centres)


@jit()
def _sums(rows: Floats, labels: Ints, clusters: int) -> tuple[Floats, Floats]:
    sums, counts = np.zeros((clusters, rows.shape[1])), np.zeros(clusters)
    for i, label in enumerate(labels):
        counts[label] += 1
        for j in range(rows.shape[1]):
            sums[label, j] += rows[i, j]
    return sums, counts


@jit(fastmath={"reassoc"})
def _squares(rows: Floats, labels: Ints, centres: Floats) -> Floats:
    squares = np.empty(len(rows))
    for i, label in enumerate(labels):
        square = 0.0
        for j in range(rows.shape[1]):
            square += (rows[i, j] - centres[label, j]) ** 2
        squares[i] = square
    return squares


@jit()
def _assign(labels: Ints, some: Ints, products: Floats, lengths: Floats) -> None:
    for at, row in enumerate(some):
        nearest, least = 0, np.inf
        for cluster, length in enumerate(lengths):
            score = length - products[at, cluster]
            if score < least:
                nearest, least = cluster, score
        labels[row] = nearest
