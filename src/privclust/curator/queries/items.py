"""The queries on a column of sets. However many items a unit has, it adds no longer a vector."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from privclust.clustering.sets import directions_of
from privclust.curator.queries.base import Block, Query, Weighed, segments_of
from privclust.model.rules import AnyRule
from privclust.model.space import are_places
from privclust.privacy.allowance import Sensitivity
from privclust.schema.columns import Columns, ItemsColumn
from privclust.schema.themes import MOST_THEMES, Scale
from privclust.support.arrays import Ints
from privclust.support.matrices import Matrix
from privclust.support.units import Sets, sets_at, sets_from

LENGTH = 1 << 10
_MOST_COUNTED = 2**24


class _OfItems(Query):
    position: NonNegativeInt
    items: Annotated[tuple[NonNegativeInt, ...], Field(min_length=1)]
    """The places of those that count, in their column's list."""

    def check(self, columns: Columns) -> None:
        column = list(columns.values())[self.position]
        if not (isinstance(column, ItemsColumn) and are_places(self.items, len(column.items))):
            raise ValueError("its items are not the schema's")

    def _sets(self, block: Block) -> Sets:
        return sets_at(block.values, self.position, self.items)


class _OfDirections(_OfItems):
    """A unit's direction has each of its items at its scale, and in all the length LENGTH."""

    scales: tuple[Scale, ...]

    def _directions(self, block: Block, pure: bool = False) -> Sets:
        found = directions_of(self._sets(block), self.scales, 1 if pure else 2)
        # Rounded down, and by more than the floats can be out, so the length holds in integers.
        found.data = np.floor(found.data * (LENGTH - 1e-3)).astype(np.int64)
        return found

    @model_validator(mode="after")
    def _scale_for_each(self) -> Self:
        if len(self.scales) != len(self.items):
            raise ValueError("each item needs a scale")
        return self


class ItemSums(_OfDirections):
    """Each segment's sum of directions, whose length is in L1 if `pure`, and otherwise in L2."""

    labeller: AnyRule | None = None
    pure: bool
    survey: Weighed = None

    @property
    def sensitivity(self) -> Sensitivity:
        return self._weighed(Sensitivity.of_length(LENGTH, len(self.items), self.pure))

    @property
    def shape(self) -> tuple[int, ...]:
        return segments_of(self.labeller), len(self.items)

    def tally(self, block: Block) -> Ints:
        directions = self._directions(block, self.pure)
        return _by_label(directions, *block.segments(self.labeller), self._weights(block))


class ThemeSums(_OfDirections):
    """For each centre, the sum of the directions that are nearest it; and last, their count."""

    centres: Matrix
    count_weight: Annotated[int, Field(ge=1, le=LENGTH)]

    @property
    def sensitivity(self) -> Sensitivity:
        direction = Sensitivity.of_length(LENGTH, len(self.items), pure=False)
        return direction + Sensitivity.of_length(self.count_weight)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.centres), len(self.items) + 1

    def tally(self, block: Block) -> Ints:
        directions, themes = self._directions(block), len(self.centres)
        filled = np.diff(directions.indptr) > 0
        labels = np.where(filled, (directions @ self.centres.T).argmax(axis=1), -1)
        counts = self.count_weight * np.bincount(labels[filled], minlength=themes)
        return np.column_stack(
            [_by_label(directions, labels, themes, self._weights(block)), counts]
        )

    @model_validator(mode="after")
    def _place_for_each(self) -> Self:
        if self.centres.shape[1] != len(self.items) or len(self.centres) > MOST_THEMES:
            raise ValueError("each item needs a place in each of a few centres")
        return self


class ItemPairs(_OfDirections):
    """For each two different items, the sum of their products in the units' directions."""

    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity(LENGTH**2 * (len(self.items) - 1) // 2, LENGTH**4 // 2)

    @property
    def shape(self) -> tuple[int, ...]:
        return (math.comb(len(self.items), 2),)

    def tally(self, block: Block) -> Ints:
        directions = self._directions(block)
        products = (directions.T @ directions).toarray()
        return np.asarray(products[np.triu_indices(len(self.items), 1)], np.int64)


class ItemCounts(_OfItems):
    """In its segment, a unit adds that segment's weight to each listed item that it has."""

    labeller: AnyRule
    lists: tuple[tuple[NonNegativeInt, ...], ...]
    """For each segment, places in `items`. If there is just one list, all are counted together."""
    pure: bool
    survey: Weighed = None

    @property
    def weights(self) -> Ints:
        """The longer a list, the less each of its items gets."""
        lengths = np.maximum(list(map(len, self.lists)), 1)
        return np.asarray(
            LENGTH // lengths if self.pure else np.sqrt(LENGTH**2 // lengths), np.int64
        )

    @property
    def sensitivity(self) -> Sensitivity:
        return self._weighed(Sensitivity.of_length(LENGTH, max(map(len, self.lists)), self.pure))

    @property
    def shape(self) -> tuple[int, ...]:
        return (sum(map(len, self.lists)),)

    def tally(self, block: Block) -> Ints:
        labels = np.minimum(block.labels, len(self.lists) - 1)
        counts = _by_label(self._sets(block), labels, len(self.lists), self._weights(block))
        counts *= self.weights[:, None]
        return np.concatenate([row[list(own)] for row, own in zip(counts, self.lists, strict=True)])

    @model_validator(mode="after")
    def _list_for_each(self) -> Self:
        if len(self.lists) not in (1, self.labeller.segments) or not all(
            are_places(own, len(self.items)) for own in self.lists
        ):
            raise ValueError("each segment needs a list of different items")
        if len(self.lists) * len(self.items) > _MOST_COUNTED:
            raise ValueError("it would take too long")
        return self


def _by_label(rows: Sets, labels: Ints, count: int, weights: Ints) -> Ints:
    members = sets_from(labels, np.arange(len(labels)), (count, len(labels)))
    members.data = weights[members.indices]
    return np.asarray((members @ rows).toarray(), np.int64)
