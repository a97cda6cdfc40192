"""What every rule is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from privclust.schema.columns import Columns
from privclust.support.arrays import Floats, Ints


class Rule(BaseModel, ABC):
    """A unit's label depends on its own values alone, whatever else is in the block."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: ClassVar[str]
    """Its key in RULES, and in its JSON."""
    if TYPE_CHECKING:
        segments: int
        """A field of every kind. The labels lie below it."""

    @abstractmethod
    def __call__(self, block: Floats) -> Ints:
        """Each unit's label, or -1 for none."""

    @abstractmethod
    def scores(self, block: Floats) -> Floats:
        """For each unit and label, how badly they fit, as a distance says. The least wins."""

    @abstractmethod
    def renumbered(self, labels: Sequence[int]) -> Self:
        """The same units together, where the label i has become `labels[i]`."""

    @abstractmethod
    def moved(self, positions: Mapping[int, int]) -> Self:
        """The same rule, for blocks in which the column at i stands at `positions[i]`."""

    @abstractmethod
    def check(self, columns: Columns) -> None:
        """Raise a ValueError unless it is safe to run on blocks of these columns."""

    def made_up(self, labels: Ints, width: int, generator: np.random.Generator) -> Floats | None:
        """A block with a unit of each of these segments, if the rule is a model of them."""
        return None

    def blank_units(self, block: Floats) -> Ints:
        """The places of the units that it gives -1 because they have no clustered value."""
        return np.empty(0, np.intp)
