"""Made-up units that are spread as a release's segments are. They cost nothing."""

from collections.abc import Sequence

import numpy as np

from privclust.clustering.microclusters import jitter_points
from privclust.model.record import Record, microclusters_of
from privclust.schema.columns import by_kind
from privclust.schema.themes import Themes
from privclust.support.arrays import Floats, Ints
from privclust.support.names import category_key, find
from privclust.support.units import Sets, parts_of, sets_from, with_parts

_LEAST_EACH = 30
_ITEMS_EACH = 6  # draws for a set, whose true size a release does not hold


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
        self._sets, self._vectors = parts_of(self.block)

    def block_for(self, release: Record) -> Floats:
        """As another release reads a table, where what it cannot place is missing."""
        columns, names = release.schema_.columns, list(self._columns)
        block = np.full((len(self.segments), len(columns)), np.nan)
        ours, theirs = by_kind(self._columns).categories, by_kind(columns).categories
        sets, vectors = {}, {}
        for at, name in enumerate(columns):
            own = find(name, names)
            if own is not None and names.index(own) in self._vectors:
                vectors[at] = self._vectors[names.index(own)]
            elif own is not None and names.index(own) in self._sets:
                items = by_kind(self._columns).sets[own].items, by_kind(columns).sets[name].items
                sets[at] = _among(self._sets[names.index(own)], *items)
            if own is None or np.isnan(cells := self.block[:, names.index(own)]).all():
                continue
            if own in ours:
                codes = {category_key(level): n for n, level in enumerate(theirs[name].categories)}
                rest = len(codes) - 1 if theirs[name].other else np.nan
                places = [codes.get(category_key(level), rest) for level in ours[own].categories]
                cells = np.array(places)[cells.astype(np.intp)]
            block[:, at] = cells
        return with_parts(block, sets, vectors)


def _among(sets: Sets, ours: Sequence[str], theirs: Sequence[str]) -> Sets:
    places = {item.lower(): at for at, item in enumerate(theirs)}
    units, items = sets.tocoo().coords
    moved = np.array([places.get(item.lower(), -1) for item in ours])[items]
    return sets_from(units, moved, (sets.shape[0], len(theirs)))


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
    shares, sets, vectors = space.levels(points), {}, {}
    for category in space.weighted:
        block[:, category.position] = _drawn(shares[category.name], generator)
    for name, position, _, _, themes in space.directions:
        block[:, position] = 0
        if themes:
            size = len(by_kind(release.schema_.columns).sets[name].items)
            sets[position] = _sets_of(themes, _drawn(shares[name] ** 4, generator), size, generator)
        else:
            jittered = space.levels(jitter_points(points, lengths, generator))[name]
            vectors[position] = np.rint((jittered - 0.5) * 2**14).astype(np.int64)
    return with_parts(block, sets, vectors)


def _drawn(shares: Floats, generator: np.random.Generator) -> Ints:
    totals = np.cumsum(np.clip(shares, 1e-9, 1), axis=1)
    return np.asarray((totals < totals[:, -1:] * generator.random((len(totals), 1))).sum(axis=1))


def _sets_of(themes: Themes, chosen: Ints, size: int, generator: np.random.Generator) -> Sets:
    items = np.empty((len(chosen), _ITEMS_EACH), np.intp)
    for at, rates in enumerate(np.divide(themes.centres, themes.scales) + 1e-12):
        own = chosen == at
        items[own] = generator.choice(themes.items, items[own].shape, p=rates / rates.sum())
    return sets_from(np.arange(len(chosen)).repeat(_ITEMS_EACH), items.ravel(), (len(chosen), size))
