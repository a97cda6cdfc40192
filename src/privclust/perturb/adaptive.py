"""IDP-SC's steps on the embedding: the choice of k, outliers, and the start of k-means."""

from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np
from scipy.sparse.linalg import eigsh
from scipy.special import chdtri
from sklearn.neighbors import NearestNeighbors

from privclust.clustering.kmeans import row_kmeans
from privclust.clustering.spectral import Graph, laplacian, unit_rows
from privclust.support.arrays import Floats, Mask

_OUTLIER_TAIL = 0.025
_DONORS = 5


def eigengap_count(graph: Graph, smallest: Floats) -> int:
    """Ke: how many of the `smallest` eigenvalues precede the first gap above the mean of all gaps.

    It is at least 2, and one short of the values given if no gap between them is so wide.
    """
    matrix, size = laplacian(graph, graph.sum(axis=1)), graph.shape[0]
    largest = smallest[-1]
    if len(smallest) < size and matrix.count_nonzero():
        start = np.random.default_rng(0).uniform(-1, 1, size)
        (largest,) = eigsh(matrix, 1, which="LA", v0=start, tol=1e-3, return_eigenvectors=False)
    wide = np.diff(smallest) > (largest - smallest[0]) / (size - 1)
    return _first(wide, len(smallest) - 1)


def elbow_count(points: Floats, most: int, generator: np.random.Generator) -> int:
    """Ks: the first K, from 2 to `most`, past which a cluster saves under SSE₁ / `most`."""

    def error(clusters: int) -> float:
        labels, centres, _ = row_kmeans(points, clusters, generator, starts=1)
        return float(((points - centres[labels]) ** 2).sum())

    total = points.var(axis=0).sum() * len(points)
    errors = chain([total], map(error, range(2, min(most, len(points)) + 1)))
    drops = (before - after for before, after in pairwise(errors))
    return _first((drop < total / most for drop in drops), min(most, len(points)))


def outliers(points: Floats) -> Mask:
    """Where the squared Mahalanobis distance passes χ²(0.975), in the directions that vary."""
    left, spreads, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    whitened = left[:, spreads > 1e-8 * np.linalg.norm(points)]
    squares = (len(points) - 1) * (whitened**2).sum(axis=1)
    return np.asarray(squares > chdtri(max(1, whitened.shape[1]), _OUTLIER_TAIL))


def imputed(points: Floats, flagged: Mask) -> Floats:
    """Each flagged point replaced by the mean of its five nearest unflagged ones."""
    points, donors = points.copy(), points[~flagged]
    if flagged.any():
        search = NearestNeighbors(n_neighbors=min(_DONORS, len(donors))).fit(donors)
        points[flagged] = donors[search.kneighbors(points[flagged])[1]].mean(axis=1)
    return points


def topsis_scores(points: Floats) -> Floats:
    """How close each point is to the best of every column, from 0 at the worst to 1.

    >>> topsis_scores(np.array([[0.0], [1.0], [4.0]])).round(6).tolist()
    [0.0, 0.25, 1.0]
    """
    normalised = unit_rows(points.T).T
    to_best = np.linalg.norm(normalised - normalised.max(axis=0), axis=1)
    to_worst = np.linalg.norm(normalised - normalised.min(axis=0), axis=1)
    return np.asarray(to_worst / np.maximum(to_best + to_worst, 1e-300))


def topsis_start(points: Floats, clusters: int, generator: np.random.Generator) -> Floats:
    """The point of median score (the "intermediate information vector"), then k-means++."""
    chosen = [np.argsort(topsis_scores(points), kind="stable")[len(points) // 2]]
    nearest = np.full(len(points), np.inf)
    for _ in range(clusters - 1):
        nearest = np.minimum(nearest, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        odds = nearest / nearest.sum() if nearest.any() else None
        chosen.append(generator.choice(len(points), p=odds))
    return points[chosen]


def _first(passes: Iterable[bool], most: int) -> int:
    """The first count from 1 that passes, or else `most`; but at least 2."""
    return max(2, next((count for count, passed in enumerate(passes, 1) if passed), most))
