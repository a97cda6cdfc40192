"""Ward's hierarchical clustering of weighted points, with no distance matrix."""

import numpy as np
from numba import njit

from privclust.arrays import Floats, Ints


def ward(points: Floats, weights: Floats) -> Floats:
    """The tree of merges, in the form of `scipy.cluster.hierarchy.linkage`."""
    return linkage_of(_ward_merges(np.array(points, np.float64), np.array(weights, np.float64)))


def linkage_of(merges: Floats) -> Floats:
    """Turn rows of (a point in one group, a point in the other, height) into SciPy's form."""
    count = len(merges) + 1
    parent, size = list(range(2 * count - 1)), [1] * count

    def root(node: int) -> int:
        while parent[node] != node:
            parent[node] = parent[parent[node]]
            node = parent[node]
        return node

    tree = np.empty((count - 1, 4))
    for step, (one, other, height) in enumerate(merges[np.argsort(merges[:, 2], kind="stable")]):
        left, right = sorted((root(int(one)), root(int(other))))
        parent[left] = parent[right] = count + step
        size.append(size[left] + size[right])
        tree[step] = left, right, height, size[-1]
    return tree


def cut(tree: Floats, clusters: int) -> Ints:
    """Labels from 0 for exactly this many clusters, even where heights tie."""
    count = len(tree) + 1
    top = np.arange(2 * count - 1)
    for step in reversed(range(count - clusters)):
        top[int(tree[step, 0])] = top[int(tree[step, 1])] = top[count + step]
    return np.unique(top[:count], return_inverse=True)[1]


@njit(nogil=True, cache=True)
def _ward_merges(centres: Floats, weights: Floats) -> Floats:
    """The nearest-neighbour chain. A merged group takes one slot, and the other weighs nothing."""
    count, width = centres.shape
    merges = np.empty((count - 1, 3))
    chain = np.empty(count, np.int64)
    length = done = 0
    while done < count - 1:
        if length == 0:
            chain[0], length = np.argmax(weights), 1
        tip = chain[length - 1]
        previous = chain[length - 2] if length > 1 else -1
        nearest, least = -1, np.inf
        for other in range(count):
            if other == tip or weights[other] == 0:
                continue
            cost = 0.0
            for j in range(width):
                cost += (centres[tip, j] - centres[other, j]) ** 2
            cost *= weights[tip] * weights[other] / (weights[tip] + weights[other])
            if cost < least or (cost == least and other == previous):
                nearest, least = other, cost
        if nearest != previous:
            chain[length] = nearest
            length += 1
            continue
        merges[done, 0], merges[done, 1], merges[done, 2] = tip, nearest, np.sqrt(2 * least)
        weights[tip] += weights[nearest]
        for j in range(width):
            centres[tip, j] += (
                (centres[nearest, j] - centres[tip, j]) * weights[nearest] / weights[tip]
            )
        weights[nearest] = 0
        length -= 2
        done += 1
    return merges
