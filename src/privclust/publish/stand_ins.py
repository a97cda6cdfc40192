"""Made-up units that are spread as a release's segments are. They cost nothing."""

import numpy as np

from privclust.clustering.microclusters import jitter_points
from privclust.model.record import Record, microclusters_of
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats, Ints
from privclust.support.names import category_key, find

_LEAST_EACH = 30


class StandIns:
    """As many for each segment. `block` holds them as the release reads a table."""

    def __init__(self, release: Record, count: int, generator: np.random.Generator) -> None:
        sizes, self._columns = np.maximum(release.sizes, 1), release.schema_.columns
        each = max(count // len(sizes), _LEAST_EACH)
        self.segments: Ints = np.repeat(np.arange(len(sizes)), each)
        self.weights: Floats = (sizes / sizes.sum() / each)[self.segments]
        rule = release.labeller(by_place=True)
        block = rule.made_up(self.segments, len(self._columns), generator)
        self.block = _from_summary(release, self.segments, generator) if block is None else block

    def block_for(self, release: Record) -> Floats:
        """As another release reads a table, where what it cannot place is missing."""
        columns, names = release.schema_.columns, list(self._columns)
        block = np.full((len(self.segments), len(columns)), np.nan)
        ours, theirs = by_kind(self._columns).categories, by_kind(columns).categories
        for at, name in enumerate(columns):
            own = find(name, names)
            if own is None or np.isnan(cells := self.block[:, names.index(own)]).all():
                continue
            if own in ours:
                codes = {category_key(level): n for n, level in enumerate(theirs[name].categories)}
                rest = len(codes) - 1 if theirs[name].other else np.nan
                places = [codes.get(category_key(level), rest) for level in ours[own].categories]
                cells = np.array(places)[cells.astype(np.intp)]
            block[:, at] = cells
        return block


def _from_summary(release: Record, segments: Ints, generator: np.random.Generator) -> Floats:
    cells, labels = microclusters_of(release), release.cell_labels
    points, lengths = release.points[segments], np.zeros(len(segments))
    for segment in np.unique(labels[labels >= 0]):
        own, members = cells[labels == segment], segments == segment
        own = own[generator.choice(len(own), members.sum(), p=own.counts / own.counts.sum())]
        points[members], lengths[members] = own.centres, np.hypot(own.radii, own.errors)
    space, clustered = release.space, release.clustered
    block = np.full((len(segments), len(release.schema_.columns)), np.nan)
    values = space.values(jitter_points(points, lengths, generator))
    block[:, space.numeric] = np.where([n in clustered for n in release.columns], values, np.nan)
    for category, shares in zip(space.weighted, space.levels(points).values(), strict=True):
        totals = np.cumsum(np.clip(shares, 1e-9, 1), axis=1)
        chosen = totals[:, -1:] * generator.random((len(totals), 1))
        block[:, category.position] = (totals < chosen).sum(axis=1)
    return block
