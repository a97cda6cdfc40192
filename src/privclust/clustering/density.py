"""Clusters as hills of density."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from privclust.support.arrays import Floats, Ints

SMALLEST_SHARE = 0.003
_FLOOR = 0.1
_DEEP_VALLEY = 0.5
_RIDGE = 0.9


def typical(values: Floats, weights: Floats) -> float:
    """The weighted median."""
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def hills(
    neighbours: csr_array, density: Floats, weights: Floats, least: float, valley: float
) -> Ints:
    """DBSCAN with each cluster's threshold set by the valley around it; -1 is noise.

    Points are taken in falling density and join their densest neighbour. Two hills that meet stay
    apart only if both carry some weight, and the meeting point is under `valley` of each one's
    height. No single threshold does that for clusters of unlike density, or joined by thin bridges.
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
            if mass[pair].min() < smallest or density[point] >= valley * height:
                labels[labels == other] = home
                mass[home], moment[home] = mass[pair].sum(), moment[pair].sum()
    kept = (labels >= 0) & (mass[labels] >= min(smallest, mass.max()))
    labels[kept] = np.unique(labels[kept], return_inverse=True)[1]
    return np.where(kept, labels, -1)


def joined_at_necks(labels: Ints, neighbours: csr_array, density: Floats) -> Ints:
    """For the hills of a grid: a shallow dip along a ridge is only a thin part of one shape.

    Blurring lowers a ridge, and fills a gap between two shapes.
    """
    blurred = density
    for _ in range(2):
        blurred = (blurred + neighbours @ blurred) / (1 + neighbours.sum(axis=1).max())
    one, other = neighbours.nonzero()
    across = (labels[one] > labels[other]) & (labels[other] >= 0)
    one, other = one[across], other[across]
    lower = np.where(density[one] < density[other], one, other)
    necks = np.zeros((labels.max() + 1,) * 2, bool)
    for pair in set(zip(labels[one], labels[other], strict=True)):
        border = lower[(labels[one] == pair[0]) & (labels[other] == pair[1])]
        height = min(np.average(d, weights=d) for d in (density[labels == hill] for hill in pair))
        ridge = density[border] @ density[border] > _RIDGE * density[border] @ blurred[border]
        necks[pair] = ridge and density[border].max() >= _DEEP_VALLEY * height
    return np.where(labels >= 0, connected_components(necks, directed=False)[1][labels], -1)
