"""DP-AP and DP-DisAP: affinity propagation with noise on its messages."""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, get_args

import numpy as np

from privclust.errors import ParameterError
from privclust.exact.units import Units
from privclust.perturb.estimator import MAX_BYTES, Found, PerturbedClusterer
from privclust.perturb.messages import NoisyPropagation, Placement
from privclust.perturb.stages import Stages, nearest
from privclust.support.checks import check_choice, check_whole, sharing

BYTES_PER_PAIR = 24  # a similarity, a responsibility and an availability
LARGEST_PART = math.isqrt(MAX_BYTES // BYTES_PER_PAIR)


@dataclass(kw_only=True, eq=False, repr=False)
class _Affinity(PerturbedClusterer):
    """What DP-AP and DP-DisAP share.

    Parameters
    ----------
    noise_on : "first", "final" or "every", default="first"
        Whether the noise goes on the first iteration, the final matrix, or every iteration.
    preference : float or None, default=None
        One number for all rows, lower for fewer clusters. None favours rows in dense places.
    damping : float, default=0.7
        How much of each message is kept from one iteration to the next, from 0.5 to below 1.
    max_iter : int, default=300
        When to give up.
    patience : int, default=15
        A run has converged when its exemplars have stood for so many iterations.

    Attributes
    ----------
    cluster_centers_ : array of (clusters, columns)
        The exemplars, which are real rows.
    """

    exposes = (
        "Each centre is a real row, and rows are assigned to centres without noise, "
        "so ε limits nothing about any person."
    )
    publish_with = "affinity"

    epsilon: float = 1.0
    noise_on: Placement = "first"
    preference: float | None = None
    damping: float = 0.7
    max_iter: int = 300
    patience: int = 15
    scale: bool = True
    random_state: Any = None

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        super().check()
        check_choice("noise_on", self.noise_on, get_args(Placement))
        check_whole("max_iter", self.max_iter)
        check_whole("patience", self.patience)
        if not _within(self.damping, 0.5, 1):
            raise ParameterError(f"damping must be from 0.5 to below 1, not {self.damping!r}.")
        if not (self.preference is None or _within(self.preference, -1e250, 1e250)):
            raise ParameterError(
                f"preference must be a finite number, such as -0.5, not {self.preference!r}. "
                "Leave it out to set it from each row's density."
            )

    def _propagation(self, epsilon: float) -> NoisyPropagation:
        return NoisyPropagation(
            epsilon, self.noise_on, self.preference, self.damping, self.max_iter, self.patience
        )

    def _notes(self, units: Units, exemplars: int, converged: bool) -> list[str]:
        notes = []
        if len(units) > 1 and not units.scaler.extent.any():
            notes.append("All rows are identical, so there is one cluster.")
        if exemplars > max(2, len(units) // 2):
            notes.append(
                f"{exemplars:,} of the {len(units):,} rows became centres. "
                "For fewer, use a larger ε or a lower preference."
            )
        if not converged:
            notes.append("If the messages swing back and forth, a damping of 0.9 may settle them.")
        return notes


@sharing(PerturbedClusterer.__doc__, _Affinity.__doc__)
class DPAP(_Affinity):
    """Affinity propagation with Laplace(1/ε) noise on the responsibilities.

    Not differentially private, despite its name: its centres are real rows. To publish, use
    `PrivateAffinityPropagation`. It takes at most 9,459 rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> DPAP(epsilon=1.0, random_state=0).fit(load_iris().data).n_clusters_
    3
    """

    method = "dp-ap"

    def _cluster(self, units: Units, generator: np.random.Generator) -> Found:
        remedy = "Use the method 'dp-disap', or 'affinity' for a result that can be published."
        self._check_room(units, BYTES_PER_PAIR, remedy)
        points, seed = units.collect(), int(generator.integers(2**63))
        run = self._propagation(self.epsilon)(points, np.ones(len(points)), seed)
        notes = self._notes(units, len(run.exemplars), run.converged)
        return Found(run.labels, run.iterations, run.converged, tuple(notes), points[run.exemplars])


@sharing(PerturbedClusterer.__doc__, _Affinity.__doc__)
@dataclass(kw_only=True, eq=False, repr=False)
class DPDisAP(_Affinity):
    """DP-AP on random parts of the rows, and then on their pooled exemplars.

    Not differentially private, despite its name: its centres are real rows. Each run of DP-AP adds
    Laplace(2/ε) noise.

    Parameters
    ----------
    part_size : int, default=500
        The most rows in a part, from 10 to 9,459. Larger parts give finer clusters, more slowly.

    Attributes
    ----------
    n_iter_ : int
        The iterations of the longest run.
    converged_ : bool
        Whether all runs converged.
    n_parts_ : list of int
        How many parts each round had.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> rows, _ = make_blobs(2000, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    >>> model = DPDisAP(epsilon=1.0, part_size=200, random_state=0).fit(rows)
    >>> model.n_clusters_, model.n_parts_
    (3, [10, 1])
    """

    method = "dp-disap"
    exposes = f"{_Affinity.exposes} On a cluster, each worker sees the exact rows of its parts."

    part_size: int = 500

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        super().check()
        check_whole("part_size", self.part_size, least=10)
        if self.part_size > LARGEST_PART:
            raise ParameterError(
                f"A part holds every pair of its rows, so part_size can be at most "
                f"{LARGEST_PART:,}, not {self.part_size:,}. Smaller parts are also faster."
            )

    def _cluster(self, units: Units, generator: np.random.Generator) -> Found:
        seed = int(generator.integers(2**63))
        stages = Stages(self._propagation(self.epsilon / 2), int(self.part_size), seed)
        exemplars, rounds = stages.exemplars(units.blocks, units.sizes)
        self.n_parts_ = list(map(len, rounds))
        runs = [run for round_ in rounds for run in round_]
        unsettled = sum(not run.converged for run in runs)
        notes = [f"Runs that did not converge: {unsettled:,} of {len(runs):,}."] * bool(unsettled)
        if trimmed := sum(run.trimmed for run in runs):
            notes.append(
                f"In {trimmed:,} of {len(runs):,} runs most rows became exemplars, and only half "
                "of the rows went on. Use a larger ε or a lower preference."
            )
        notes += self._notes(units, len(exemplars), not unsettled)
        iterations = max(run.iterations for run in runs)
        label = partial(nearest, exemplars)
        return Found(label, iterations, not unsettled, tuple(notes), exemplars)


def _within(value: Any, least: float, below: float) -> bool:
    return isinstance(value, Real) and least <= float(value) < below
