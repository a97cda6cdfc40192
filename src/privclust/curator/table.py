"""The one object that holds the rows, and so the one place where an exact tally exists."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from privclust.clustering.sample import hashes
from privclust.curator.curator import Curator, Question, Terms
from privclust.curator.passes import Passes
from privclust.curator.queries import Count
from privclust.engines import Blocks
from privclust.model.rules import Labeller
from privclust.schema.columns import Columns
from privclust.support.arrays import Floats, Ints
from privclust.tables.declared import declared_table
from privclust.tables.people.levels import shared_levels
from privclust.tables.sources.partitioned import gather_labels, is_partitioned
from privclust.tables.table import Table


class TableCurator(Curator):
    def __init__(self, data: Any, bounds: Any, terms: Terms, **declared: Any) -> None:
        """`declared` are the other arguments of `declared_table`."""
        self._hold(declared_table(data, bounds, **declared))
        self.inferred = self._table.inferred
        super().__init__(self.schema, terms)
        if is_partitioned(data):  # so that one whose rows keep changing fails before the charge
            self._passes.tally([Count()], "Checking")

    def noisy_tallies(self, questions: Sequence[Question]) -> list[Ints]:
        self.check(questions)
        exact = self._passes.tally([each.query for each in questions], questions[0].purpose)
        self._pay()  # after the first pass, so that a table that cannot be read costs nothing
        return [
            self._budget.draw(purpose, tally, query.sensitivity, share)
            for (query, share, purpose), tally in zip(questions, exact, strict=True)
        ]

    def discover(self, share: float, noisy_count: float) -> dict[str, list[str]]:
        assert self._table.undiscovered
        keys, exact = shared_levels(self._table.undiscovered.levels)
        self._pay()
        each = len(self.discovered)
        noisy = self._budget.select("Discovered levels", exact, each, share, noisy_count)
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
        return self._passes.labels(labeller)

    def confidential_array(self, labeller: Labeller) -> Any:
        """The same labels, in one array."""
        return gather_labels(self.confidential_labels(labeller))

    def _hold(self, table: Table) -> None:
        self._table, self._values = table, table.tied_blocks or table.blocks
        self.schema = table.schema.published(table.person, table.columns)
        self._passes = Passes(self._values, len(table.columns))

    def _pay(self) -> None:
        terms = self.terms
        if terms.ledger and not self._charge:
            self._charge = terms.ledger.reserve(
                terms.epsilon, self.delta, self.unit, terms.purpose, zcdp=bool(self._limits)
            )


def _digest(block: Floats) -> int:
    return int(hashes(block, np.uint64(0)).sum())
