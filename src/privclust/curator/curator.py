"""What a method can ask of the rows, wherever they lie. It gets noisy answers, at a price."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np

from privclust.curator.queries.base import Query
from privclust.errors import ParameterError, TooFewRowsError
from privclust.privacy.account import Account
from privclust.privacy.allowance import DEFAULT_DELTA, Allowance, check_budget
from privclust.privacy.budget import Budget
from privclust.privacy.guarantee import Draw
from privclust.privacy.ledger import Charge, Ledger
from privclust.privacy.noise import ExactNoise, SeededNoise
from privclust.privacy.parties import Parties
from privclust.schema.columns import Columns, by_kind, items_to_discover
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints
from privclust.support.checks import check_seed
from privclust.support.names import listed

ITEMS_PURPOSE = "Discovered items"


@dataclass(frozen=True)
class Terms:
    """What a run may spend, and whom it pays."""

    epsilon: float
    delta: float | None
    purpose: str
    ledger: Ledger | None = None
    seeded: np.random.Generator | None = None
    """Where the noise of a run that is not private comes from."""
    parties: Parties | None = None
    """The sites, if the run is a study."""

    @classmethod
    def checked(
        cls, epsilon: float, delta: float | None, purpose: str, ledger: object, random_state: Any
    ) -> Self:
        """From a user's arguments, which are refused here, before any data is read."""
        terms = cls.of(epsilon, delta, purpose, ledger, random_state)
        terms.check_funds()
        return terms

    @classmethod
    def of(
        cls, epsilon: float, delta: float | None, purpose: str, ledger: object, random_state: Any
    ) -> Self:
        """The same, whatever is left in the ledger, as for a run that may have paid already."""
        check_budget(epsilon, DEFAULT_DELTA if delta is None else delta)
        check_seed(random_state)
        if isinstance(ledger, str | PathLike):
            ledger = Ledger(ledger)
        if not isinstance(ledger, Ledger | None):
            raise ParameterError(f"ledger must be a Ledger or its path, not {ledger!r}.")
        if ledger and random_state is not None:
            raise ParameterError(
                "A seeded run is not private, so no ledger can account for it. "
                "Drop the seed or the ledger."
            )
        seeded = None if random_state is None else np.random.default_rng(random_state)
        return cls(float(epsilon), delta, purpose, ledger, seeded)

    def check_funds(self) -> None:
        if self.ledger:
            self.ledger.check(self.epsilon, self.delta)


class Question(NamedTuple):
    query: Query
    share: float
    """Of the allowance."""
    purpose: str


class Answer(NamedTuple):
    values: Floats
    deviation: float
    """Of the noise on each value."""


class Curator(ABC):
    """Answers queries with noise. All its public attributes are public or noisy values.

    Leaving it because noisy answers showed too few values returns the rest of the ledger's charge.
    """

    inferred: tuple[str, ...] = ()
    """Each choice in reading the table that was left to inference."""

    def __init__(self, schema: Schema, terms: Terms) -> None:
        self.schema = schema
        self.generator = terms.seeded or np.random.default_rng()
        """For a method's own choices. They need not be secret."""
        categories = by_kind(self.schema.columns).categories
        self.discovered = [name for name, column in categories.items() if column.discover]
        self.discovered_items = list(items_to_discover(schema.columns))
        self.terms = terms
        self.delta = float(DEFAULT_DELTA if terms.delta is None else terms.delta)
        self._limits = None
        if terms.ledger:
            account = terms.ledger.account()
            price = account.price(terms.epsilon, terms.delta)
            self.delta, self._limits = float(price.delta), account.limits(price)
        if (names := self.discovered + self.discovered_items) and not self.delta:
            raise ParameterError(
                f"Discovering the levels of {listed(names)} needs a δ above 0. "
                "List the categories or items, or allow a δ."
            )
        noise = ExactNoise() if terms.seeded is None else SeededNoise(terms.seeded)
        group = self.schema.rows_per_person or 1
        selects = bool(self.discovered) + len(self.discovered_items)
        self._budget = Budget(
            terms.epsilon, self.delta, noise, group, selects, terms.parties, self._limits
        )
        self.allowances = self._budget.allowances
        self._charge: Charge | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        if isinstance(error, TooFewRowsError) and self._charge:
            epsilon, spent_delta = self._budget.close()
            (self._charge.lower if spent_delta else self._charge.refund)(epsilon)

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

    @property
    def unit(self) -> str:
        """As a ledger names it."""
        return f"person ({self.schema.person})" if self.schema.person else "row"

    def settle(self, allowance: Allowance) -> None:
        """Move on from the count to one of `allowances`, once and for all."""
        self._budget.settle(allowance)

    def ask(self, query: Query, share: float, purpose: str) -> Answer:
        return self.ask_together([Question(query, share, purpose)])[0]

    def ask_together(self, questions: Sequence[Question]) -> list[Answer]:
        """Answer in one pass."""
        tallies, allowance = self.noisy_tallies(questions), self.allowance
        return [
            Answer(
                noisy / (allowance.part(query.sensitivity, share)[0] * query.resolution),
                allowance.deviation(query.sensitivity, share) / query.resolution,
            )
            for (query, share, _), noisy in zip(questions, tallies, strict=True)
        ]

    @abstractmethod
    def noisy_tallies(self, questions: Sequence[Question]) -> list[Ints]:
        """Paid for, and multiplied as `Allowance.part` says."""

    def check(self, questions: Sequence[Question]) -> None:
        """Refuse questions that cannot all be paid for."""
        self._budget.check([question.share for question in questions], questions[0].purpose)

    def book(self, questions: Sequence[Question]) -> None:
        """Pay for questions that are answered elsewhere, or were before a restart."""
        for query, share, purpose in questions:
            self._budget.pay(purpose, query.sensitivity, share)

    def discover(self, share: float, noisy_count: float) -> dict[str, list[str]]:
        """For each of `discovered`, the levels that many units have, the commonest first."""
        raise ParameterError("Levels can be discovered only where the rows are. List them.")

    def discover_items(self, name: str, share: float, noisy_count: float) -> dict[str, float]:
        """The items that many units have, the commonest first, with their noisy weights.

        A unit with t items gives each 1/√t.
        """
        raise ParameterError("Items can be discovered only where the rows are. List them.")

    def declare(self, columns: Columns) -> None:
        """Take on what the answers have shown of the columns' levels."""
        self.amend(columns)

    def amend(self, columns: Columns) -> None:
        """The same, for what changes how no cell is read."""
        self.schema = self.schema.published(self.schema.person, columns)
