"""What a private method is: a plain value that turns a curator's answers into segments."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from privclust.curator.curator import Curator
from privclust.errors import ParameterError
from privclust.model.parts import Summary
from privclust.publish.methods.partition import Partition
from privclust.publish.prepare.steps import Needs, Prepared, prepare
from privclust.schema.columns import Columns

USUAL_CLUSTERS = 4  # to plan the budget for, where no number is given


@dataclass(frozen=True)
class Method(ABC):
    """Its fields are its parameters. It sees no row, and so needs no proof of its own."""

    name: ClassVar[str]
    describe_discount: ClassVar[float] = 1
    """On the description's share, for a method that needs more to find its segments."""
    laplace_discount: ClassVar[float] = 0.7
    """On the description's share. Under Laplace noise, finding suffers more from giving it up."""

    @property
    def clusters(self) -> int | None:
        """The field `n_clusters`, if it has one and that was given."""
        return getattr(self, "n_clusters", None)

    def with_clusters(self, clusters: int) -> Self:
        """The same method with this `n_clusters`, if it has that field."""
        changes: dict[str, Any] = {"n_clusters": clusters} if hasattr(self, "n_clusters") else {}
        return replace(self, **changes)

    @abstractmethod
    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""

    def weigh(self, columns: Columns) -> Columns:
        """The columns, with the weights that it gives to those that declare none."""
        return columns

    @abstractmethod
    def needs(self, columns: Columns) -> Needs:
        """It may also refuse these columns, as nothing is spent yet."""

    def prepare(self, curator: Curator) -> tuple["Method", Prepared]:
        """The first steps, and the method that is to go on from them."""
        return self, prepare(curator, self.needs(curator.schema.columns))

    @abstractmethod
    def find(self, prepared: Prepared, reserved: float) -> Partition:
        """Spend all that is left of the allowance but the `reserved` share."""

    def cluster(self, summary: Summary, generator: np.random.Generator) -> Partition:
        """Divide the microclusters of a summary, at no cost."""
        raise ParameterError(
            f"{self.name} does not work from a release's summary. Run it on the table, or choose "
            "another method."
        )

    def add_verdict(self, partition: Partition, generator: np.random.Generator) -> Partition:
        """Say whether the segments are real groups, and how stable, if the method can tell."""
        return partition
