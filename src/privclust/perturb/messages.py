"""DP-AP on one array of scaled rows: density preferences and perturbed responsibilities."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist, pdist

from privclust.clustering.affinity import Messages, Propagation
from privclust.support.arrays import Floats, Ints

Placement: TypeAlias = Literal["first", "final", "every"]

DENSITY_PERCENTILE = 10


def similarities(points: Floats, preference: float | None = None) -> Floats:
    """Minus the mean squared difference, with preferences on the diagonal: by default, density's.

    >>> similarities(np.array([[0.0, 0], [1, 0]]), preference=-2).tolist()
    [[-2.0, -0.5], [-0.5, -2.0]]
    """
    similarity: Floats = cdist(points, points, "sqeuclidean")
    similarity /= -points.shape[1]
    own = similarity.min() * (1.5 - densities(points)) if preference is None else preference
    np.fill_diagonal(similarity, own)
    return similarity


def densities(points: Floats) -> Floats:
    """Each row's count of rows within the 10th-percentile distance, scaled to [0, 1]."""
    if len(points) < 2:
        return np.zeros(len(points))
    radius = np.percentile(pdist(points), DENSITY_PERCENTILE, overwrite_input=True)
    counts = (cdist(points, points) <= radius).sum(axis=1)
    scaled: Floats = (counts - counts.min()) / max(1, np.ptp(counts))
    return scaled


@dataclass(frozen=True)
class NoisyPropagation:
    """The settings of a run. Calling it is pure: the same seed gives the same answer."""

    epsilon: float
    noise_on: Placement
    preference: float | None
    damping: float
    max_iter: int
    patience: int

    def __call__(self, points: Floats, weights: Floats, seed: int) -> Propagation:
        """Cluster `points`, each of which counts as `weights` rows."""
        # Copies of a row would vie with one another for ever, so they take part as one heavy row.
        firsts, owners = _distinct(points)
        similarity = similarities(points, self.preference)[np.ix_(firsts, firsts)]
        preferences = similarity.diagonal().copy()
        similarity *= np.bincount(owners, weights)[:, None]
        np.fill_diagonal(similarity, preferences)
        found = self._propagate(similarity, np.random.default_rng(seed))
        return replace(found, exemplars=firsts[found.exemplars], labels=found.labels[owners])

    def _propagate(self, similarity: Floats, generator: np.random.Generator) -> Propagation:
        messages = Messages(similarity, self.damping)
        messages.settle(self.max_iter, self.patience, partial(self.disturb, generator))
        if self.noise_on == "final":
            self._add_noise(generator, messages.responsibilities)
        # A repair reads the exact similarities, and would undo noise that is meant to last.
        lasting = self.noise_on != "first" and self.epsilon < np.inf
        return messages.result(repair=not messages.converged and not lasting)

    def disturb(
        self, generator: np.random.Generator, responsibilities: Floats, iteration: int
    ) -> None:
        if self.noise_on == "every" or (self.noise_on == "first" and iteration == 1):
            self._add_noise(generator, responsibilities)

    def _add_noise(self, generator: np.random.Generator, responsibilities: Floats) -> None:
        if self.epsilon < np.inf:
            for row in responsibilities:  # a whole matrix of noise would add a third to the memory
                row += generator.laplace(scale=1 / self.epsilon, size=len(row))


def _distinct(points: Floats) -> tuple[Ints, Ints]:
    """Where each distinct row first stands, ascending, and which of those each row is."""
    _, firsts, kinds = np.unique(points, axis=0, return_index=True, return_inverse=True)
    return np.unique(firsts[kinds.ravel()], return_inverse=True)
