"""Single linkage on rows, with no distance matrix."""

import numpy as np

from privclust.clustering.hierarchy import by_column, linkage_of, squared_distances
from privclust.support.arrays import Floats
from privclust.support.jit import jit


def single(points: Floats) -> Floats:
    """The tree of single linkage, in the form of `scipy.cluster.hierarchy.linkage`."""
    return linkage_of(_spanning_tree(by_column(points)))


@jit()
def _spanning_tree(columns: Floats) -> Floats:
    """Prim's method. Points not yet in the tree fill the first slots, and the newest follows."""
    count = columns.shape[1]
    merges, distances = np.empty((count - 1, 3)), np.empty(count)
    names, sources, gaps = np.arange(count), np.zeros(count, np.int64), np.full(count, np.inf)
    for left in range(count - 1, 0, -1):
        squared_distances(columns, left, distances[:left])
        nearest, least = 0, np.inf
        for other in range(left):
            if distances[other] < gaps[other]:
                gaps[other], sources[other] = distances[other], names[left]
            if gaps[other] < least:
                nearest, least = other, gaps[other]
        last = left - 1
        merges[last, 0], merges[last, 1] = sources[nearest], names[nearest]
        merges[last, 2] = np.sqrt(least)
        gaps[nearest], sources[nearest] = gaps[last], sources[last]
        names[nearest], names[last] = names[last], names[nearest]
        for column in columns:
            column[nearest], column[last] = column[last], column[nearest]
    return merges
