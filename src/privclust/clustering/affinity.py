"""Affinity propagation (Frey and Dueck, 2007) on a square matrix of similarities."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from privclust.support.arrays import Floats, Ints
from privclust.support.jit import jit

Disturb: TypeAlias = Callable[[Floats, int], None]
"""Given the responsibilities, to change in place, and the iteration's number, from 1."""

TILT = 1e-9  # of the similarities' range: far above rounding, far below any real difference


@dataclass(frozen=True)
class Propagation:
    exemplars: Ints  # ascending positions of points; never empty
    labels: Ints  # for each point, a position in `exemplars`
    iterations: int
    converged: bool


def propagate(
    similarity: Floats, damping: float = 0.7, max_iter: int = 500, patience: int = 15
) -> Propagation:
    """Pass messages until the exemplars have stood for `patience` iterations.

    `similarity[i, k]` is finite and says how well k would stand for i. The diagonal holds the
    preferences. The matrix need not be symmetric, and is not changed. If the messages never
    settle, `converged` is false and the exemplars are chosen greedily.

    >>> x = np.array([0.0, 1, 2, 10, 11, 12])
    >>> found = propagate(-((x[:, None] - x) ** 2) - 20 * np.eye(6))
    >>> found.exemplars.tolist(), found.labels.tolist(), found.converged
    ([1, 4], [0, 0, 0, 1, 1, 1], True)
    """
    messages = Messages(similarity, damping)
    messages.settle(max_iter, patience)
    return messages.result(repair=not messages.converged)


class Messages:
    """A run in progress, for callers that act between its steps."""

    def __init__(self, similarity: Floats, damping: float = 0.7) -> None:
        self.similarity = np.ascontiguousarray(similarity, np.float64)
        self.damping = float(damping)
        self.responsibilities = np.zeros(self.similarity.shape)
        self.availabilities = np.zeros(self.similarity.shape)
        self.iterations = 0
        self.converged = False
        # Tied candidates would rise and fall together for ever, so earlier ones are favoured.
        self._range = float(np.ptp(self.similarity))
        self._tilt = np.linspace(0, TILT * self._range, len(self.similarity))

    def step(self, disturb: Disturb | None = None) -> None:
        """One iteration. `disturb` acts on the responsibilities before anything reads them."""
        self.iterations += 1
        _respond(
            self.similarity, self._tilt, self.availabilities, self.responsibilities, self.damping
        )
        if disturb:
            disturb(self.responsibilities, self.iterations)
        _offer(self.responsibilities, self.availabilities, self.damping)

    def settle(self, max_iter: int, patience: int, disturb: Disturb | None = None) -> None:
        """Step until some exemplars have stood for `patience` iterations, or until `max_iter`."""
        self.converged = self._range == 0  # one point, or nothing to tell points apart
        previous, streak = np.zeros(len(self.similarity), bool), 0
        while not self.converged and self.iterations < max_iter:
            self.step(disturb)
            chosen = self.evidence() > 0
            streak = streak + 1 if np.array_equal(chosen, previous) else 1
            previous = chosen
            self.converged = streak >= patience and self._tenable(np.flatnonzero(chosen))

    def evidence(self) -> Floats:
        """For each point, a number that is positive if it is now an exemplar."""
        return self.responsibilities.diagonal() + self.availabilities.diagonal()

    def result(self, repair: bool = False) -> Propagation:
        """The clusters as they stand, each around the member that suits it best.

        Messages that swing name every point or none. `repair` takes them as a ranking only.
        """
        evidence = self.evidence()
        if repair:
            exemplars = self._thin(np.argsort(evidence, kind="stable"))
        else:
            exemplars = np.union1d(np.flatnonzero(evidence > 0), evidence.argmax())
        labels = self._assign(exemplars)
        exemplars = np.sort([self._best(np.flatnonzero(labels == at)) for at in np.unique(labels)])
        return Propagation(exemplars, self._assign(exemplars), self.iterations, self.converged)

    def _tenable(self, exemplars: Ints) -> bool:
        """False for a mere pause in a swing: no exemplar, or a lone one that would rather join."""
        if len(exemplars) == 0:
            return False
        lone = exemplars[np.bincount(self._assign(exemplars)) == 1]
        return all(self.similarity[k, exemplars].max() <= self.similarity[k, k] for k in lone)

    def _thin(self, weakest_first: Ints) -> Ints:
        """Start with every point an exemplar, and drop each whose cluster is no worse without."""
        owners = np.arange(len(self.similarity))
        kept = np.ones(len(owners), bool)
        for k in weakest_first:
            kept[k] = False
            members, others = np.flatnonzero(owners == k), np.flatnonzero(kept)
            if len(others):
                heirs = others[[self.similarity[i, others].argmax() for i in members]]
                if self.similarity[members, heirs].sum() >= self.similarity[members, k].sum():
                    owners[members] = heirs
                    continue
            kept[k] = True
        return np.flatnonzero(kept)

    def _assign(self, exemplars: Ints) -> Ints:
        labels: Ints = np.array([row[exemplars].argmax() for row in self.similarity])
        labels[exemplars] = np.arange(len(exemplars))
        return labels

    def _best(self, members: Ints) -> int:
        # Row by row, as a copy of a large cluster's block would be a fourth matrix.
        totals = sum(self.similarity[member, members] for member in members)
        return int(members[np.argmax(totals)])


@jit()
def _respond(
    similarity: Floats, tilt: Floats, available: Floats, responsible: Floats, damping: float
) -> None:
    """r(i, k) = s(i, k) - the greatest a(i, j) + s(i, j) over j other than k."""
    count = len(similarity)
    for i in range(count):
        s, a, r = similarity[i], available[i], responsible[i]
        best, first, second = 0, -np.inf, -np.inf
        for k in range(count):
            value = a[k] + s[k] - tilt[k]
            if value > second:
                if value > first:
                    best, first, second = k, value, first
                else:
                    second = value
        at_best = damping * r[best] + (1 - damping) * (s[best] - tilt[best] - second)
        for k in range(count):
            r[k] = damping * r[k] + (1 - damping) * (s[k] - tilt[k] - first)
        r[best] = at_best


@jit()
def _offer(responsible: Floats, available: Floats, damping: float) -> None:
    """a(i, k) = min(0, r(k, k) + the others' support for k), and a(k, k) = all support for k."""
    count = len(responsible)
    totals = np.zeros(count)
    for i in range(count):
        r = responsible[i]
        for k in range(count):
            totals[k] += max(r[k], 0.0)
        totals[i] += min(r[i], 0.0)
    for i in range(count):
        a, r = available[i], responsible[i]
        own = damping * a[i] + (1 - damping) * (totals[i] - r[i])
        for k in range(count):
            a[k] = damping * a[k] + (1 - damping) * min(totals[k] - max(r[k], 0.0), 0.0)
        a[i] = own
