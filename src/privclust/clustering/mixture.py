"""A mixture of classes. Each has a Gaussian over the numbers, and a probability for each answer."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from privclust.support.arrays import Floats, Ints, Mask
from privclust.support.jit import kernel


class Units(NamedTuple):
    points: Floats
    """The numbers, scaled, with NaN for a missing one."""
    answers: Ints
    """For each question, its level's place among the levels of all questions, or -1."""


@dataclass(frozen=True)
class Mixture:
    """Each array but `levels` has a row for each class."""

    weights: Floats
    means: Floats
    covariances: Floats
    probabilities: Floats
    """Of the levels of all questions, side by side."""
    levels: Ints
    """How many each question has."""

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: Ints | Mask) -> Self:
        weights, parts = self.weights[which], (self.means, self.covariances, self.probabilities)
        means, covariances, probabilities = (part[which] for part in parts)
        return type(self)(weights / weights.sum(), means, covariances, probabilities, self.levels)

    @property
    def roots(self) -> Floats:
        """The Cholesky factors of the covariances."""
        return np.asarray(np.linalg.cholesky(self.covariances))

    @property
    def whiteners(self) -> Floats:
        return np.ascontiguousarray(np.tril(np.linalg.inv(self.roots)))

    def log_joint(self, units: Units) -> Floats:
        """For each unit and class, up to a constant of the unit's. Missing cells are left out."""
        whiteners, width = self.whiteners, self.means.shape[1]
        priors = np.log(self.weights) + np.log(whiteners.diagonal(0, 1, 2)).sum(axis=1)
        logs = np.ascontiguousarray(np.log(self.probabilities).T)
        found = np.tile(priors, (len(units.points), 1))
        scratch = np.empty(width), np.empty((width, width))
        _add_likelihoods(*units, logs, np.ascontiguousarray(self.means), whiteners, *scratch, found)
        return found

    def memberships(self, units: Units) -> Floats:
        """Each unit's probability of each class; NaN for a unit with no value at all."""
        found = self.log_joint(units)
        _to_probabilities(*units, found)
        return found

    def sample(self, count: int, generator: np.random.Generator) -> Units:
        return self.members(generator.choice(len(self), count, p=self.weights), generator)

    def members(self, classes: Ints, generator: np.random.Generator) -> Units:
        """A unit of each of these classes."""
        points = generator.normal(size=(len(classes), self.means.shape[1]))
        answers = np.empty((len(classes), len(self.levels)), np.int32)
        chances = generator.random(answers.shape) + np.arange(len(self.levels))
        for at, root in enumerate(self.roots):
            own = classes == at
            points[own] = self.means[at] + points[own] @ root.T
            answers[own] = np.searchsorted(self.probabilities[at].cumsum(), chances[own])
        ends = self.levels.cumsum()
        return Units(points, np.clip(answers, ends - self.levels, ends - 1).astype(np.int32))

    def merged(self, one: int, other: int) -> Self:
        """With these two classes as one, which has their mean and covariance together."""
        pair, rest = self[np.array([one, other])], np.delete(np.arange(len(self)), [one, other])
        shares, gap = pair.weights, pair.means[0] - pair.means[1]
        covariance = np.tensordot(shares, pair.covariances, 1) + shares.prod() * np.outer(gap, gap)
        return type(self)(
            np.append(self.weights[rest], self.weights[[one, other]].sum()),
            np.vstack([self.means[rest], shares @ pair.means]),
            np.concatenate([self.covariances[rest], covariance[None]]),
            np.vstack([self.probabilities[rest], shares @ pair.probabilities]),
            self.levels,
        )


def question_sums(values: Floats, levels: Ints) -> Floats:
    """In place of each level's value, the sum over its question's levels."""
    if not len(levels):
        return values
    return np.repeat(np.add.reduceat(values, levels.cumsum() - levels, axis=-1), levels, axis=-1)


def as_probabilities(values: Floats, levels: Ints, least: Floats | float) -> Floats:
    raised = np.maximum(values, least)
    return np.asarray(raised / question_sums(raised, levels))


@kernel
def whiten(
    point: Floats, mean: Floats, whitener: Floats, z: Floats, unseen: Floats
) -> tuple[int, float]:
    """Set `z` to the whitened residual, with each missing number at its conditional mean.

    The first rows of `unseen` become an orthonormal basis of the directions that the missing
    numbers span. The result is their number, and the log of their conditional precision's root.
    """
    width, missing, log_root = len(point), 0, 0.0
    for a in range(width):
        total = 0.0
        for b in range(a + 1):
            gap = point[b] - mean[b]
            total += whitener[a, b] * (gap if gap == gap else 0.0)
        z[a] = total
    for b in range(width):
        if point[b] == point[b]:
            continue
        for a in range(width):
            unseen[missing, a] = whitener[a, b]
        for earlier in range(missing):
            _project_out(unseen[missing], unseen[earlier])
        length = math.sqrt(_dot(unseen[missing], unseen[missing]))
        for a in range(width):
            unseen[missing, a] /= length
        _project_out(z, unseen[missing])
        missing, log_root = missing + 1, log_root + math.log(length)
    return missing, log_root


@kernel
def _dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for a in range(len(one)):
        total += one[a] * other[a]
    return total


@kernel
def _project_out(vector: Floats, direction: Floats) -> None:
    along = _dot(vector, direction)
    for a in range(len(vector)):
        vector[a] -= along * direction[a]


@kernel
def _add_likelihoods(
    points: Floats,
    answers: Ints,
    logs: Floats,
    means: Floats,
    whiteners: Floats,
    z: Floats,
    unseen: Floats,
    found: Floats,
) -> None:
    for i in range(len(found)):
        for question in range(answers.shape[1]):
            level = answers[i, question]
            if level >= 0:
                for at in range(found.shape[1]):
                    found[i, at] += logs[level, at]
        if len(z):
            for at in range(found.shape[1]):
                _, log_root = whiten(points[i], means[at], whiteners[at], z, unseen)
                found[i, at] -= _dot(z, z) / 2 + log_root


@kernel
def _to_probabilities(points: Floats, answers: Ints, logs: Floats) -> None:
    for i in range(len(logs)):
        recorded, most, total = False, -np.inf, 0.0
        for a in range(points.shape[1]):
            recorded |= points[i, a] == points[i, a]
        for question in range(answers.shape[1]):
            recorded |= answers[i, question] >= 0
        for at in range(logs.shape[1]):
            most = logs[i, at] if logs[i, at] > most else most
        for at in range(logs.shape[1]):
            logs[i, at] = math.exp(logs[i, at] - most)
            total += logs[i, at]
        for at in range(logs.shape[1]):
            logs[i, at] = logs[i, at] / total if recorded else np.nan
