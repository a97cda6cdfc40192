"""DBSCAN on rows, with SciPy's k-d tree. Memory does not grow with the density."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from privclust.support.arrays import Floats, Ints

_LINKS = 8
_BLOCK_CELLS = 2**20


def dbscan(rows: Floats, radius: float, min_samples: int) -> Ints:
    """The labels that scikit-learn gives, border rows and numbering included; -1 is noise.

    >>> dbscan(np.array([[0.0], [1.0], [5.0], [8.0], [9.0]]), 1.0, 2).tolist()
    [0, 0, -1, 1, 1]
    """
    # Equal rows become one weighted point, because a k-d tree cannot split them.
    points, first, place, weights = _distinct(rows)
    count, weights = len(points), np.append(weights, 0)
    core, links = np.zeros(count + 1, bool), np.empty((count, _LINKS), np.int32)
    for part, near in _neighbours(KDTree(points), points, max(min_samples, _LINKS), radius):
        core[part], links[part] = weights[near].sum(axis=1) >= min_samples, near[:, :_LINKS]
    one, rank = np.nonzero(core[:count, None] & core[links])
    groups = _components(count, one, links[one, rank])
    # A point with room left in its links has met all its neighbours.
    crowded = np.flatnonzero(core[:count] & (links[:, -1] < count))
    groups = _join(points, crowded, groups, radius)

    cores, others = np.flatnonzero(core), np.flatnonzero(~core[:count])
    # A cluster is named by its first core row, and a border point joins the earliest in reach.
    earliest = np.full(count, len(rows))
    np.minimum.at(earliest, groups[cores], first[cores])
    names = earliest[groups]
    reachable = np.append(names[cores], len(rows))
    for part, near in _neighbours(KDTree(points[cores]), points[others], min_samples, radius):
        names[others[part]] = reachable[near].min(axis=1)
    return np.where(names < len(rows), np.unique(names, return_inverse=True)[1], -1)[place]


def usual_radius(rows: Floats, min_samples: int) -> float:
    """The radius that makes about nine rows in ten core rows, judged on up to 2,000 of them."""
    sample = rows[:: -(-len(rows) // 2000)]
    distances, _ = KDTree(rows).query(sample, [min(min_samples, len(rows))])
    return float(np.quantile(distances, 0.9))


def _distinct(rows: Floats) -> tuple[Floats, Ints, Ints, Ints]:
    """What `np.unique(axis=0)` gives with all its options, several times faster."""
    order = np.lexsort(rows.T)
    fresh = np.append(True, np.diff(rows[order], axis=0).any(axis=1))
    place = np.empty_like(order)
    place[order] = np.cumsum(fresh) - 1
    return rows[order[fresh]], order[fresh], place, np.bincount(place)


def _neighbours(
    tree: KDTree, points: Floats, most: int, radius: float
) -> Iterator[tuple[slice, Ints]]:
    """In blocks, each point's nearest within the radius, padded with the tree's size."""
    step = max(1, _BLOCK_CELLS // most)
    beyond = radius * (1 + 1e-9) + 1e-150  # the tree's own bound is strict, and squared
    for start in range(0, len(points), step):
        part = slice(start, min(start + step, len(points)))
        distances, near = tree.query(points[part], most, distance_upper_bound=beyond)
        yield part, np.where(distances <= radius, near, tree.n).reshape(-1, most)


def _join(points: Floats, crowded: Ints, groups: Ints, radius: float) -> Ints:
    """Merge groups whose crowded points touch, without listing pairs of neighbours.

    Two groups differ in some bit of their numbers. So it is enough, for each bit, to find each
    point's nearest on the other side, and to repeat until nothing merges.
    """
    while True:
        numbers = np.unique(groups[crowded], return_inverse=True)[1]
        pairs = [np.empty((2, 0), np.int64)]
        for bit in range(int(numbers.max(initial=0)).bit_length()):
            side = (numbers >> bit) % 2 == 1
            few, many = sorted((crowded[side], crowded[~side]), key=len)
            for part, near in _neighbours(KDTree(points[many]), points[few], 1, radius):
                found = near[:, 0] < len(many)
                pairs.append(groups[np.stack([few[part][found], many[near[found, 0]]])])
        one, other = np.hstack(pairs)
        if not len(one):
            return groups
        groups = _components(len(points), one, other)[groups]


def _components(count: int, one: Ints, other: Ints) -> Ints:
    graph = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
