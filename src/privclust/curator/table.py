"""The curator of a user's table, with what its holder alone may ask of it."""

from typing import Any

import numpy as np

from privclust.clustering.sample import hashes
from privclust.curator.backends.table import TableBackend
from privclust.curator.curator import Terms
from privclust.curator.local import LocalCurator
from privclust.curator.queries.counts import Count
from privclust.engines import Blocks
from privclust.model.rules import Rule
from privclust.support.arrays import Floats, Ints
from privclust.tables.declared import declared_table
from privclust.tables.sources.partitioned import gather_labels, is_partitioned
from privclust.tables.table import Table


class TableCurator(LocalCurator):
    """No release may depend on a `confidential_` method."""

    _backend: TableBackend

    def __init__(
        self, data: Any, bounds: Any, terms: Terms, *, recheck: bool = False, **declared: Any
    ) -> None:
        """`declared` are the other arguments of `declared_table`."""
        table = declared_table(data, bounds, **declared)
        schema = table.schema.published(table.person, table.columns)
        super().__init__(TableBackend(table), schema, terms)
        self.inferred = table.inferred
        # So that a table whose rows keep changing fails before the charge.
        if recheck or is_partitioned(data):
            self._backend.tally([Count()], "Checking")

    def confidential_notices(self) -> tuple[str, ...]:
        """What the reader has to tell the holder."""
        return self._backend.table.notices

    def confidential_table(self) -> Table:
        """With any levels that were discovered."""
        return self._backend.table

    def confidential_digest(self) -> int:
        return values_digest(self._backend.table)

    def confidential_labels(self, rule: Rule) -> Blocks[Ints]:
        """A label for each input row."""
        return self._backend.row_labels(rule)

    def confidential_array(self, rule: Rule) -> Any:
        """The same labels, in one array."""
        return gather_labels(self.confidential_labels(rule))


def values_digest(table: Table) -> int:
    """Of the units in any order and partitioning, for a later run to see that they are the same."""
    return sum((table.tied_blocks or table.blocks).run(_digest, "Checking"))


def _digest(block: Floats) -> int:
    return int(hashes(block, np.uint64(0)).sum())
