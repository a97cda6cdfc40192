"""Ward's hierarchical clustering of weighted points, with no distance matrix."""

import numpy as np
from numba import njit

from privclust.arrays import Floats, Ints


def ward(points: Floats, weights: Floats, slack: float = 0.0) -> Floats:
    """The tree of merges, in the form of `scipy.cluster.hierarchy.linkage`.

    Heights within `slack` of each other are tied, and a tie goes by the points' order.
    """
    if not (np.all(abs(points) < 1e100) and np.all((weights > 0) & (weights < 1e30))):
        raise ValueError("The search for a nearest group needs finite costs.")
    return linkage_of(_ward_merges(by_column(points), np.array(weights, np.float64), slack))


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


def by_column(points: Floats) -> Floats:
    """A copy with each column contiguous, so that the loops over points use vector units."""
    return np.array(np.transpose(points), np.float64, order="C")


@njit(nogil=True, cache=True)
def squared_distances(columns: Floats, slot: int, out: Floats) -> None:
    """From one slot to each of the first `len(out)`."""
    out[:] = 0
    for j in range(len(columns)):
        column, value = columns[j], columns[j, slot]
        for other in range(len(out)):
            out[other] += (value - column[other]) ** 2


@njit(inline="always")
def _clearly_below(cost: float, slack: float) -> float:
    return float(min(cost, max(np.sqrt(2 * cost) - slack, 0.0) ** 2 / 2)) if slack else cost


@njit(nogil=True, cache=True, error_model="numpy")
def _ward_merges(columns: Floats, weights: Floats, slack: float) -> Floats:
    """The nearest-neighbour chain. A merged group takes one slot, and the other weighs nothing."""
    count = len(weights)
    merges, costs = np.empty((count - 1, 3)), np.empty(count)
    chain, names = np.empty(count, np.int64), np.arange(count)
    length = done = 0
    while done < count - 1:
        if count - done < 0.9 * len(weights):
            # Drop the empty slots. The order stays, and with it the way that ties fall.
            kept = np.flatnonzero(weights)
            places = np.cumsum(weights > 0) - 1
            for at in range(length):  # assigning to a slice would take Numba seconds to compile
                chain[at] = places[chain[at]]
            columns = np.ascontiguousarray(columns[:, kept])
            weights, names, costs = weights[kept], names[kept], costs[kept]
        if length == 0:
            chain[0], length = np.argmax(weights > 0), 1
        tip = chain[length - 1]
        previous = chain[length - 2] if length > 1 else -1
        squared_distances(columns, tip, costs)
        weight = weights[tip]
        for other in range(len(costs)):
            cost = costs[other] * (weight * weights[other] / (weight + weights[other]))
            costs[other] = cost if weights[other] else np.inf
        nearest, least = previous, costs[previous] if length > 1 else np.inf
        for at in range(length):  # only rounding could make one of these the nearest
            costs[chain[at]] = np.inf
        to_beat = _clearly_below(least, slack)
        for other in range(len(costs)):
            if costs[other] < to_beat:
                nearest, least = other, costs[other]
                to_beat = _clearly_below(least, slack)
        if nearest != previous:
            chain[length] = nearest
            length += 1
            continue
        nearest, tip = min(nearest, tip), max(nearest, tip)  # as SciPy does, for ties to fall alike
        merges[done, 0], merges[done, 1] = names[tip], names[nearest]
        merges[done, 2] = np.sqrt(2 * least)
        weights[tip] += weights[nearest]
        for column in columns:
            column[tip] += (column[nearest] - column[tip]) * weights[nearest] / weights[tip]
        weights[nearest] = 0
        length -= 2
        done += 1
    return merges
