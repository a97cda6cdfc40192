"""Which segments of two releases are the same. It all comes from their noisy figures."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from privclust.model.record import Record
from privclust.publish.stand_ins import StandIns
from privclust.support.arrays import Floats, Mask
from privclust.support.units import stacked

_STAND_INS = 4000
_LEAST_SHARED = 0.3
"""Of the smaller of two segments."""
_APART = 2.0
"""In the two segments' deviations along the line between them, added."""


class Match(NamedTuple):
    before: int
    after: int
    overlap: float


def matches(earlier: Record, later: Record) -> list[Match]:
    """Pairs of places, chosen so that as many units as can keep their segment."""
    from scipy.optimize import linear_sum_assignment  # slow to load, and most runs follow nothing

    if _drawn_alike(earlier, later):
        return [Match(place, place, 1) for place in range(len(later.sizes))]
    generator = np.random.default_rng(0)
    drawn = [StandIns(release, _STAND_INS, generator) for release in (earlier, later)]
    blocks = [stacked([each.block_for(release) for each in drawn]) for release in (earlier, later)]
    before, after = (
        release.labeller(by_place=True)(block)
        for release, block in zip((earlier, later), blocks, strict=True)
    )
    shared = np.zeros((len(earlier.sizes) + 1, len(later.sizes) + 1))
    np.add.at(shared, (before, after), np.concatenate([each.weights for each in drawn]))
    rows, columns = shared.sum(axis=1, keepdims=True)[:-1], shared.sum(axis=0)[:-1]
    shared = shared[:-1, :-1]

    fitting = (shared > 0) & (shared >= _LEAST_SHARED * np.minimum(rows, columns))
    own = [each.segments for each in drawn]
    for release, block in zip((earlier, later), blocks, strict=True):
        points = np.nan_to_num(release.space.tiles(block).points)
        old, new = (
            [part[labels == at] for at in range(labels.max() + 1)]
            for part, labels in zip(np.split(points, [len(own[0])]), own, strict=True)
        )
        fitting &= _near(old, new, fitting)
    pairs = zip(*linear_sum_assignment(shared * fitting, maximize=True), strict=True)
    overlaps = shared / np.maximum(rows + columns - shared, 1e-300)
    return [Match(int(i), int(j), round(overlaps[i, j], 2)) for i, j in pairs if fitting[i, j]]


def _drawn_alike(earlier: Record, later: Record) -> bool:
    """As after `describe`. Stand-ins would not reach a segment that is empty."""
    fields = "summary", "centers", "center_levels", "cell_clusters", "precedence", "reach", "rule_"
    return all(getattr(earlier, field) == getattr(later, field) for field in fields)


def _near(old: list[Floats], new: list[Floats], candidates: Mask) -> Mask:
    """Whether two segments lie together, and not merely in the same empty corner.

    They do if they mingle, or if the move is small beside the gaps between segments.
    """
    centres = [np.array([part.mean(axis=0) for part in parts]) for parts in (old, new)]
    rooms = [
        (cdist(each, each) + np.diag(np.full(len(each), np.inf))).min(axis=1) for each in centres
    ]
    near = np.zeros(candidates.shape, bool)
    for i, j in np.argwhere(candidates):
        line = centres[1][j] - centres[0][i]
        gap, spread = line @ line, (old[i] @ line).std() + (new[j] @ line).std()
        near[i, j] = gap <= _APART * spread or 2 * gap**0.5 < min(rooms[0][i], rooms[1][j])
    return near
