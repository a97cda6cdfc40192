"""How many segments a summary shows, where the user gives no number."""

from typing import NamedTuple

import numpy as np

from privclust.clustering.hierarchy import cut
from privclust.clustering.microclusters import Microclusters
from privclust.model.parts import Summary
from privclust.publish.valleys import FEW_ROWS, stand_apart
from privclust.support.arrays import Floats, Ints

MOST_CHOSEN_CLUSTERS = 150
_PRICE = 0.015
"""Of each doubling of k, in silhouette. A featureless cloud scores about the same at every k."""
_NEARLY = 0.15  # the silhouette that may be given up to keep groups whole
_SIZABLE = 0.6  # of the least size, for a split's parts: specks, against small groups
_ALWAYS_TRIED = 30  # cuts; past that, parts of one microcluster would flatter the silhouette


class Choice(NamedTuple):
    clusters: int
    scores: list[tuple[int, float]]
    """Of each number that was tried."""


def scores_of(micro: Microclusters, partitions: list[Ints], least: float, step: float) -> Floats:
    """The silhouettes, less a price for many segments and for those under the `least` size."""
    sizes = [np.bincount(labels, micro.counts) for labels in partitions]
    prices = [_PRICE * np.log2(len(s)) + np.maximum(1 - s / least, 0).mean() for s in sizes]
    # Equal rows would make each point of a lattice a perfect segment.
    return np.asarray(micro.silhouettes(partitions, resolution=step) - prices)


def choose_cut(micro: Microclusters, tree: Floats, summary: Summary) -> Choice:
    """The cut with the best score, or one near it where the groups that stand apart are whole."""
    most = min(len(micro), max(_ALWAYS_TRIED, 2 * len(micro) // 3), MOST_CHOSEN_CLUSTERS)
    if most < 2:
        return Choice(1, [])
    cuts = [cut(tree, clusters) for clusters in range(2, most + 1)]
    least, lattice = summary.least_cluster, summary.lattice
    scores = scores_of(micro, cuts, least, lattice.max())

    def divides(at: int, steps: Floats) -> bool:
        return _divides(micro, cuts[at - 1] if at else 0 * cuts[0], cuts[at], least, steps)

    best = int(scores.argmax())
    # Scaling can stretch a group until its halves score better than the whole.
    for coarser in range(best, -1, -1):
        if scores[coarser] < scores[best] - _NEARLY:
            break
        if divides(coarser, lattice):
            best = coarser
            break
    # A split between two steps is made only on the way to one between groups.
    for finer in range(best + 1, len(cuts)):
        if divides(finer, lattice):
            best = finer
        elif not (lattice.any() and divides(finer, 0 * lattice)):
            break
    return Choice(best + 2, list(enumerate(scores.tolist(), start=2)))


def _divides(micro: Microclusters, coarse: Ints, fine: Ints, least: float, lattice: Floats) -> bool:
    parents = coarse[np.unique(fine, return_index=True)[1]]
    one, other = (fine == part for part in np.flatnonzero(np.bincount(parents)[parents] > 1))
    sizable = min(micro.counts[one].sum(), micro.counts[other].sum()) > max(
        _SIZABLE * least, FEW_ROWS
    )
    return bool(sizable) and stand_apart(micro, one, other, lattice)
