"""Plain k-means. Like the private methods, it goes by the cells that a row has."""

import numpy as np
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import nan_euclidean_distances

from privclust.clustering.kmeans import row_kmeans
from privclust.exact.observed import Observed, filled
from privclust.support.arrays import Floats, Ints

_REFILLS = 10
_CHOICES = range(2, 9)
_SILHOUETTE_ROWS = 2000


def plain_kmeans(points: Floats, clusters: int) -> tuple[Ints, Floats, int]:
    """The same for the table and for its copies, so that any difference is the protection's."""
    generator, gaps = np.random.default_rng(0), np.isnan(points)
    labels, centres, iterations = row_kmeans(completed(points), clusters, generator)
    for _ in range(_REFILLS * bool(gaps.any())):
        guessed = np.where(gaps, centres[nearest(points, centres)], points)
        labels, centres, _iterations = row_kmeans(guessed, clusters, generator, centres)
    return labels, centres, iterations


def nearest(points: Floats, centres: Floats) -> Ints:
    return np.asarray(nan_euclidean_distances(points, centres).argmin(axis=1))


def completed(points: Floats) -> Floats:
    return filled(points, Observed.of(points).means)


def best_clusters(points: Floats, distinct: int) -> int:
    """By the silhouette, for points of which so many differ."""
    points = points[:: -(-len(points) // _SILHOUETTE_ROWS)]

    def silhouette(clusters: int) -> float:
        labels = plain_kmeans(points, clusters)[0]
        return float(silhouette_score(completed(points), labels)) if np.ptp(labels) else -1.0

    return max(_CHOICES[: distinct - 1], key=silhouette)
