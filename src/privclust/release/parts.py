"""The parts of a release."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, model_validator

from privclust.clustering.cells import Cells
from privclust.clustering.scaling import Scaler


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")


class Bounds(Part):
    lower: float
    upper: float
    source: Literal["declared", "estimated", "unknown"]
    """A column with unknown bounds took no part, and its centre values mean nothing."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower > self.upper:
            raise ValueError("the bounds are reversed")
        return self


def scaler_of(bounds: Sequence[Bounds]) -> Scaler:
    return Scaler(np.array([b.lower for b in bounds]), np.array([b.upper for b in bounds]))


class Summary(Part):
    """The noisy cells, with every column scaled from its bounds to 0 and 1."""

    centers: list[list[float]]
    counts: list[PositiveFloat]
    radii: list[NonNegativeFloat]
    errors: list[NonNegativeFloat]

    @classmethod
    def of(cls, cells: Cells) -> Self:
        return cls(
            centers=cells.centres.tolist(),
            counts=cells.counts.tolist(),
            radii=cells.radii.tolist(),
            errors=cells.errors.tolist(),
        )

    @property
    def cells(self) -> Cells:
        return Cells(*map(np.array, (self.centers, self.counts, self.radii, self.errors)))

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if not 0 < len(self.centers) == len(self.counts) == len(self.radii) == len(self.errors):
            raise ValueError("each cell needs a centre, a count, a radius and an error")
        return self
