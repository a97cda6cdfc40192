"""How good a clustering is. Leaving rows out, with the label -1, earns a method nothing."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import (
    adjusted_rand_score,
    calinski_harabasz_score,
    pairwise_distances_argmin,
    rand_score,
)
from sklearn.metrics.cluster import contingency_matrix

from privclust.clustering.kmeans import group_means
from privclust.support.arrays import Floats, Ints


@dataclass(frozen=True)
class Utility:
    """Each measure is NaN where it is undefined. More is better, except of `cost_ratio`."""

    ari: float
    rand: float
    calinski_harabasz: float
    cost_ratio: float
    accuracy: float


def utility(
    points: Floats, labels: Ints, truth: ArrayLike | None, reference_labels: Ints
) -> Utility:
    """All the measures. Three compare with the classes in `truth`, and need two or more of them.

    A row labelled -1 agrees with no other row, and its distance is that to the nearest cluster.
    """
    ari = rand = accuracy = separation = math.nan
    if truth is not None and len(np.unique(np.asarray(truth))) > 1:
        apart = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
        ari, rand = float(adjusted_rand_score(truth, apart)), float(rand_score(truth, apart))
        accuracy = matched_accuracy(truth, labels)
    clusters = _completed(points, labels)
    if clusters.any() and _cost(points, clusters) > 0:
        separation = float(calinski_harabasz_score(points, clusters))
    return Utility(ari, rand, separation, cost_ratio(points, labels, reference_labels), accuracy)


def matched_accuracy(truth: ArrayLike, labels: Ints) -> float:
    """The share of rows that are right when clusters and classes are best paired, one to one.

    >>> matched_accuracy(["a", "a", "b", "b"], np.array([1, 1, 0, -1]))
    0.75
    """
    counts = contingency_matrix(truth, labels)[:, np.unique(labels) >= 0]
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / len(labels))


def cost_ratio(points: Floats, labels: Ints, reference_labels: Ints) -> float:
    """The squared distances to the clusters' means, over those of the reference. 1 is as good."""
    cost, reference = (_cost(points, _completed(points, one)) for one in (labels, reference_labels))
    return cost / reference if reference else math.nan


def _completed(points: Floats, labels: Ints) -> Ints:
    """Clusters numbered from 0, with each unlabelled row in the one whose mean is nearest."""
    inside, clusters = labels >= 0, np.zeros(len(labels), np.intp)
    clusters[inside] = np.unique(labels[inside], return_inverse=True)[1]
    if inside.any() and not inside.all():
        means = group_means(points[inside], np.ones(inside.sum()), clusters[inside])
        clusters[~inside] = pairwise_distances_argmin(points[~inside], means)
    return clusters


def _cost(points: Floats, clusters: Ints) -> float:
    # Measured from a member, so that equal rows cost exactly 0 and not a rounding error.
    offsets = points - points[np.unique(clusters, return_index=True)[1]][clusters]
    means = group_means(offsets, np.ones(len(points)), clusters)
    return float(((offsets - means[clusters]) ** 2).sum())
