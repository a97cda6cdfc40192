"""What every query is: an exact tally, beside how far one unit can move it.

A query holds public or already noisy values only. Its sensitivity holds whatever those values are.
Its class and fields are its name and form in a study's messages and records, and so never change.
"""

from abc import ABC, abstractmethod
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from privclust.clustering.tiles import Tiles
from privclust.model.rules import Rule
from privclust.model.space import Space, are_places
from privclust.privacy.allowance import Sensitivity
from privclust.schema.columns import Columns
from privclust.support.arrays import Floats, Ints


class Block(NamedTuple):
    """Some units, in the forms that a query reads."""

    values: Floats
    points: Tiles
    """In the space of a query `OfPoints`."""
    labels: Ints
    """By the query's `rule`, if it has one."""

    def segments(self, labeller: Rule | None) -> tuple[Ints, int]:
        """The labels, and how many segments there are. With no labeller, the table is one."""
        if labeller is None:
            return np.zeros(len(self.values), np.int32), 1
        return self.labels, labeller.segments


WEIGHT = 1 << 12
"""What a unit counts for if its survey weight is at the cap. Sums then hold 2**30 units."""


class Weighing(NamedTuple):
    position: NonNegativeInt
    most: Annotated[float, Field(gt=0, allow_inf_nan=False)]


Weighed = Annotated[Weighing | None, Field(exclude_if=lambda weighing: weighing is None)]
"""The type of the field `survey`, in a query that has one."""


class Query(BaseModel, ABC):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @property
    @abstractmethod
    def sensitivity(self) -> Sensitivity: ...

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """Of the tally, which can so be refused before any memory is taken for it."""

    @abstractmethod
    def tally(self, block: Block) -> Ints:
        """The sum over the block's units of what each adds, which depends on that unit alone."""

    @abstractmethod
    def check(self, columns: Columns) -> None:
        """Raise a ValueError unless every field fits these columns, as the kernels trust them.

        A site calls this on a question from a coordinator that it does not trust.
        """

    @property
    def rule(self) -> Rule | None:
        """What gives the block's labels: the field `labeller`, in a query that has one."""
        return getattr(self, "labeller", None)

    @property
    def weighing(self) -> Weighing | None:
        return getattr(self, "survey", None)

    @property
    def resolution(self) -> int:
        """What the tally is divided by, so that a unit at the cap counts as it would unweighted."""
        return WEIGHT if self.weighing else 1

    def _weights(self, block: Block) -> Ints:
        """Each unit's, from 0 to `resolution`. A missing or negative one is 0."""
        if self.weighing is None:
            return np.ones(len(block.values), np.int64)
        position, most = self.weighing
        shares = np.fmin(np.fmax(np.asarray(block.values)[:, position], 0), most) / most
        return np.asarray(np.rint(shares * WEIGHT), np.int64)

    def _weighed(self, each: Sensitivity) -> Sensitivity:
        return Sensitivity(each.l1 * self.resolution, each.l2_squared * self.resolution**2)


class OfPoints(Query):
    """It reads the units as scaled points, and not their values."""

    space: Space

    def check(self, columns: Columns) -> None:
        self.space.check(columns)


class OfColumns(Query):
    positions: tuple[NonNegativeInt, ...]

    @property
    def sensitivity(self) -> Sensitivity:
        """Of a histogram for each column, where a unit adds one to at most one bin of each."""
        return Sensitivity.of_counts(len(self.positions))

    def check(self, columns: Columns) -> None:
        if not are_places(self.positions, len(columns)):
            raise ValueError("it names a column twice, or one that is not there")

    def _columns(self, block: Block) -> Floats:
        whole = self.positions == tuple(range(block.values.shape[1]))
        return block.values if whole else block.values.take(self.positions, axis=1)

    @model_validator(mode="after")
    def _limits_for_each(self) -> Self:
        limits = getattr(self, "limits", None)
        if limits is not None and limits.shape != (2, len(self.positions)):
            raise ValueError("each column needs a lower and an upper limit")
        return self


def segments_of(labeller: Rule | None) -> int:
    return labeller.segments if labeller else 1
