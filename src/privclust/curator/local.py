"""The curator that draws the noise itself, and so the one place that an exact tally reaches."""

from collections.abc import Sequence

import numpy as np

from privclust.curator.backends import Backend
from privclust.curator.curator import ITEMS_PURPOSE, Curator, Question, Terms
from privclust.schema.columns import Columns
from privclust.schema.schema import Schema
from privclust.support.arrays import Ints
from privclust.tables.people.collecting import MOST_COUNTED, WEIGHT


class LocalCurator(Curator):
    def __init__(self, backend: Backend, schema: Schema, terms: Terms) -> None:
        super().__init__(schema, terms)
        self._backend = backend

    def noisy_tallies(self, questions: Sequence[Question]) -> list[Ints]:
        self.check(questions)
        exact = self._backend.tally([each.query for each in questions], questions[0].purpose)
        self._pay()  # after the first pass, so that a table that cannot be read costs nothing
        return [
            self._budget.draw(purpose, tally, query.sensitivity, share)
            for (query, share, purpose), tally in zip(questions, exact, strict=True)
        ]

    def discover(self, share: float, noisy_count: float) -> dict[str, list[str]]:
        keys, exact = self._backend.count_levels(self.discovered)
        self._pay()
        each = len(self.discovered)
        noisy = self._budget.select("Discovered levels", exact, each, share, noisy_count)
        passed = [keys[at] for at in np.argsort(-noisy, kind="stable") if noisy[at]]
        return {name: [level for of, level in passed if of == name] for name in self.discovered}

    def discover_items(self, name: str, share: float, noisy_count: float) -> dict[str, float]:
        keys, exact = self._backend.count_levels([name])
        self._pay()
        noisy = self._budget.select(ITEMS_PURPOSE, exact, MOST_COUNTED, share, noisy_count, WEIGHT)
        passed = np.argsort(-noisy, kind="stable")[: np.count_nonzero(noisy)]
        return {keys[at][1]: noisy[at] / WEIGHT for at in passed}

    def declare(self, columns: Columns) -> None:
        super().declare(columns)
        self._backend.declare(columns)

    def _pay(self) -> None:
        terms = self.terms
        if terms.ledger and not self._charge:
            self._charge = terms.ledger.reserve(
                terms.epsilon, self.delta, self.unit, terms.purpose, zcdp=bool(self._limits)
            )
