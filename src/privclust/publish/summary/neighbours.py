"""Which microclusters of a summary touch, and how dense the rows are at each."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from privclust.clustering.density import hills, joined_at_necks, typical
from privclust.model.parts import Summary
from privclust.support.arrays import Floats, Ints

_VALLEY = 0.65  # the density that parts two hills, over their own: false splits, against merges
_GRID_VALLEY = 0.75  # a grid's densities are surer
_TOUCHING_RADII = 3  # in three columns: joined shapes, against bridged gaps
_STEP = 0.6  # of the touching distance, so that a diagonal neighbour on a lattice touches too


def touching_distance(summary: Summary) -> float:
    """It takes in a bin's diagonal neighbours, or those that a typical microcluster borders."""
    if summary.bin_width:
        return 1.5 * summary.bin_width
    micro = summary.microclusters
    # The more columns, the larger a microcluster's radius is beside the step to the next.
    stretch = _TOUCHING_RADII * np.sqrt(3 / min(micro.centres.shape[1], 6))
    return max(float(stretch) * typical(micro.radii, micro.counts), 1e-9)


def without_steps(summary: Summary) -> Summary:
    """With each coordinate of a lattice shrunk until its steps touch. A grid's were blurred."""
    if summary.bin_width or not summary.steps:
        return summary
    longest = _STEP * touching_distance(summary)
    centres = np.array(summary.centers) * longest / np.maximum(summary.lattice, longest)
    return summary.model_copy(update={"centers": centres.tolist(), "steps": []})


def within(summary: Summary, distance: float) -> csr_array:
    """1 for each pair of different microclusters this close."""
    pairs = KDTree(summary.centers).query_pairs(distance, output_type="ndarray")
    pairs = pairs.astype(np.int32)  # older SciPy takes no wider indices in a graph
    ends, count = np.vstack([pairs, pairs[:, ::-1]]).T, len(summary.centers)
    return csr_array((np.ones(2 * len(pairs)), tuple(ends)), shape=(count, count))


def dense_parts(summary: Summary, near: csr_array, least: float) -> Ints:
    """Each microcluster's hill of density, or -1."""
    heights = density(summary)
    if not summary.bin_width:
        return hills(near, heights, summary.microclusters.counts, least, valley=_VALLEY)
    return joined_at_necks(hills(near, heights, heights, least, valley=_GRID_VALLEY), near, heights)


def density(summary: Summary) -> Floats:
    micro = summary.microclusters
    if summary.bin_width:
        return micro.counts
    gaps = cdist(micro.centres, micro.centres) / touching_distance(summary)
    return np.asarray(np.exp(-((2 * gaps) ** 2)) @ micro.counts)
