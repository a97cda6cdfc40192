"""If-then rules, which a unit follows from the first question to a leaf."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import ConfigDict, Field, NonNegativeInt, model_validator

from privclust.model.rules.base import Rule
from privclust.model.rules.likeliest import Likeliest
from privclust.model.space import are_places, without_outcomes
from privclust.schema.columns import Columns, by_kind
from privclust.support.arrays import Floats, Ints, Mask
from privclust.support.units import sets_at

MOST_RULES = 100


class Split(NamedTuple):
    """A question about one column. Its branches are places among the splits and then the leaves."""

    position: NonNegativeInt
    test: Literal["<", "<=", "is", "has"]
    value: float
    """A threshold, or the place of a level or an item."""
    if_missing: bool
    yes: int
    no: int

    def answers(self, block: Floats) -> Mask:
        if self.test == "has":
            return np.asarray(np.diff(sets_at(block, self.position, [int(self.value)]).indptr) > 0)
        cells = np.asarray(block)[:, self.position]
        if self.test == "is":
            found = np.floor(cells) == self.value
        else:
            found = cells < self.value if self.test == "<" else cells <= self.value
        return np.asarray(found | (np.isnan(cells) & self.if_missing))


Steps: TypeAlias = tuple[tuple[Split, bool], ...]
"""The questions on the way to a leaf, each with its answer."""


class Tree(Rule):
    """A unit that has no value in any of its `positions` gets -1."""

    model_config = ConfigDict(allow_inf_nan=False)

    kind = "tree"
    positions: tuple[NonNegativeInt, ...]
    """Of all the columns that were clustered on."""
    splits: Annotated[tuple[Split, ...], Field(max_length=MOST_RULES - 1)]
    labels: tuple[NonNegativeInt, ...]
    """Of the leaves."""
    segments: int
    model: Likeliest | None = Field(default=None, exclude_if=lambda model: model is None)
    """The mixture that it stands for, if any. It says how the segments are spread."""

    def __call__(self, block: Floats) -> Ints:
        nodes = np.zeros(len(block), np.uint8)
        for at, split in enumerate(self.splits):
            steps = np.where(split.answers(block), *np.array([split.yes - at, split.no - at], "B"))
            nodes += steps * (nodes == at)
        labels = np.array(self.labels, np.int32)[nodes - len(self.splits)]
        labels[self.blank_units(block)] = -1
        return labels

    def paths(self, node: int = 0, steps: Steps = ()) -> Iterator[tuple[int, Steps]]:
        """Each leaf's label, and the way to it."""
        if node >= len(self.splits):
            yield self.labels[node - len(self.splits)], steps
            return
        split = self.splits[node]
        yield from self.paths(split.yes, (*steps, (split, True)))
        yield from self.paths(split.no, (*steps, (split, False)))

    def scores(self, block: Floats) -> Floats:
        """0 for a unit's own label, and 1 for the others."""
        labels = self(block)[:, None]
        return np.where(labels < 0, np.nan, labels != np.arange(self.segments))

    def made_up(self, labels: Ints, width: int, generator: np.random.Generator) -> Floats | None:
        return self.model.made_up(labels, width, generator) if self.model else None

    def blank_units(self, block: Floats) -> Ints:
        blank = np.arange(len(block))
        for position in self.positions:
            blank = blank[np.isnan(block[blank, position])]
        return blank

    def renumbered(self, labels: Sequence[int]) -> Self:
        changes = {
            "labels": tuple(labels[label] for label in self.labels),
            "segments": max(labels) + 1,
            "model": self.model and self.model.renumbered(labels),
        }
        return self.model_copy(update=changes)

    def moved(self, positions: Mapping[int, int]) -> Self:
        changes = {
            "positions": tuple(positions[at] for at in self.positions),
            "splits": tuple(s._replace(position=positions[s.position]) for s in self.splits),
            "model": self.model and self.model.moved(positions),
        }
        return self.model_copy(update=changes)

    def check(self, columns: Columns) -> None:
        names, kinds = list(columns), by_kind(without_outcomes(columns))
        choices = {(name, "is"): len(c.categories) for name, c in kinds.categories.items()}
        choices |= {(name, "has"): len(c.items) for name, c in kinds.sets.items()}
        if not are_places(self.positions, len(names)) or not all(
            columns[names[at]].role == "cluster" for at in self.positions
        ):
            raise ValueError("its columns are others")
        for position, test, value, *_ in self.splits:
            is_threshold = "<" in test and names[position] in kinds.numbers
            if not (is_threshold or value in range(choices.get((names[position], test), 0))):
                raise ValueError("a question does not fit its column")
        if self.model:
            self.model.check(columns)

    @model_validator(mode="after")
    def _is_a_tree(self) -> Self:
        branches = [branch for split in self.splits for branch in (split.yes, split.no)]
        if (
            len(self.labels) != len(self.splits) + 1
            or sorted(branches) != list(range(1, len(branches) + 1))
            or any(min(split.yes, split.no) <= at for at, split in enumerate(self.splits))
            or not {split.position for split in self.splits} <= set(self.positions)
        ):
            raise ValueError("its questions do not form a tree")
        model = self.model
        if max(self.labels) >= self.segments or (model and model.segments != self.segments):
            raise ValueError("its labels are not the segments")
        return self
