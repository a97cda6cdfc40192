"""What a statistic is, and what it may know while it measures the segments."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from privclust.curator.curator import Answer, Curator, Question
from privclust.curator.queries.base import Weighing
from privclust.model.figures import FIGURE_KINDS, Figures, Headcount, Key, Reason
from privclust.model.record import Record
from privclust.model.space import Bounds
from privclust.privacy.allowance import Sensitivity
from privclust.publish.statistics.columns import Numbers
from privclust.publish.statistics.intervals import Noisy, critical_value
from privclust.support.arrays import Floats, Mask

FALSE_FIGURE = 1e-3
FALSE_FIGURES = 0.02
"""The chance of a figure about nobody, for each and in all: few phantoms, against few blanks."""

_ONE_COUNT = Sensitivity.of_counts(1)


class Stage(IntEnum):
    """The waiting questions of the earliest stage are asked together, in one pass."""

    PILOT = 0
    """Questions whose answers shape the main ones."""
    MAIN = 1
    LAST = 2
    """Once all other statistics are done, for the one that spends whatever they left."""


class Ask(NamedTuple):
    questions: Sequence[Question]
    stage: Stage = Stage.MAIN


class Measured(NamedTuple):
    figures: Sequence[Figures]
    notes: Sequence[str] = ()


Measuring: TypeAlias = Generator[Ask, list[Answer], Measured]


class Counts(NamedTuple):
    """With survey weights, a unit counts for its weight over the cap."""

    sizes: Noisy
    balances: Noisy
    """For each segment and numeric column, the units with a value less those without."""
    inflation: Floats
    """A count's sampling variance over the count itself: 1 in a simple random sample."""
    deviations: dict[str, Floats]
    """Of the numeric columns' values, as far as they have been measured."""

    @property
    def effective(self) -> Floats:
        """The sizes of simple random samples that would be as precise."""
        return np.asarray(np.maximum(self.sizes.values / self.inflation, 1))

    @property
    def pooled(self) -> "Counts":
        inflation = np.average(self.inflation, weights=self.sizes.values.clip(1), keepdims=True)
        return Counts(self.sizes.pooled, self.balances.pooled, inflation, {})

    def recorded(self, at: int) -> Noisy:
        """The units with a value in this numeric column."""
        sizes, balances = self.sizes, self.balances
        deviation = math.hypot(sizes.deviation, balances.deviation) / 2
        return Noisy((sizes.values + balances.values[:, at]) / 2, deviation)


class Context:
    """What the statistics of one description have in common. All of it is public or noisy."""

    counts: Counts
    """The figures' denominators. They are there once the first main pass is answered."""
    everyone: Counts
    """The same, with all segments together as one."""
    apart: dict[Reason, Headcount]
    """The units in no segment, who are counted in the same pass."""

    def __init__(
        self, release: Record, curator: Curator, bounds: Mapping[str, Bounds], rough_sizes: Floats
    ) -> None:
        self.release, self.bounds, self.rough_sizes = release, bounds, rough_sizes
        self._curator, self.columns = curator, curator.schema.columns
        self.numbers = Numbers.of(self.columns, bounds)
        self.rule = release.labeller(self.columns, by_place=True)
        self.schema, self.figures = curator.schema, dict[Key, Figures]()
        """Those of the statistics that are done."""
        self.details: dict[str, Any] = {}
        """The other fields of the description that they have filled."""
        survey = self.schema.survey
        self.survey = (
            Weighing(list(self.columns).index(survey.weight), survey.most) if survey else None
        )
        self.pure = curator.allowance.pure
        self.z = critical_value(self.pure)
        chance = min(FALSE_FIGURE, FALSE_FIGURES / (len(rough_sizes) * len(self.columns)))
        self.threshold = self.critical(chance)
        """In deviations of the noise, how far above zero a count is significant."""

    @property
    def budget_left(self) -> float:
        return self._curator.left

    def noise(self, budget: float) -> float:
        """The deviation on one count, for this fraction of the allowance."""
        return self._curator.allowance.deviation(_ONE_COUNT, budget)

    def critical(self, chance: float) -> float:
        """So many deviations of the noise are passed with this chance."""
        return (self._curator.allowance.threshold(_ONE_COUNT, 1, chance) - 0.5) / self.noise(1)

    def described_by(self, kind: str) -> list[str]:
        """The columns that have figures of this kind."""
        describes = FIGURE_KINDS[kind].describes
        return [n for n, column in self.columns.items() if describes(column, self.bounds.get(n))]

    def unmeasurable(self, at: int, counts: Counts) -> Mask:
        """The segments with too few values of this numeric column; all, if its scale is unknown."""
        no_scale = self.numbers.spans[at] == 0 and not self.numbers.declared[at]
        return ~counts.recorded(at).exceeds(self.threshold) | bool(no_scale)


class Statistic(ABC):
    """Gives figures of some kinds in `FIGURE_KINDS`, which says what columns they describe."""

    def __init__(self, context: Context) -> None:
        self.context = context

    @abstractmethod
    def weights(self) -> dict[str, float]:
        """Its claims on the budget, by their purpose in the guarantee, beside 1 for the means.

        If all are 0, it has nothing to describe, and is not measured.
        """

    @abstractmethod
    def measure(self, budgets: dict[str, float]) -> Measuring:
        """Yield questions, and be sent their answers. `budgets` are fractions of the allowance."""
