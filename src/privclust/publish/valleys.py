"""Whether the density falls between segments, or they only cut one cloud."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from privclust.clustering.microclusters import Microclusters
from privclust.model.parts import Summary
from privclust.publish.summary.neighbours import touching_distance, within
from privclust.support.arrays import Floats, Ints, Mask

DEEP = 0.35
"""The density between two groups that stand apart, over that of the thinner."""
FEW_ROWS = 10
"""So few say little of their spread, and stand apart by chance."""
_CLEAR_GAP = 3.5  # in spreads: chance gaps, against missed rings
_NEIGHBOURS = 6
_STEPS = np.linspace(-0.3, 1.3, 33)
_MOST_SPREAD = 1.7  # in radii: long groups stay whole, against near ones merging
_SPREAD_TO_NEIGHBOUR = 0.6  # of the way there: no false valley, against a filled true one
_OWN_BLUR = 0.5  # of a group's spread along the line: the same
_GRID_BLUR = 0.1  # what a grid's blur adds to a valley
_CHANCE_VALLEYS = 5  # for small groups: false valleys, against missed ones
_STEP_BLUR = 0.4  # in steps, so that one step leaves no valley, and three flags together do
_SHALLOW = 0.7  # a valley that this blur may have filled
_BLURRED = 0.1  # of the way between two groups, a blur that could do so


def groups_of(summary: Summary, labels: Ints, wary: bool, hinted: bool = False) -> Ints:
    """For each segment, a number that it shares with those it runs into."""
    if summary.bin_width:
        joined = _joined_bins(summary, labels)
    else:
        joined = _joined_balls(summary, labels, wary, hinted)
    return np.asarray(connected_components(joined, directed=False)[1])


def stand_apart(
    micro: Microclusters,
    one: Mask,
    other: Mask,
    lattice: Floats,
    wary: bool = False,
    hinted: bool = False,
) -> bool:
    """Judged along the line between the two, or else by a clear gap, as between two rings.

    Values are spread over their steps in the `lattice`, which also fills true valleys in part.
    With `hinted`, what is left of one will do.
    """
    micro, one = micro[one | other], one[one | other]
    gaps = cdist(micro.centres, micro.centres)
    spreads = _spreads(micro, np.where(one == one[:, None], gaps, np.inf))
    if wary:  # poorly measured microclusters leave gaps by chance
        spreads *= 1 + np.minimum(
            np.hypot(micro.count_errors, micro.counts**0.5) / micro.counts, 0.5
        )
    across = _gaps_past_a_step(micro.centres[one], micro.centres[~one], lattice)
    if (across / (spreads[one, None] + spreads[~one])).min() > _CLEAR_GAP:
        return True
    start, end = micro.merged(one.astype(int)).centres
    length = max(float(np.linalg.norm(end - start)), 1e-12)
    places, spreads = (micro.centres - start) @ (end - start) / length**2, spreads / length
    blur = _STEP_BLUR * float(np.linalg.norm(lattice * (end - start))) / length**2
    spreads = np.maximum(np.hypot(spreads, blur), _STEPS[1] - _STEPS[0])
    for own in (one, ~one):  # where they lie in a line, any that was lost leaves a hole
        variance = np.cov(places[own], aweights=micro.counts[own], ddof=0)
        spreads[own] = np.maximum(spreads[own], _OWN_BLUR * np.sqrt(variance))
    density = np.exp(-(((_STEPS[:, None] - places) / spreads) ** 2) / 2) @ (micro.counts / spreads)
    rims = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    fewest = min(micro.counts[one].sum(), micro.counts[~one].sum())
    deep = _SHALLOW if hinted and blur > _BLURRED else DEEP
    deep /= 1 + wary * _CHANCE_VALLEYS * FEW_ROWS / fewest
    return bool(np.any((density < deep * rims) & (abs(_STEPS - 0.5) < 0.5)))


def _gaps_past_a_step(one: Floats, other: Floats, lattice: Floats) -> Floats:
    squares = cdist(one * (lattice == 0), other * (lattice == 0), "sqeuclidean")
    for at in np.flatnonzero(lattice):
        squares += (abs(one[:, at, None] - other[:, at]) - lattice[at]).clip(0) ** 2
    return np.asarray(np.sqrt(squares))


def _spreads(micro: Microclusters, gaps: Floats) -> Floats:
    """How far each may stretch in any one direction. Its neighbours in its segment show that."""
    np.fill_diagonal(gaps, np.inf)
    nearest, width = gaps.min(axis=1), np.sqrt(micro.centres.shape[1])
    most = np.where(micro.counts < FEW_ROWS, np.inf, _MOST_SPREAD * micro.radii)
    between = np.clip(_SPREAD_TO_NEIGHBOUR * nearest, micro.radii / width, most)
    spreads = np.where(np.isinf(nearest), micro.radii, between)
    return np.asarray(np.maximum(np.hypot(spreads, micro.errors / width), 1e-9))


def _joined_balls(summary: Summary, labels: Ints, wary: bool, hinted: bool) -> Mask:
    micro, labels = summary.microclusters[labels >= 0], labels[labels >= 0]
    centres, lattice = micro.merged(labels).centres, summary.lattice
    joined = np.zeros((len(centres),) * 2, bool)
    nearest = cdist(centres, centres).argsort(axis=1)[:, : _NEIGHBOURS + 1]
    for a, b in {(min(a, b), max(a, b)) for a, row in enumerate(nearest) for b in row if a != b}:
        joined[a, b] = not stand_apart(micro, labels == a, labels == b, lattice, wary, hinted)
    return joined


def _joined_bins(summary: Summary, labels: Ints) -> Mask:
    counts, inside = summary.microclusters.counts, labels >= 0
    sizes, moments = (np.bincount(labels[inside], counts[inside] ** power) for power in (1, 2))
    # A bin that was dropped may hold as many as the least that was kept.
    saddles = np.full((len(sizes),) * 2, counts.min() if len(counts) > len(sizes) else 0.0)
    one, other = within(summary, touching_distance(summary)).nonzero()
    one, other = (ends[inside[one] & inside[other]] for ends in (one, other))
    np.maximum.at(saddles, (labels[one], labels[other]), np.minimum(counts[one], counts[other]))
    return np.asarray(
        saddles > (DEEP + _GRID_BLUR) * np.minimum.outer(moments / sizes, moments / sizes)
    )
