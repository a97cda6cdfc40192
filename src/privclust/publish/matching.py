"""Which segments of two releases are the same. It all comes from their noisy summaries."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from privclust.clustering.microclusters import jitter_points
from privclust.model.record import Record, microclusters_of
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats, Ints, Mask
from privclust.support.names import category_key, find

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
    drawn = [_StandIns(release, generator) for release in (earlier, later)]
    blocks = [
        np.vstack([each.block_for(release) for each in drawn]) for release in (earlier, later)
    ]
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


class _StandIns:
    """Made-up units that are spread as a release's summary is, as many for each segment."""

    def __init__(self, release: Record, generator: np.random.Generator) -> None:
        cells, labels, count = microclusters_of(release), release.cell_labels, len(release.sizes)
        each = max(_STAND_INS // count, 30)
        self.segments: Ints = np.repeat(np.arange(count), each)
        sizes = np.maximum(release.sizes, 1)
        self.weights: Floats = (sizes / sizes.sum() / each)[self.segments]
        points, lengths = release.points[self.segments], np.zeros(len(self.segments))
        for segment in np.unique(labels[labels >= 0]):
            own = cells[labels == segment]
            own = own[generator.choice(len(own), each, p=own.counts / own.counts.sum())]
            points[self.segments == segment] = own.centres
            lengths[self.segments == segment] = np.hypot(own.radii, own.errors)
        space, clustered = release.space, release.clustered
        values = space.values(jitter_points(points, lengths, generator)).T
        self._cells = {n: v for n, v in zip(release.columns, values, strict=True) if n in clustered}
        self._levels, categories = {}, by_kind(release.schema_.columns).categories
        for name, shares in space.levels(points).items():
            totals = np.cumsum(np.clip(shares, 1e-9, 1), axis=1)
            chosen = totals[:, -1:] * generator.random((len(totals), 1))
            self._cells[name] = (totals < chosen).sum(axis=1)
            self._levels[name] = categories[name].categories

    def block_for(self, release: Record) -> Floats:
        """As `release` reads a table, where what it cannot place is missing."""
        columns = release.schema_.columns
        block = np.full((len(self.segments), len(columns)), np.nan)
        categories = by_kind(columns).categories
        for at, name in enumerate(columns):
            if own := find(name, list(self._cells)):
                block[:, at] = self._cells[own]
            if own in self._levels:
                column = categories[name]
                codes = {category_key(level): n for n, level in enumerate(column.categories)}
                rest = len(codes) - 1 if column.other else np.nan
                theirs = [codes.get(category_key(level), rest) for level in self._levels[own]]
                block[:, at] = np.array(theirs)[self._cells[own]]
        return block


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
