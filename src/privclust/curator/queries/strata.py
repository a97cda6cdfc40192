"""Sums of bounded functions of the columns, by segment and stratum."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from privclust.curator.kernels import histograms
from privclust.curator.queries.base import Block, OfColumns, Weighed, segments_of
from privclust.model.rules import AnyRule
from privclust.privacy.allowance import Sensitivity
from privclust.schema.columns import Columns
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import kernel
from privclust.support.matrices import Matrix, Vector

ONE = 1 << 14
"""A score of 1, in fixed point."""


class Curves(BaseModel):
    """Functions of a column: straight between the knots, level beyond them, 0 for no value."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    position: NonNegativeInt
    knots: Vector
    scores: Matrix
    """A row for each knot and a column for each function, from -1 to 1."""

    @property
    def fixed(self) -> Floats:
        return np.trunc(self.scores * ONE)

    @property
    def sensitivity(self) -> Sensitivity:
        """A norm is greatest at a knot. The 1 is for rounding."""
        sizes = abs(self.fixed).astype(np.int64) + 1
        return Sensitivity(int(sizes.sum(axis=1).max()), int((sizes**2).sum(axis=1).max()))

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if len(self.knots) != len(self.scores) or not (abs(self.scores) <= 1).all():
            raise ValueError("each knot needs its scores, from -1 to 1")
        return self


class CurveSums(OfColumns):
    """A unit adds its scores to its one stratum, which its places among some columns' cuts give."""

    labeller: AnyRule | None = None
    positions: tuple[NonNegativeInt, ...] = ()
    cuts: tuple[tuple[float, ...], ...] = ()
    curves: Annotated[tuple[Curves, ...], Field(min_length=1)]
    survey: Weighed = None

    @property
    def sensitivity(self) -> Sensitivity:
        return self._weighed(sum((each.sensitivity for each in self.curves), Sensitivity(0, 0)))

    @property
    def shape(self) -> tuple[int, ...]:
        strata = math.prod(len(own) + 2 for own in self.cuts)
        return segments_of(self.labeller), strata, sum(c.scores.shape[1] for c in self.curves)

    def check(self, columns: Columns) -> None:
        super().check(columns)
        if max(each.position for each in self.curves) >= len(columns):
            raise ValueError("it names a column that is not there")

    def tally(self, block: Block) -> Ints:
        (labels, segments), values = block.segments(self.labeller), np.asarray(block.values)
        cells, weights = labels.astype(np.int64), self._weights(block)
        places = histograms.places(values.take(self.positions, axis=1), self.cuts)
        for own, cuts in zip(places, self.cuts, strict=True):
            cells = cells * (len(cuts) + 2) + own  # the label -1 stays negative
        sums = []
        for each in self.curves:
            sums.append(np.zeros((segments * self.shape[1], each.scores.shape[1]), np.int64))
            _add_scores(values, each.position, cells, weights, each.knots, each.fixed, sums[-1])
        return np.hstack(sums).reshape(self.shape)

    @model_validator(mode="after")
    def _cuts_for_each(self) -> Self:
        if len(self.cuts) != len(self.positions):
            raise ValueError("each column needs its cuts")
        return self


@kernel
def _add_scores(
    values: Floats,
    position: int,
    cells: Ints,
    weights: Ints,
    knots: Floats,
    scores: Floats,
    sums: Ints,
) -> None:
    for i in range(len(values)):
        value, low, high = values[i, position], 0, len(knots) - 1
        if cells[i] < 0 or value != value:
            continue
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if value >= knots[middle] else (low, middle)
        part = (value - knots[low]) / (knots[high] - knots[low])
        part = 1.0 if part > 1 else part if part > 0 else 0.0
        for at in range(scores.shape[1]):
            score = scores[low, at] + part * (scores[high, at] - scores[low, at])
            sums[cells[i], at] += weights[i] * np.int64(score)
