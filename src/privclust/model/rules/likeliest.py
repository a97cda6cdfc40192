"""The rule of a mixture: a unit takes the label of its likeliest class."""

from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import ConfigDict, Field, NonNegativeInt, model_validator

from privclust.clustering.mixture import Mixture, Units, question_sums
from privclust.clustering.scaling import Scaler
from privclust.model.figures import Figure
from privclust.model.parts import Stored
from privclust.model.rules.base import Rule
from privclust.model.space import Bounds, are_places
from privclust.schema.columns import Columns, by_kind
from privclust.support.arrays import Floats, Ints
from privclust.support.jit import kernel

MOST_CLASSES, _MOST_PARAMETERS = 60, 2**22
"""That a site will work through. No fit within its own limits has more."""
_Probability = Annotated[float, Field(ge=1e-12, le=1)]
_Scaled = Annotated[float, Field(ge=-1e3, le=1e3)]


class Number(NamedTuple):
    """A column that has a Gaussian, once these bounds are scaled to 0 and 1."""

    position: NonNegativeInt
    lower: float
    upper: float
    knee: float = 0

    @property
    def scaler(self) -> Scaler:
        return Scaler(np.array([self.lower]), np.array([self.upper]), np.array([self.knee]))


class Question(NamedTuple):
    """A column with a probability for each level: a category, a flag or a small whole number."""

    position: NonNegativeInt
    levels: Annotated[int, Field(ge=1, le=1000)]
    start: float = 0
    """A value's level is how many whole steps it lies past this."""


class Classing(Stored):
    """How sharply a mixture classes its units, in 95% intervals."""

    highest: Figure
    """The mean of each unit's highest probability."""
    entropy: Figure
    """1 less their mean entropy over the most possible. 1 is certainty, and 0 no idea."""


