"""Whatever gives exact tallies. A curator adds the noise, and nothing else may hold one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from privclust.curator.queries.base import Query
from privclust.schema.columns import Columns
from privclust.support.arrays import Ints


class Backend(ABC):
    @abstractmethod
    def tally(self, queries: Sequence[Query], activity: str) -> list[Ints]:
        """In one pass."""

    @abstractmethod
    def count_levels(self, names: Sequence[str]) -> tuple[list[tuple[str, str]], Ints]:
        """Each level of these columns that two people or more have, and its units or weight."""

    @abstractmethod
    def declare(self, columns: Columns) -> None:
        """From now on, code the levels as these columns list them."""
