"""Ward's hierarchical clustering of weighted points, with no distance matrix."""

import math

import numpy as np

from privclust.support.arrays import Floats, Ints
from privclust.support.jit import kernel


def ward(points: Floats, weights: Floats, tolerance: float = 0.0) -> Floats:
    """The tree of merges, in the form of `scipy.cluster.hierarchy.linkage`.

    Heights within `tolerance` of each other are tied, and a tie goes by the points' order.
    """
    if not (np.all(abs(points) < 1e100) and np.all((weights > 0) & (weights < 1e30))):
        raise ValueError("The search for a nearest group needs finite costs.")
    return linkage_of(_ward_merges(by_column(points), np.array(weights, float), float(tolerance)))


def linkage_of(merges: Floats) -> Floats:
    """Turn rows of (a point in one group, a point in the other, height) into SciPy's form."""
    count = len(merges) + 1
    parent, size = list(range(2 * count - 1)), [1] * count

    def root(node: int) -> int:
        while parent[node] != node:
            parent[node] = parent[parent[node]]
            node = parent[node]
        return node

    tree = []
    for one, other, height in merges[np.argsort(merges[:, 2], kind="stable")].tolist():
        left, right = sorted((root(int(one)), root(int(other))))
        parent[left] = parent[right] = len(size)
        size.append(size[left] + size[right])
        tree.append((left, right, height, size[-1]))
    return np.array(tree, float).reshape(-1, 4)


def cut(tree: Floats, clusters: int) -> Ints:
    """Labels from 0 for exactly this many clusters, even where heights tie."""
    count = len(tree) + 1
    top, joined = np.arange(2 * count - 1), tree[: max(count - clusters, 0), :2].astype(np.intp)
    top[joined] = count + np.arange(len(joined))[:, None]
    for _ in range(count.bit_length()):  # each step doubles how far up a node looks
        top = top[top]
    return np.unique(top[:count], return_inverse=True)[1]


def by_column(points: Floats) -> Floats:
    """A copy with each column contiguous, so that the loops over points use vector units."""
    return np.array(np.transpose(points), np.float64, order="C")


@kernel
def squared_distances(columns: Floats, slot: int, out: Floats) -> None:
    """From one slot to each of the first `len(out)`."""
    for other in range(len(out)):
        out[other] = 0
    for j in range(len(columns)):
        value = columns[j, slot]
        for other in range(len(out)):
            step = value - columns[j, other]
            out[other] += step * step


def _ward_merges(columns: Floats, weights: Floats, tolerance: float) -> Floats:
    """The nearest-neighbour chain. A merged group takes one slot, and the other weighs nothing."""
    count = len(weights)
    merges, costs = np.empty((count - 1, 3)), np.empty(count)
    chain, names = np.empty(count, np.int64), np.arange(count)
    length = done = 0
    while done < count - 1:
        # Drop the empty slots. The order stays, and with it the way that ties fall.
        kept = np.flatnonzero(weights)
        chain[:length] = np.searchsorted(kept, chain[:length])
        columns, weights, names = columns.take(kept, axis=1), weights[kept], names[kept]
        steps = merges[done : done + len(kept) // 10 + 32]
        length = _merge(columns, weights, names, chain, length, tolerance, costs[kept], steps)
        done += len(steps)
    return merges


@kernel
def _merge(
    columns: Floats,
    weights: Floats,
    names: Ints,
    chain: Ints,
    length: int,
    tolerance: float,
    costs: Floats,
    merges: Floats,
) -> int:
    """Fill in `merges`, and give the length of the chain that is left."""
    done = 0
    while done < len(merges):
        if length == 0:
            chain[0], length = 0, 1
            while not weights[chain[0]]:
                chain[0] += 1
        tip = chain[length - 1]
        squared_distances(columns, tip, costs)
        nearest, least = _cheapest(costs, weights, chain, length, tolerance)
        if length == 1 or nearest != chain[length - 2]:
            chain[length] = nearest
            length += 1
            continue
        if tip < nearest:  # as SciPy does, for ties to fall alike
            nearest, tip = tip, nearest
        merges[done, 0], merges[done, 1] = names[tip], names[nearest]
        merges[done, 2] = math.sqrt(2 * least)
        weights[tip] += weights[nearest]
        for j in range(len(columns)):
            step = columns[j, nearest] - columns[j, tip]
            columns[j, tip] += step * weights[nearest] / weights[tip]
        weights[nearest] = 0
        length -= 2
        done += 1
    return length


@kernel
def _cheapest(
    costs: Floats, weights: Floats, chain: Ints, length: int, tolerance: float
) -> tuple[int, float]:
    """Whom the chain's tip best joins, and at what cost. `costs` come in as squared distances."""
    weight = weights[chain[length - 1]]
    for other in range(len(costs)):
        cost = costs[other] * (weight * weights[other] / (weight + weights[other]))
        costs[other] = cost if weights[other] else np.inf
    nearest = chain[length - 2] if length > 1 else -1
    least = costs[nearest] if length > 1 else np.inf
    for at in range(length):  # only rounding could make one of these the nearest
        costs[chain[at]] = np.inf
    for other in range(len(costs)):
        cost = costs[other]
        if cost < least and (
            not tolerance or math.sqrt(2 * cost) < math.sqrt(2 * least) - tolerance
        ):
            nearest, least = other, cost
    return nearest, least
