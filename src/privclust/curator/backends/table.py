"""Passes over a table's blocks, with the scaled points and the labels kept between them.

A source may give its rows in another order each time, or other rows. So whatever is kept has the
fingerprint of the values that it was made from.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from privclust.clustering.fingerprint import Fingerprint, Fingerprints, changed_rows
from privclust.clustering.tiles import Tiles
from privclust.curator.backends import Backend
from privclust.curator.queries.base import Block, OfPoints, Query
from privclust.curator.queries.counts import Dropped
from privclust.engines import Blocks
from privclust.model.blanks import points_of
from privclust.model.rules import Nearest, Rule
from privclust.model.space import Space
from privclust.schema.columns import Columns
from privclust.support.arrays import Floats, Ints
from privclust.tables.people.levels import shared_levels
from privclust.tables.people.units import CappedTable
from privclust.tables.table import Table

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


class TableBackend(Backend):
    _first_seen: list[int] | None

    def __init__(self, table: Table) -> None:
        self._hold(table)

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

    def count_levels(self, names: Sequence[str]) -> tuple[list[tuple[str, str]], Ints]:
        assert self.table.undiscovered
        return shared_levels(self.table.undiscovered.levels, names)

    def declare(self, columns: Columns) -> None:
        self._hold(self.table.with_levels(columns))

    def row_labels(self, rule: Rule) -> Blocks[Ints]:
        if self.table.label_by_person:
            return self.table.row_labels(rule)
        return self._labels(rule).map(attrgetter("content"))

    def _hold(self, table: Table) -> None:
        self.table = table
        blocks = table.tied_blocks or table.blocks
        fingerprint = Fingerprint.of if blocks.engine.remote else Fingerprints().of
        self._read = blocks.map(partial(_fingerprinted, fingerprint))
        self._first_seen = None
        self._kept_points: dict[Space, Blocks[_Derived]] = {}
        self._kept_labels: dict[object, Blocks[_Derived]] = {}

    def _points(self, space: Space) -> Blocks[_Derived]:
        if space not in self._kept_points:
            points = self._read.map(partial(_apply, partial(points_of, space)))
            self._kept_points = {space: points.keep(_KEPT_BYTES)}
        return self._kept_points[space]

    def _labels(self, rule: Rule) -> Blocks[_Derived]:
        if not isinstance(rule, Nearest):
            return self._kept(rule.model_dump_json(), self._read.map(partial(_apply, rule)))
        # The points are at hand, and the nearest anchors outlast a renumbering of the segments.
        nearest = self._points(rule.space).map(partial(_apply, rule.nearest))
        key = rule.space, rule.anchors.tobytes(), rule.reach, rule.blanks_apart
        return self._kept(key, nearest).map(partial(_apply, rule.of_nearest))

    def _kept(self, key: object, labels: Blocks[_Derived]) -> Blocks[_Derived]:
        if key not in self._kept_labels:
            self._kept_labels = {key: labels.keep(_KEPT_BYTES // 4)}
        return self._kept_labels[key]

    def _blocks(self, queries: Sequence[Query]) -> tuple[Block, Blocks[_Derived]]:
        """No units and all units, in the forms that these queries read."""
        nobody = Block(np.empty((0, len(self.table.columns))), _NO_POINTS, _NO_LABELS)
        if spaces := [query.space for query in queries if isinstance(query, OfPoints)]:
            assert len(queries) == 1
            of_points = partial(Block, nobody.values, labels=_NO_LABELS)
            blocks = self._points(spaces[0]).map(partial(_apply, of_points))
            return nobody._replace(points=spaces[0].tiles(nobody.values)), blocks
        if rules := [query.rule for query in queries if query.rule]:
            assert all(rule is rules[0] for rule in rules)
            return nobody, self._read.zip(self._labels(rules[0])).map(partial(_labelled, rules[0]))
        of_values = partial(Block, points=_NO_POINTS, labels=_NO_LABELS)
        read = self._read
        if any(isinstance(query, Dropped) for query in queries):
            assert len(queries) == 1
            read = self._dropped()
        return nobody, read.map(partial(_apply, of_values))

    def _dropped(self) -> Blocks[_Derived]:
        if not isinstance(self.table, CappedTable):
            return self._read.map(partial(_apply, np.zeros_like))
        return self._read.zip(self.table.dropped).map(_in_place_of_values)


def _fingerprinted(fingerprint: Callable[[Floats], Fingerprint], values: Floats) -> _Derived:
    return _Derived(values, fingerprint(values))


def _apply(step: Callable[[Any], Any], derived: _Derived) -> _Derived:
    return _Derived(step(derived.content), derived.source)


def _in_place_of_values(pair: tuple[_Derived, Floats]) -> _Derived:
    return _Derived(pair[1], pair[0].source)


def _labelled(rule: Rule, pair: tuple[_Derived, _Derived]) -> _Derived:
    """Kept labels go with the values only if they were made from these, in this order."""
    (values, source), kept = pair
    labels = kept.content if kept.source == source else rule(values)
    return _Derived(Block(values, _NO_POINTS, labels), source)


def _tally(queries: Sequence[Query], block: Block) -> list[Ints]:
    return [query.tally(block) for query in queries]
