"""The one object that holds the rows, the budget and the noise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np

from privclust.arrays import Floats, Ints
from privclust.clustering.labeller import Labeller
from privclust.clustering.space import Space
from privclust.clustering.tiles import Tiles
from privclust.curator.declared import declared_table
from privclust.curator.queries import Block, Query
from privclust.engines import Blocks
from privclust.errors import ParameterError, TooFewRowsError
from privclust.parameters import check_seed
from privclust.privacy.account import Account
from privclust.privacy.allowance import COUNT_SHARE, DEFAULT_DELTA, Allowance, check_budget
from privclust.privacy.budget import Budget
from privclust.privacy.guarantee import Draw
from privclust.privacy.ledger import Charge, Ledger
from privclust.privacy.noise import ExactNoise, SeededNoise
from privclust.tables.declarations import Columns
from privclust.tables.names import listed
from privclust.tables.sources.partitioned import gather_labels
from privclust.tables.table import Table

_KEPT_BYTES = 512 * 2**20
_NO_POINTS = Tiles(np.empty(0), 0)
_NO_LABELS = np.empty(0, np.int32)


@dataclass(frozen=True)
class Terms:
    """What a run may spend, and whom it pays."""

    epsilon: float
    delta: float | None
    purpose: str
    ledger: Ledger | None = None
    seeded: np.random.Generator | None = None
    """Where the noise of a run that is not private comes from."""

    @classmethod
    def checked(
        cls, epsilon: float, delta: float | None, purpose: str, ledger: object, random_state: Any
    ) -> Self:
        """From a user's arguments, which are refused here, before any data is read."""
        check_budget(epsilon, DEFAULT_DELTA if delta is None else delta)
        check_seed(random_state)
        if isinstance(ledger, str | PathLike):
            ledger = Ledger(ledger)
        if not isinstance(ledger, Ledger | None):
            raise ParameterError(f"ledger must be a Ledger or its path, not {ledger!r}.")
        if ledger:
            if random_state is not None:
                raise ParameterError(
                    "A seeded run is not private, so no ledger can account for it. "
                    "Drop the seed or the ledger."
                )
            ledger.check(float(epsilon), delta)
        seeded = None if random_state is None else np.random.default_rng(random_state)
        return cls(float(epsilon), delta, purpose, ledger, seeded)


class Question(NamedTuple):
    query: Query
    share: float
    """Of the allowance."""
    purpose: str


class Answer(NamedTuple):
    values: Floats
    deviation: float
    """Of the noise on each value."""


class Curator:
    """Answers queries with noise. All its public attributes are public or noisy values.

    Leaving it because the noisy count was too small returns the rest of the ledger's charge.
    """

    def __init__(self, data: Any, bounds: Any, terms: Terms, **declared: Any) -> None:
        """`declared` are the other arguments of `declared_table`."""
        self._hold(declared_table(data, bounds, **declared))
        self.inferred = self._table.inferred
        self.discovered = [name for name, column in self.schema.columns.items() if column.discover]
        self.terms = terms
        self.delta = float(DEFAULT_DELTA if terms.delta is None else terms.delta)
        if terms.ledger:
            self.delta = float(terms.ledger.account().price(terms.epsilon, terms.delta).delta)
        if self.discovered and not self.delta:
            raise ParameterError(
                f"Discovering the levels of {listed(self.discovered)} needs a δ above 0. "
                "List the categories, or allow a δ."
            )
        noise = ExactNoise() if terms.seeded is None else SeededNoise(terms.seeded)
        group = self.schema.rows_per_person or 1
        self._budget = Budget(terms.epsilon, self.delta, noise, group, bool(self.discovered))
        self.allowances = self._budget.allowances
        self._charge: Charge | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        if isinstance(error, TooFewRowsError) and self._charge and self._budget.only_counted:
            self._budget.close()
            self._charge.refund(COUNT_SHARE * self.terms.epsilon)

    @property
    def allowance(self) -> Allowance:
        return self._budget.allowance

    @property
    def left(self) -> float:
        """The share of the allowance that is not yet spent."""
        return self._budget.left

    @property
    def draws(self) -> tuple[Draw, ...]:
        return tuple(self._budget.draws)

    @property
    def account(self) -> Account | None:
        """The ledger as this run's charge left it."""
        return self._charge.account if self._charge else None

    def settle(self, allowance: Allowance) -> None:
        """Move on from the count to one of `allowances`, once and for all."""
        self._budget.settle(allowance)

    def ask(self, query: Query, share: float, purpose: str) -> Answer:
        return self.ask_together([Question(query, share, purpose)])[0]

    def ask_together(self, questions: Sequence[Question]) -> list[Answer]:
        """Answer in one pass. This is the one place where an exact tally of the table exists."""
        self._budget.check([question.share for question in questions], questions[0].purpose)
        queries = [question.query for question in questions]
        nobody, blocks = self._blocks(queries)
        exact = _tally(queries, nobody)
        for more in blocks.run(partial(_tally, queries), questions[0].purpose):
            exact = [total + part for total, part in zip(exact, more, strict=True)]
        self._pay()  # after the first pass, so that a table that cannot be read costs nothing
        return [
            Answer(
                self._budget.draw(purpose, tally, query.sensitivity, share),
                self.allowance.deviation(query.sensitivity, share),
            )
            for (query, share, purpose), tally in zip(questions, exact, strict=True)
        ]

    def discover(self, share: float) -> dict[str, list[str]]:
        """For each of `discovered`, the levels that many units have, the commonest first."""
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
        """Take on what the answers have shown of the columns' levels."""
        waiting = self._table.undiscovered
        self._hold(
            replace(waiting.declared(columns) if waiting else self._table, columns=dict(columns))
        )

    def confidential_notices(self) -> tuple[str, ...]:
        """What the reader has to tell the holder. No release may depend on it."""
        return self._table.notices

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
        terms, person = self.terms, self._table.person
        if terms.ledger and not self._charge:
            unit = f"person ({person})" if person else "row"
            self._charge = terms.ledger.reserve(terms.epsilon, self.delta, unit, terms.purpose)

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


def _labelled(pair: tuple[Floats, Ints]) -> Block:
    return Block(pair[0], _NO_POINTS, pair[1])


def _tally(queries: Sequence[Query], block: Block) -> list[Ints]:
    return [query.tally(block) for query in queries]