class Likeliest(Rule):
    """A unit that has no value in any of its columns gets -1."""

    model_config = ConfigDict(allow_inf_nan=False)

    kind = "likeliest"
    numbers: tuple[Number, ...]
    questions: tuple[Question, ...]
    weights: tuple[_Probability, ...]
    means: tuple[tuple[_Scaled, ...], ...]
    covariances: tuple[tuple[tuple[_Scaled, ...], ...], ...]
    probabilities: tuple[tuple[_Probability, ...], ...]
    labels: tuple[NonNegativeInt, ...]
    """Of the classes, which the four lists above have an item for."""
    segments: int

    @classmethod
    def of(cls, mixture: Mixture, numbers: Sequence[Number], questions: Sequence[Question]) -> Self:
        return cls(
            numbers=tuple(numbers),
            questions=tuple(questions),
            weights=mixture.weights.tolist(),
            means=mixture.means.tolist(),
            covariances=mixture.covariances.tolist(),
            probabilities=mixture.probabilities.tolist(),
            labels=tuple(range(len(mixture))),
            segments=len(mixture),
        )

    @property
    def mixture(self) -> Mixture:
        shape = len(self.weights), len(self.numbers), len(self.numbers)
        return Mixture(
            np.array(self.weights),
            np.array(self.means),
            np.reshape(self.covariances, shape),
            np.array(self.probabilities),
            np.array([question.levels for question in self.questions], np.int64),
        )

    @property
    def scaler(self) -> Scaler:
        return Scaler(*np.reshape(self.numbers, (-1, 4)).T[1:].astype(np.float64))

    @property
    def _positions(self) -> list[int]:
        return [each.position for each in self.numbers] + [q.position for q in self.questions]

    def units(self, block: Floats) -> Units:
        points = self.scaler.scale(block.take([each.position for each in self.numbers], axis=1))
        answers = np.empty((len(block), len(self.questions)), np.int32)
        _find_levels(block, np.reshape(self.questions, (-1, 3)).astype(np.float64), answers)
        return Units(np.ascontiguousarray(points), answers)

    def memberships(self, block: Floats) -> Floats:
        """Each unit's probability of each label; NaN for a unit that gets -1."""
        by_class = self.mixture.memberships(self.units(block))
        found = np.zeros((len(block), self.segments))
        found[:, self.labels] = by_class
        return found

    def __call__(self, block: Floats) -> Ints:
        by_class = self.mixture.memberships(self.units(block))
        labels = np.array(self.labels, np.int32)[by_class.argmax(axis=1)]
        return np.where(np.isnan(by_class[:, 0]), np.int32(-1), labels)

    def scores(self, block: Floats) -> Floats:
        """Minus the log of each membership."""
        return -np.log(np.maximum(self.memberships(block), np.finfo(np.float64).tiny))

    def made_up(self, labels: Ints, width: int, generator: np.random.Generator) -> Floats:
        mixture, classes = self.mixture, np.zeros(self.segments, np.intp)
        classes[list(self.labels)] = range(len(self.labels))
        points, answers = mixture.members(classes[labels], generator)
        block = np.full((len(labels), width), np.nan)
        block[:, [each.position for each in self.numbers]] = self.scaler.unscale(points.clip(0, 1))
        firsts = mixture.levels.cumsum() - mixture.levels
        for question, levels in zip(self.questions, (answers - firsts).T, strict=True):
            block[:, question.position] = np.ceil(question.start) + levels
        return block

    def blank_units(self, block: Floats) -> Ints:
        return np.flatnonzero(np.isnan(block.take(self._positions, axis=1)).all(axis=1))

    def renumbered(self, labels: Sequence[int]) -> Self:
        new = tuple(labels[label] for label in self.labels)
        return self.model_copy(update={"labels": new, "segments": max(labels) + 1})

    def moved(self, positions: Mapping[int, int]) -> Self:
        numbers = tuple(each._replace(position=positions[each.position]) for each in self.numbers)
        questions = tuple(q._replace(position=positions[q.position]) for q in self.questions)
        return self.model_copy(update={"numbers": numbers, "questions": questions})

    def check(self, columns: Columns) -> None:
        positions, roles = self._positions, [column.role for column in columns.values()]
        if not are_places(positions, len(roles)) or any(roles[at] != "cluster" for at in positions):
            raise ValueError("its columns are others")
        categories, names = by_kind(columns).categories, list(columns)
        for position, levels, _ in self.questions:
            if (own := categories.get(names[position])) and len(own.categories) != levels:
                raise ValueError("its levels are others")

    @model_validator(mode="after")
    def _is_a_mixture(self) -> Self:
        classes, width = len(self.weights), len(self.numbers)
        levels = sum(question.levels for question in self.questions)
        if not 0 < classes * (width**2 + levels) <= _MOST_PARAMETERS or classes > MOST_CLASSES:
            raise ValueError("the mixture has no parameters, or too many")
        for _, lower, upper, knee in self.numbers:
            Bounds(lower=lower, upper=upper, source="declared", knee=knee or None)
        mixture = self.mixture
        if (mixture.means.shape, mixture.probabilities.shape) != (
            (classes, width),
            (classes, levels),
        ):
            raise ValueError("each class needs its means and its probabilities")
        totals = [mixture.weights.sum(), *question_sums(mixture.probabilities, mixture.levels).flat]
        if not np.allclose(totals, 1):
            raise ValueError("probabilities must add up to 1")
        if not (mixture.roots.diagonal(0, 1, 2) > 1e-9).all():
            raise ValueError("a covariance is singular")
        if len(self.labels) != classes or not are_places(self.labels, self.segments):
            raise ValueError("each class needs a label of its own")
        return self


@kernel
def _find_levels(block: Floats, questions: Floats, answers: Ints) -> None:
    for i in range(len(block)):
        first = 0.0
        for at in range(len(questions)):
            level, last = (
                block[i, np.int64(questions[at, 0])] - questions[at, 2],
                questions[at, 1] - 1,
            )
            level = 0.0 if level < 0 else last if level > last else level
            answers[i, at] = np.int32(first + np.floor(level)) if level == level else -1
            first += last + 1
