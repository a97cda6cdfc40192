"""The queries to which a unit adds a vector, clipped to a fixed length."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from privclust.clustering.features import features_of, within
from privclust.curator.kernels import moments, residuals
from privclust.curator.kernels.histograms import PARTS
from privclust.curator.kernels.offsets import ONE, cut_offsets
from privclust.curator.queries.base import Block, OfColumns, OfPoints, Weighed
from privclust.curator.queries.counts import OfPlaces
from privclust.model.rules import AnyRule
from privclust.privacy.allowance import Sensitivity
from privclust.support.arrays import Floats, Ints
from privclust.support.matrices import Matrix, Vector

FACTOR = 1 << 10
"""A feature of 1, in fixed point."""
_MOST_PLACES = 1000
_Radius = Annotated[float, Field(ge=1e-3, allow_inf_nan=False)]


class Moments(OfPoints):
    """A unit adds the products of its direction from the centre, which has length LENGTH."""

    centre: Vector

    @property
    def sensitivity(self) -> Sensitivity:
        return moments.sensitivity(len(self.centre))

    @property
    def shape(self) -> tuple[int, ...]:
        return (math.comb(len(self.centre) + 1, 2),)

    def tally(self, block: Block) -> Ints:
        rows = block.points.values.transpose(0, 2, 1).reshape(-1, len(self.centre))
        return moments.products(rows[: block.points.rows], self.centre)

    @model_validator(mode="after")
    def _in_the_space(self) -> Self:
        if len(self.centre) != self.space.coordinates:
            raise ValueError("the centre needs a place in the space")
        return self


class Offsets(OfPoints):
    """For each centre, the sums of its nearest units' offsets, remainders and weights.

    An offset is the step from the centre to the unit, over the centre's clipping radius (in
    `reaches`), clipped to length ONE: in L1 if `pure`, otherwise in L2. The remainder is what the
    offset leaves of that length, so it measures the spread without adding to the sensitivity.
    """

    centres: Matrix
    reaches: Vector
    pure: bool
    count_weight: Annotated[int, Field(ge=0, le=ONE)]

    @staticmethod
    def bound(width: int, pure: bool, count_weight: int) -> Sensitivity:
        return Sensitivity.of_length(ONE, width + 1, pure) + Sensitivity.of_length(count_weight)

    @property
    def sensitivity(self) -> Sensitivity:
        return self.bound(self.centres.shape[1], self.pure, self.count_weight)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.centres), self.centres.shape[1] + 2

    def tally(self, block: Block) -> Ints:
        sums = cut_offsets(block.points, self.centres, self.reaches, self.pure)
        sums[:, -1] *= self.count_weight
        return sums

    @model_validator(mode="after")
    def _one_reach_each(self) -> Self:
        if self.centres.shape != (len(self.reaches), self.space.coordinates):
            raise ValueError("each centre needs a reach, and a place in the space")
        return self


class Scores(OfPlaces):
    """As Moments, of the scores that a unit's places have in its segment."""

    labeller: AnyRule
    scores: Matrix
    """Laid out as the tally of Places is."""

    @property
    def sensitivity(self) -> Sensitivity:
        return moments.sensitivity(len(self.positions))

    @property
    def shape(self) -> tuple[int, ...]:
        return (math.comb(len(self.positions) + 1, 2),)

    def tally(self, block: Block) -> Ints:
        starts, inside = np.cumsum([0, *self.sizes[:-1]]), block.labels >= 0
        places = self._places(block).T + starts + block.labels[:, None] * sum(self.sizes)
        return moments.products(self.scores.take(places[inside]), np.zeros(len(starts)))

    @model_validator(mode="after")
    def _score_for_each(self) -> Self:
        if self.scores.shape != (self.labeller.segments, sum(self.sizes)):
            raise ValueError("each segment and place needs a score")
        return self


