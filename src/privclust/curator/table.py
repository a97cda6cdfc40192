"""The one object that holds the rows, and so the one place where an exact tally exists."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from privclust.arrays import Floats, Ints
from privclust.clustering.labeller import Labeller
from privclust.clustering.sample import hashes
from privclust.clustering.space import Space
from privclust.clustering.tiles import Tiles
from privclust.curator.curator import Curator, Question, Terms
from privclust.curator.declared import declared_table
from privclust.curator.queries import Block, Query
from privclust.engines import Blocks
from privclust.tables.declarations import Columns
from privclust.tables.sources.partitioned import gather_labels
from privclust.tables.table import Table

_KEPT_BYTES = 512 * 2**20
_NO_POINTS = Tiles(np.empty(0), 0)
_NO_LABELS = np.empty(0, np.int32)


class TableCurator(Curator):
    def __init__(self, data: Any, bounds: Any, terms: Terms, **declared: Any) -> None:
        """`declared` are the other arguments of `declared_table`."""
        self._hold(declared_table(data, bounds, **declared))
        self.inferred = self._table.inferred
        super().__init__(self.schema, terms)

    def noisy_tallies(self, questions: Sequence[Question]) -> list[Ints]:
        self.check(questions)
        queries = [question.query for question in questions]
        nobody, blocks = self._blocks(queries)
        exact = _tally(queries, nobody)
        for more in blocks.run(partial(_tally, queries), questions[0].purpose):
            exact = [total + part for total, part in zip(exact, more, strict=True)]
        self._pay()  # after the first pass, so that a table that cannot be read costs nothing
        return [
            self._budget.draw(purpose, tally, query.sensitivity, share)
            for (query, share, purpose), tally in zip(questions, exact, strict=True)
        ]

    def discover(self, share: float) -> dict[str, list[str]]:
        assert self._table.undiscovered
        exact: Counter[tuple[str, str]] = Counter()
        for counts in self._table.undiscovered.levels.run(_count_levels, "Discovering levels"):
            exact.update(counts)
        self._pay()
        keys = sorted(exact)
        tally = np.array([exact[key] for key in keys], np.int64)
        noisy = self._budget.select("Discovered levels", tally, len(self.discovered), share)
        passed = [keys[at] for at in np.argsort(-noisy, kind="stable") if noisy[at]]
        return {name: [level for of, level in passed if of == name] for name in self.discovered}

    def declare(self, columns: Columns) -> None:
        waiting = self._table.undiscovered
        self._hold(
            replace(waiting.declared(columns) if waiting else self._table, columns=dict(columns))
        )

    def confidential_notices(self) -> tuple[str, ...]:
        """What the reader has to tell the holder. No release may depend on it."""
        return self._table.notices

    def confidential_table(self) -> Table:
        """The table with any discovered levels, for the holder. No release may depend on it."""
        return self._table

    def confidential_digest(self) -> int:
        """Of the units' values, in any order, for the holder to see that they have not changed."""
        return sum(self._values.run(_digest, "Checking"))

    def confidential_labels(self, labeller: Labeller) -> Blocks[Ints]:
        """A label for each input row, for the holder. No release may depend on them."""
        if self._table.person:
            return self._table.row_labels(labeller)
        return self._labels(labeller)

    def confidential_array(self, labeller: Labeller) -> Any:
        """The same labels, in one array."""
        return gather_labels(self.confidential_labels(labeller))

    def _hold(self, table: Table) -> None:
        self._table, self._values = table, table.tied_blocks or table.blocks
        self.schema = table.schema.published(table.person, table.columns)
        self._kept: dict[Space, Blocks[Tiles]] = {}
        self._nearest: dict[object, Blocks[Ints]] = {}

    def _pay(self) -> None:
        terms = self.terms
        if terms.ledger and not self._charge:
            self._charge = terms.ledger.reserve(
                terms.epsilon, self.delta, self.unit, terms.purpose, zcdp=bool(self._limits)
            )

    def _points(self, space: Space) -> Blocks[Tiles]:
        if space not in self._kept:
            self._kept = {space: self._values.map(space.tiles).keep(_KEPT_BYTES)}
        return self._kept[space]

    def _labels(self, labeller: Labeller) -> Blocks[Ints]:
        key = labeller.space, labeller.anchors.tobytes(), labeller.reach
        if key not in self._nearest:
            nearest = self._points(labeller.space).map(labeller.nearest)
            self._nearest = {key: nearest.keep(_KEPT_BYTES // 4)}
        return self._nearest[key].map(labeller.of_nearest)

    def _blocks(self, queries: Sequence[Query]) -> tuple[Block, Blocks[Block]]:
        """No units and all units, in the forms that these queries read."""
        nobody = Block(np.empty((0, len(self.schema.columns))), _NO_POINTS, _NO_LABELS)
        if space := _shared(queries, "space"):
            assert len(queries) == 1  # it reads the points alone
            points = self._points(space).map(partial(Block, nobody.values, labels=_NO_LABELS))
            return nobody._replace(points=space.tiles(nobody.values)), points
        if labeller := _shared(queries, "labeller"):
            return nobody, self._values.zip(self._labels(labeller)).map(_labelled)
        return nobody, self._values.map(partial(Block, points=_NO_POINTS, labels=_NO_LABELS))


def _shared(queries: Sequence[Query], field: str) -> Any:
    """The one value that the queries of a pass have in this field, if any has one."""
    first, *others = [value for q in queries if (value := getattr(q, field, None))] or [None]
    assert all(other is first for other in others)
    return first


def _count_levels(block: dict[str, list[str | None]]) -> Counter[tuple[str, str]]:
    return Counter((name, cell) for name, cells in block.items() for cell in cells if cell)


def _digest(block: Floats) -> int:
    return int(hashes(block, np.uint64(0)).sum())


def _labelled(pair: tuple[Floats, Ints]) -> Block:
    return Block(pair[0], _NO_POINTS, pair[1])


def _tally(queries: Sequence[Query], block: Block) -> list[Ints]:
    return [query.tally(block) for query in queries]
