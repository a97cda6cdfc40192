"""k-means on weighted points, and on rows."""

import warnings

import numpy as np
from scipy.spatial.distance import cdist

from privclust.clustering.hierarchy import cut, ward
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import kernel


def weighted_kmeans(
    points: Floats, weights: Floats, clusters: int, generator: np.random.Generator, starts: int = 8
) -> Ints:
    """Labels for a few heavy points: the best of Ward's start and several k-means++ starts.

    Hartigan's rule refines each, because Lloyd's stalls when one point is much of a cluster.
    """
    if clusters >= len(points):
        return np.arange(len(points))
    distances = cdist(points, points, "sqeuclidean")
    candidates = [cut(ward(points, weights), clusters)]
    candidates += [_spread_start(distances, weights, clusters, generator) for _ in range(starts)]
    costs = [_hartigan(points, weights, labels, clusters) for labels in candidates]
    return candidates[int(np.argmin(costs))]


def row_kmeans(
    rows: Floats,
    clusters: int,
    generator: np.random.Generator,
    start: Floats | None = None,
    max_iter: int = 300,
    starts: int = 10,
) -> tuple[Ints, Floats, int]:
    """Labels, centres and iterations of Lloyd's method: from `start`, or the best of `starts`.

    >>> rows, start = np.array([[0.0], [2.0], [9.0]]), np.array([[0.0], [9.0]])
    >>> row_kmeans(rows, 2, np.random.default_rng(0), start)[1].round(6).tolist()
    [[1.0], [9.0]]
    """
    # Imported here, so that a run that clusters only microclusters does not wait for them.
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    model = KMeans(clusters, max_iter=max_iter, random_state=int(generator.integers(2**31)))
    model.set_params(**({"n_init": starts} if start is None else {"init": start, "n_init": 1}))
    # It warns of empty clusters, which the caller can see in the labels.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(rows)
    return model.labels_, model.cluster_centers_, int(model.n_iter_)


def group_means(points: Floats, weights: Floats, labels: Ints) -> Floats:
    sums = np.zeros((labels.max() + 1, points.shape[1]))
    np.add.at(sums, labels, points * weights[:, None])
    return sums / np.bincount(labels, weights)[:, None]


def _spread_start(
    distances: Floats, weights: Floats, clusters: int, generator: np.random.Generator
) -> Ints:
    chosen: list[int] = []
    nearest = np.full(len(weights), distances.max())
    # The largest of odds / Exp(1) is a draw in proportion to the odds.
    for clocks in generator.exponential(size=(clusters, len(weights))):
        odds = weights * nearest / clocks
        odds[chosen] = -1
        chosen.append(int(odds.argmax()))
        nearest = np.minimum(nearest, distances[chosen[-1]])
    labels: Ints = distances[chosen].argmin(axis=0)
    labels[chosen] = np.arange(clusters)  # equal points must not leave a cluster empty
    return labels


def _hartigan(points: Floats, weights: Floats, labels: Ints, clusters: int) -> float:
    """Move single points while that lowers the cost. Updates `labels` and returns the cost."""
    points, weights = np.ascontiguousarray(points, float), np.ascontiguousarray(weights, float)
    sums = np.zeros((clusters, points.shape[1]))
    np.add.at(sums, labels, points * weights[:, None])
    totals = np.bincount(labels, weights, clusters).astype(float)
    members = np.bincount(labels, minlength=clusters)
    for _ in range(100):
        moved, cost = _sweep(points, weights, labels, sums, totals, members)
        if not moved:
            break
    return cost


@kernel
def _sweep(
    points: Floats, weights: Floats, labels: Ints, sums: Floats, totals: Floats, members: Ints
) -> tuple[bool, float]:
    moved, cost = False, 0.0
    for i in range(len(points)):
        home, weight = labels[i], weights[i]
        new, least = home, np.inf
        if members[home] == 1:
            continue
        for cluster in range(len(sums)):
            distance, total = 0.0, totals[cluster]
            share = 1 / total
            for j in range(points.shape[1]):
                step = points[i, j] - sums[cluster, j] * share
                distance += step * step
            if cluster == home:
                cost += weight * distance
                rise = distance * total / (total - weight) if total > weight else 0.0
            else:
                rise = distance * total / (total + weight) * (1 + 1e-9)
            if rise < least:
                new, least = cluster, rise
        if new != home:
            moved, labels[i] = True, new
            totals[home] -= weight
            totals[new] += weight
            members[home] -= 1
            members[new] += 1
            for j in range(points.shape[1]):
                sums[home, j] -= weight * points[i, j]
                sums[new, j] += weight * points[i, j]
    return moved, cost