class Products(OfPlaces):
    """The sums of each feature of the other columns, times the last one's residual features.

    Those are its features less what a log-linear model of its places expects of them.
    """

    features: tuple[Matrix, ...]
    """For each column, a row for each of its places."""
    radii: tuple[_Radius, _Radius]
    """What the others' features together are cut to, and what the residuals are."""
    intercepts: Vector
    slopes: Matrix
    """From the others' features, in radii, to each of its places' log odds."""

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity(math.ceil(math.sqrt(math.prod(self.shape)) * FACTOR**2), FACTOR**4)

    @property
    def shape(self) -> tuple[int, ...]:
        *others, last = (each.shape[1] for each in self.features)
        return sum(others), last

    def tally(self, block: Block) -> Ints:
        places, (*others, last) = self._places(block), self.features
        left = np.trunc(FACTOR * features_of(others, places[:-1], self.radii[0]))
        # Matrices are multiplied as small whole numbers, and so exactly, whatever the other rows.
        logits = left @ _fixed(self.slopes) / FACTOR**2 + _fixed(self.intercepts) / FACTOR
        odds = np.rint(FACTOR**2 * np.exp(logits - logits.max(axis=1, keepdims=True)))
        own = _fixed(last)
        residuals = (own[places[-1]] - odds @ own / odds.sum(axis=1, keepdims=True)) / FACTOR
        right = np.trunc(FACTOR * within(residuals, self.radii[1]))
        return np.asarray(left.T @ right, np.int64)

    @model_validator(mode="after")
    def _features_for_each(self) -> Self:
        if len(self.features) < 2 or list(map(len, self.features)) != self.sizes:
            raise ValueError("each place of two or more columns needs its features")
        if self.slopes.shape != (self.shape[0], *self.intercepts.shape) or (
            len(self.intercepts) != self.sizes[-1] or self.sizes[-1] > _MOST_PLACES
        ):
            raise ValueError("each feature needs a slope for each of the last column's places")
        return self


def _fixed(values: Floats) -> Floats:
    return np.asarray(np.rint(FACTOR * np.nan_to_num(values).clip(-FACTOR, FACTOR)))


class _OfResiduals(OfColumns):
    """A unit's residual is the step from its segment's centre to its clipped values, in `units`."""

    labeller: AnyRule
    limits: Matrix
    centres: Matrix
    units: Matrix
    pure: bool

    @abstractmethod
    def _kernel(self) -> Callable[..., Ints]: ...

    def tally(self, block: Block) -> Ints:
        stretch = 1 / np.where(self.units > 1e-300, self.units, np.inf)
        units = self._columns(block), block.labels, self._weights(block)
        return self._kernel()(*units, self.limits, self.centres, stretch, self.pure)

    @model_validator(mode="after")
    def _centre_for_each(self) -> Self:
        if {self.centres.shape, self.units.shape} != {
            (self.labeller.segments, len(self.positions))
        }:
            raise ValueError("each segment and column needs a centre and a unit")
        return self


class Lengths(_OfResiduals):
    """One histogram of the residuals' lengths: in L1 if `pure`, otherwise in L2."""

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(1)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(residuals.LENGTHS) + 1,)

    def _kernel(self) -> Callable[..., Ints]:
        return residuals.lengths


class Tails(_OfResiduals):
    """For each column, a histogram of the lengths of the residuals that are over 1 in that column.

    A last is of what is left without those columns: where that too is over 1, or is the whole
    residual. A unit divides its PARTS among the histograms that it is in.
    """

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_length(PARTS, len(self.positions) + 1, self.pure)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.positions) + 1, len(residuals.LENGTHS) + 1

    def _kernel(self) -> Callable[..., Ints]:
        return residuals.tails


class Residuals(_OfResiduals):
    """Each segment's sum of residuals, each cut to length REACH."""

    survey: Weighed = None

    @property
    def sensitivity(self) -> Sensitivity:
        width = len(self.positions)
        return self._weighed(Sensitivity.of_length(residuals.REACH + width, width, self.pure))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.centres.shape

    def _kernel(self) -> Callable[..., Ints]:
        return residuals.sums
