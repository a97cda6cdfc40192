"""The rule that puts each unit in one segment, as a value that can be sent and written as JSON."""

from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, model_validator

from privclust.clustering.tiles import Tiles
from privclust.model.space import Space
from privclust.support.arrays import Floats, Ints

_AT_ONCE = 64


def _array(dimensions: int, values: Any) -> Floats:
    array = np.array(values, np.float64)
    if array.ndim != dimensions or not array.size:
        raise ValueError(f"this needs numbers in {dimensions} dimension(s)")
    return array


_AS_LIST = PlainSerializer(lambda array: array.tolist())
Vector = Annotated[Floats, PlainValidator(partial(_array, 1)), _AS_LIST]
Matrix = Annotated[Floats, PlainValidator(partial(_array, 2)), _AS_LIST]
Tensor = Annotated[Floats, PlainValidator(partial(_array, 3)), _AS_LIST]


class Labeller(BaseModel):
    """A unit takes the label of its nearest anchor, or -1 if none lies within reach."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    space: Space
    anchors: Matrix
    labels: tuple[Annotated[int, Field(ge=-1)], ...]
    segments: int
    reach: float | None = None

    def __call__(self, block: Floats) -> Ints:
        return self.of_points(self.space.tiles(block))

    def of_points(self, points: Tiles) -> Ints:
        return self.of_nearest(self.nearest(points))

    def nearest(self, points: Tiles) -> Ints:
        """Of anchors that are equally near, as all are to a unit with no values, the first."""
        return points.nearest(self.anchors, self.reach or np.inf)

    def of_nearest(self, nearest: Ints) -> Ints:
        return np.array([*self.labels, -1], np.int32).take(nearest)

    def distances(self, block: Floats) -> Floats:
        """From each unit to each segment's nearest anchor, over the unit's recorded cells."""
        points, labels = self.space.tiles(block).points.astype(np.float64), np.array(self.labels)
        known, points = ~np.isnan(points), np.nan_to_num(points)
        found = np.full((len(points), self.segments), np.inf)
        for start in range(0, len(labels), _AT_ONCE):
            anchors, own = self.anchors[start:][:_AT_ONCE], labels[start:][:_AT_ONCE]
            squares = known @ (anchors**2).T - 2 * points @ anchors.T
            for label in np.unique(own[own >= 0]):
                found[:, label] = np.minimum(found[:, label], squares[:, own == label].min(axis=1))
        found += (points**2).sum(axis=1, keepdims=True)
        return np.asarray(np.sqrt(np.maximum(found, 0)))

    @model_validator(mode="after")
    def _one_label_each(self) -> Self:
        if self.anchors.shape != (len(self.labels), len(self.space.extent)):
            raise ValueError("each anchor needs a label, and a place in the space")
        if max(self.labels) >= self.segments or self.space.sample or self.space.projection:
            raise ValueError("every unit needs a label that is a segment, or -1")
        return self
