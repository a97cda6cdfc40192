"""Clusters as hills of density."""

import numpy as np
from scipy.sparse import csr_array

from privclust.arrays import Floats, Ints

SMALLEST_SHARE = 0.01
_FLOOR = 0.1
_VALLEY = 0.65


def typical(values: Floats, weights: Floats) -> float:
    """The weighted median."""
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def hills(neighbours: csr_array, density: Floats, weights: Floats, least: float = 0) -> Ints:
    """DBSCAN with each cluster's threshold set by the valley around it; -1 is noise.

    Points are taken in falling density and join their densest neighbour. Two hills that meet stay
    apart only if both carry some weight, and the meeting point is well below the height of each.
    No single threshold does that for clusters of unlike density, or joined by thin bridges.
    """
    labels = np.full(len(density), -1)
    mass, moment = np.zeros((2, len(density)))
    smallest = max(SMALLEST_SHARE * weights.sum(), least)
    floor = _FLOOR * typical(density, weights)
    for point in np.argsort(-density, kind="stable")[: np.count_nonzero(density > floor)]:
        near = neighbours.indices[neighbours.indptr[point] : neighbours.indptr[point + 1]]
        near = near[labels[near] >= 0]
        home, *others = dict.fromkeys(labels[near[np.argsort(-density[near])]].tolist() or [point])
        labels[point] = home
        mass[home] += weights[point]
        moment[home] += weights[point] * density[point]
        for other in others:
            pair = [home, other]
            height = (moment[pair] / mass[pair]).min()
            if mass[pair].min() < smallest or density[point] >= _VALLEY * height:
                labels[labels == other] = home
                mass[home], moment[home] = mass[pair].sum(), moment[pair].sum()
    return np.where((labels >= 0) & (mass[labels] >= min(smallest, mass.max())), labels, -1)
