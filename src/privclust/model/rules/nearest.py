"""The rule of the methods that measure distances."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from privclust.clustering.tiles import Tiles
from privclust.model.blanks import blank_units, points_of
from privclust.model.rules.base import Rule
from privclust.model.space import Space
from privclust.schema.columns import Columns
from privclust.support.arrays import Floats, Ints
from privclust.support.matrices import Matrix

_ANCHORS_AT_ONCE = 64
_MOST_ANCHOR_VALUES = 2**20
"""That a site will measure each of its units against."""


class Nearest(Rule):
    """A unit takes the label of its nearest anchor, or -1 if none lies within `reach` of it."""

    kind = "nearest"
    space: Space
    anchors: Matrix
    labels: tuple[Annotated[int, Field(ge=-1)], ...]
    segments: int
    reach: float | None = None
    blanks_apart: bool = Field(default=False, exclude_if=lambda apart: not apart)
    """Whether a unit with no clustered value gets -1. If not, all anchors are equally near it."""

    def __call__(self, block: Floats) -> Ints:
        return self.of_nearest(self.nearest(points_of(self.space, block)))

    def nearest(self, points: Tiles) -> Ints:
        """Of anchors that are equally near, the first."""
        nearest = points.nearest(self.anchors, self.reach or np.inf)
        if self.blanks_apart:
            nearest[points.blank] = -1
        return nearest

    def blank_units(self, block: Floats) -> Ints:
        return blank_units(self.space, block) if self.blanks_apart else super().blank_units(block)

    def of_nearest(self, nearest: Ints) -> Ints:
        return np.array([*self.labels, -1], np.int32).take(nearest)

    def scores(self, block: Floats) -> Floats:
        """From each unit to each segment's nearest anchor, over the unit's recorded cells."""
        points, labels = self.space.tiles(block).points.astype(np.float64), np.array(self.labels)
        known, points = ~np.isnan(points), np.nan_to_num(points)
        found = np.full((len(points), self.segments), np.inf)
        for start in range(0, len(labels), _ANCHORS_AT_ONCE):
            anchors, own = (
                self.anchors[start:][:_ANCHORS_AT_ONCE],
                labels[start:][:_ANCHORS_AT_ONCE],
            )
            squares = known @ (anchors**2).T - 2 * points @ anchors.T
            for label in np.unique(own[own >= 0]):
                found[:, label] = np.minimum(found[:, label], squares[:, own == label].min(axis=1))
        found += (points**2).sum(axis=1, keepdims=True)
        found[self.blank_units(block)] = np.nan
        return np.asarray(np.sqrt(np.maximum(found, 0)))

    def renumbered(self, labels: Sequence[int]) -> Self:
        new = tuple([*labels, -1][label] for label in self.labels)
        return self.model_copy(update={"labels": new, "segments": max(labels) + 1})

    def moved(self, positions: Mapping[int, int]) -> Self:
        return self.model_copy(update={"space": self.space.moved(positions)})

    def check(self, columns: Columns) -> None:
        self.space.check(columns)
        if self.anchors.size > _MOST_ANCHOR_VALUES:
            raise ValueError("it would take too long")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Nearest) and self.model_dump() == other.model_dump()

    @model_validator(mode="after")
    def _one_label_each(self) -> Self:
        if self.anchors.shape != (len(self.labels), len(self.space.extent)):
            raise ValueError("each anchor needs a label, and a place in the space")
        if max(self.labels) >= self.segments or self.space.sample or self.space.projection:
            raise ValueError("every unit needs a label that is a segment, or -1")
        return self
