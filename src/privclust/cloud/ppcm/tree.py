"""The k-d tree. Its index is an order of the rows, in which each node is a run of them.

Node 1 is all rows, and node n's halves are 2n and 2n + 1. The boxes are measured from the rows, so
a poor order can slow a search, and cannot change its answer.
"""

import heapq
from typing import NamedTuple, Self

import numpy as np

from privclust.support.arrays import Floats, Ints
from privclust.support.jit import jit

_LEAF_ROWS = 16
_SAMPLED_ROWS = 8


def build_order(points: Floats) -> Ints:
    """Split each node at the median of its widest column, a whole level at a time."""
    count, (depth, leaf) = len(points), _shape(len(points))
    order = np.arange(leaf << depth)  # places past the last row stay at the end
    for level in range(depth):
        nodes = order.reshape(1 << level, -1)
        real = np.minimum(nodes, count - 1)
        sample = points[real[:, :: -(-nodes.shape[1] // _SAMPLED_ROWS)].T]
        axes = np.ptp(sample, axis=0).argmax(axis=1)
        keys = np.where(nodes < count, points[real, axes[:, None]], np.inf)
        order = np.take_along_axis(nodes, keys.argpartition(nodes.shape[1] // 2), 1).ravel()
    return order[order < count]


def _shape(count: int) -> tuple[int, int]:
    """The levels below the root, and the rows in a leaf."""
    depth = ((count - 1) // _LEAF_ROWS).bit_length()
    return depth, -(-count >> depth)


class Tree(NamedTuple):
    order: Ints
    points: Floats
    """In that order."""
    leaf: int
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, points: Floats, order: Ints) -> Self:
        (depth, leaf), points = _shape(len(points)), points[order]
        starts, first = np.arange(0, len(points), leaf), 1 << depth
        corners = []
        for end, empty in ((np.minimum, np.inf), (np.maximum, -np.inf)):
            corner = np.full((2 * first, points.shape[1]), empty)
            corner[first : first + len(starts)] = end.reduceat(points, starts)
            for at in (1 << level for level in reversed(range(depth))):
                corner[at : 2 * at] = end(
                    corner[2 * at : 4 * at : 2], corner[2 * at + 1 : 4 * at : 2]
                )
            corners.append(corner)
        return cls(order, points, leaf, *corners)

    def search(
        self, queries: Floats, k: int, radius: float, room: int
    ) -> tuple[Ints, Ints, Floats]:
        """Each query's k nearest within the radius: how many, then the rows and their distances.

        It stops once it has found more than there is `room` for.
        """
        return _search(*self, queries, k, radius * radius, room)


@jit()
def _search(
    order: Ints,
    points: Floats,
    leaf: int,
    lower: Floats,
    upper: Floats,
    queries: Floats,
    k: int,
    reach: float,
    room: int,
) -> tuple[Ints, Ints, Floats]:
    counts, first = np.zeros(len(queries), np.int64), len(lower) // 2
    rows, distances = [0][:0], [0.0][:0]  # empty, with types that Numba can see
    for at, query in enumerate(queries):
        best, limit, waiting = [(0.0, 0)][:0], reach, [(0.0, 1)]
        while waiting:
            gap, node = waiting.pop()
            if gap > limit:
                continue
            if node < first:
                one = _gap(query, lower, upper, 2 * node), 2 * node
                other = _gap(query, lower, upper, 2 * node + 1), 2 * node + 1
                waiting.append(other if one < other else one)
                waiting.append(one if one < other else other)  # the nearer is searched first
                continue
            start = (node - first) * leaf
            for place in range(start, min(start + leaf, len(points))):
                square = _gap(query, points, points, place)
                if square <= limit:
                    heapq.heappush(best, (-square, -order[place]))
                    if len(best) > k:
                        heapq.heappop(best)
                    if len(best) == k:  # only a nearer row matters now, however many are equal
                        limit = np.nextafter(-best[0][0], -1.0)
        counts[at] = len(best)
        while best:
            square, row = heapq.heappop(best)
            rows.append(-row)
            distances.append(np.sqrt(-square))
        if len(rows) > room:
            break
    return counts, np.array(rows), np.array(distances)


@jit()
def _gap(query: Floats, lower: Floats, upper: Floats, box: int) -> float:
    """The squared distance to a box."""
    square = 0.0
    for j in range(len(query)):
        step = max(lower[box, j] - query[j], query[j] - upper[box, j], 0.0)
        square += step * step
    return square
