"""Passes over a table's blocks, with the scaled points and the labels kept between them.

A source may give its rows in another order each time, or other rows. So whatever is kept has the
fingerprint of the values that it was made from.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from privclust.clustering.fingerprint import Fingerprint, changed_rows
from privclust.clustering.tiles import Tiles
from privclust.curator.queries import Block, Query
from privclust.engines import Blocks
from privclust.model.rules import Labeller
from privclust.model.space import Space
from privclust.support.arrays import Floats, Ints

_KEPT_BYTES = 512 * 2**20
_NO_POINTS = Tiles(np.empty(0), 0)
_NO_LABELS = np.empty(0, np.int32)


class _Derived(NamedTuple):
    """What was made of one reading of a block."""

    content: Any
    source: Fingerprint

    @property
    def nbytes(self) -> int:
        return int(self.content.nbytes)


class Passes:
    def __init__(self, values: Blocks[Floats], width: int) -> None:
        self._read = values.map(_fingerprinted)
        self._nobody = np.empty((0, width))
        self._first_seen: list[int] | None = None
        self._kept_points: dict[Space, Blocks[_Derived]] = {}
        self._kept_nearest: dict[object, Blocks[_Derived]] = {}

    def tally(self, queries: Sequence[Query], activity: str) -> list[Ints]:
        """Exact sums, over the very units that every earlier pass saw."""
        nobody, blocks = self._blocks(queries)
        totals, seen = _tally(queries, nobody), []
        for parts, source in blocks.run(partial(_apply, partial(_tally, queries)), activity):
            totals = [total + part for total, part in zip(totals, parts, strict=True)]
            seen.append(source.units)
        if self._first_seen is None:
            self._first_seen = seen
        if seen != self._first_seen:
            raise changed_rows()
        return totals

    def labels(self, labeller: Labeller) -> Blocks[Ints]:
        return self._nearest(labeller).map(attrgetter("content")).map(labeller.of_nearest)

    def _points(self, space: Space) -> Blocks[_Derived]:
        if space not in self._kept_points:
            points = self._read.map(partial(_apply, space.tiles))
            self._kept_points = {space: points.keep(_KEPT_BYTES)}
        return self._kept_points[space]

    def _nearest(self, labeller: Labeller) -> Blocks[_Derived]:
        key = labeller.space, labeller.anchors.tobytes(), labeller.reach
        if key not in self._kept_nearest:
            nearest = self._points(labeller.space).map(partial(_apply, labeller.nearest))
            self._kept_nearest = {key: nearest.keep(_KEPT_BYTES // 4)}
        return self._kept_nearest[key]

    def _blocks(self, queries: Sequence[Query]) -> tuple[Block, Blocks[_Derived]]:
        """No units and all units, in the forms that these queries read."""
        nobody = Block(self._nobody, _NO_POINTS, _NO_LABELS)
        if space := _shared(queries, "space"):
            assert len(queries) == 1  # it reads the points alone
            of_points = partial(Block, nobody.values, labels=_NO_LABELS)
            blocks = self._points(space).map(partial(_apply, of_points))
            return nobody._replace(points=space.tiles(nobody.values)), blocks
        if labeller := _shared(queries, "labeller"):
            return nobody, self._read.zip(self._nearest(labeller)).map(partial(_labelled, labeller))
        of_values = partial(Block, points=_NO_POINTS, labels=_NO_LABELS)
        return nobody, self._read.map(partial(_apply, of_values))


def _shared(queries: Sequence[Query], field: str) -> Any:
    """The one value that the queries of a pass have in this field, if any has one."""
    first, *others = [value for q in queries if (value := getattr(q, field, None))] or [None]
    assert all(other is first for other in others)
    return first


def _fingerprinted(values: Floats) -> _Derived:
    return _Derived(values, Fingerprint.of(values))


def _apply(step: Callable[[Any], Any], derived: _Derived) -> _Derived:
    return _Derived(step(derived.content), derived.source)


def _labelled(labeller: Labeller, pair: tuple[_Derived, _Derived]) -> _Derived:
    """Kept labels go with the values only if they were made from these, in this order."""
    (values, source), nearest = pair
    labels = labeller.of_nearest(nearest.content) if nearest.source == source else labeller(values)
    return _Derived(Block(values, _NO_POINTS, labels), source)


def _tally(queries: Sequence[Query], block: Block) -> list[Ints]:
    return [query.tally(block) for query in queries]
