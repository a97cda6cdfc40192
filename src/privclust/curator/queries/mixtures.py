"""The queries of a mixture: the two-way tables that start it, and its rounds of EM."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator
from scipy.special import chdtr, chdtri, entr

from privclust.clustering.sample import Sample
from privclust.curator.kernels import moments
from privclust.curator.kernels.memberships import LENGTH, WHOLE, membership_sums
from privclust.curator.queries.base import Block, Query
from privclust.curator.queries.counts import OfPlaces
from privclust.model.rules.likeliest import Likeliest
from privclust.privacy.allowance import Sensitivity
from privclust.schema.columns import Columns
from privclust.support.arrays import Floats, Ints
from privclust.support.matrices import Vector

_CLIPPED = 0.25
"""The share of a Gaussian that lies past its clipping radius: little noise, against slow rounds."""
_VALUES_AT_ONCE = 2**21
_Share = Annotated[float, Field(ge=0, le=1)]


class _Sampled(Query):
    sample: Sample | None = None

    def check(self, columns: Columns) -> None:
        if self.sample:  # the time taken over it would show whether one chosen row is in it
            raise ValueError("it takes a sample")

    def _sampled(self, block: Block) -> Block:
        return block._replace(values=self.sample.of(block.values)) if self.sample else block


class Indicators(OfPlaces, _Sampled):
    """The second moments of the indicators of some places, about `centre`, clipped to `radius`.

    A column with no value adds nothing.
    """

    kept: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]
    """The places, as the tally of Places lays them out."""
    centre: Vector
    radius: float

    @property
    def sensitivity(self) -> Sensitivity:
        return moments.sensitivity(len(self.kept))

    @property
    def shape(self) -> tuple[int, ...]:
        return (math.comb(len(self.kept) + 1, 2),)

    def check(self, columns: Columns) -> None:
        OfPlaces.check(self, columns)
        _Sampled.check(self, columns)

    def tally(self, block: Block) -> Ints:
        sizes, kept = np.array(self.sizes), np.array(self.kept)
        column = np.repeat(np.arange(len(sizes)), sizes)[kept]
        own, missing = kept - (sizes.cumsum() - sizes)[column], sizes[column] - 1
        places, step = self._places(self._sampled(block)).T, _VALUES_AT_ONCE // len(kept)
        total = np.zeros(self.shape, np.int64)
        for start in range(0, len(places), step):
            each = places[start : start + step].take(column, axis=1)
            rows = np.where(each == missing, self.centre, each == own)
            total += moments.products(rows, self.centre, self.radius)
        return total

    @model_validator(mode="after")
    def _centre_for_each(self) -> Self:
        if len(self.centre) != len(self.kept) or max(self.kept) >= sum(self.sizes):
            raise ValueError("each indicator needs a place and a centre")
        return self


class Memberships(_Sampled):
    """A round of EM. To each class a unit adds one vector, times its probability of that class.

    The vector has four parts: 1, for the size; the numbers' whitened residual, clipped; its
    products, less their expectation; and the answers' residual, clipped to the class's radius. The
    probabilities add up to 1, so all classes are measured for the price of one.
    """

    model: Likeliest
    radii: Vector
    shares: tuple[_Share, _Share, _Share, _Share]
    """Of the vector's squared length, for each part."""
    diagonal: bool
    """Whether to leave out the products of different numbers."""

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_length(WHOLE * LENGTH, self.shape[1], pure=False)

    @property
    def widths(self) -> tuple[int, int, int, int]:
        """Of the four parts."""
        numbers, levels = len(self.model.numbers), len(self.model.probabilities[0])
        return 1, numbers, numbers if self.diagonal else math.comb(numbers + 1, 2), levels

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.model.weights), sum(self.widths)

    @property
    def clipping(self) -> Floats:
        """By how many numbers a unit has: the squared radius, and the variance that it leaves."""
        counts = np.maximum(np.arange(len(self.model.numbers) + 1.0), 1)
        squares = chdtri(counts, _CLIPPED)
        return np.array([squares, chdtr(counts + 2, squares) + _CLIPPED * squares / counts])

    @property
    def factors(self) -> Floats:
        """What each part is multiplied by, so that at its longest it takes its share."""
        (square, left), numbers = self.clipping[:, -1], max(len(self.model.numbers), 1)
        products = max(square**2 - 2 * left * square, 0) + left**2 * numbers
        return np.asarray((LENGTH - 1) * np.sqrt(np.divide(self.shares, [1, square, products, 1])))

    def check(self, columns: Columns) -> None:
        super().check(columns)
        self.model.check(columns)

    def tally(self, block: Block) -> Ints:
        units = self.model.units(self._sampled(block).values)
        settings = self.clipping, self.radii, self.factors, self.shape[1]
        return membership_sums(self.model.mixture, units, *settings)

    @model_validator(mode="after")
    def _radius_for_each(self) -> Self:
        if len(self.radii) != len(self.model.weights):
            raise ValueError("each class needs a radius")
        return self


class Sharpness(Query):
    """A classed unit adds WHOLE, its highest probability, and its entropy over the most possible.

    The last two are from -WHOLE to WHOLE, which halves their noise.
    """

    model: Likeliest

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity(3 * WHOLE, 3 * WHOLE**2)

    @property
    def shape(self) -> tuple[int, ...]:
        return (3,)

    def check(self, columns: Columns) -> None:
        self.model.check(columns)

    def tally(self, block: Block) -> Ints:
        found = self.model.mixture.memberships(self.model.units(block.values))
        found = found[~np.isnan(found).any(axis=1)]
        # Column by column, so that a unit's sum is the same in any block.
        entropy = sum(entr(found).T) / math.log(max(found.shape[1], 2))
        parts = np.array([np.ones(len(found)), found.max(axis=1), entropy]).clip(0, 1)
        return np.asarray(np.rint((2 * parts - 1) * WHOLE).astype(np.int64).sum(axis=1))
