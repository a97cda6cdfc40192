"""What the papers' methods share: the steps from a table to labels and a confidential release."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from privclust.clustering.microclusters import Microclusters
from privclust.engines import Blocks
from privclust.errors import ParameterError, PrivclustWarning, TableError
from privclust.exact.units import Units
from privclust.model.parts import Summary
from privclust.model.rules import Nearest
from privclust.model.space import Space, numeric_names
from privclust.privacy.guarantee import Guarantee
from privclust.release import Release
from privclust.support.arrays import Floats, Ints
from privclust.support.checks import check_choice, check_seed
from privclust.tables.features import collected, note_features
from privclust.tables.frames import as_table
from privclust.tables.sources.partitioned import gather_labels
from privclust.tables.table import Table

MAX_BYTES = 2 * 2**30
"""The most that a quadratic method may allocate."""
_MOST_ANCHORS, _MOST_ANCHOR_VALUES = 2_000, 2**17
"""That a release keeps to label rows by: a truer border, against a larger file."""


@dataclass(frozen=True)
class Found:
    """What a method made of the points."""

    labels: Ints | Callable[[Floats], Ints]
    """A label from 0 for each point, or a step that labels one block of points."""
    iterations: int
    converged: bool
    notes: tuple[str, ...] = ()
    centres: Floats | None = None
    """A point for each label, such as its exemplar. The clusters' means when absent."""


class PerturbedClusterer(ClusterMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Everything that a fitted estimator holds is confidential, `release_` included.

    Parameters
    ----------
    epsilon : float, default=1.0
        It sets the scale of the noise, and is no privacy budget. `float("inf")` adds none.
    scale : bool, default=True
        Whether to scale each column to run from 0 to 1.
    random_state : int or None, default=None
        The seed of the noise and of the method's own choices.

    Attributes
    ----------
    labels_ : array of (rows,)
        Each row's cluster, largest first.
    cluster_centers_ : array of (clusters, columns)
        Centres in the columns' own units, with no noise.
    release_ : Release
        Those centres and the exact sizes. It must not be published.
    guarantee_ : Guarantee
        What the noise leaves exposed.
    n_clusters_ : int
        The number of clusters that were found.
    n_iter_ : int
        The iterations that the run took.
    converged_ : bool
        Whether it settled within `max_iter`.
    n_features_in_ : int
        The number of columns that were read.
    feature_names_in_ : array of str
        Their names, if `X` was a frame.
    """

    method: ClassVar[str]
    exposes: ClassVar[str]
    """What the noise leaves exposed."""
    publish_with: ClassVar[str]
    """The differentially private method to use instead."""
    epsilon: float
    scale: bool
    random_state: Any

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster a table's numeric columns. A missing cell takes its column's mean.

        Parameters
        ----------
        X : array or frame
            The table.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator, which is confidential.
        """
        self.check()
        table = as_table(X := collected(X))
        release, labels = self.fit_table(table)
        self.labels_ = gather_labels(labels)
        note_features(self, X)
        for note in (*table.notices, *release.notes):
            warnings.warn(note, PrivclustWarning, stacklevel=2)
        return self

    def fit_table(self, table: Table) -> tuple[Release, Blocks[Ints]]:
        """`fit` without warnings or `labels_`.

        Parameters
        ----------
        table : Table
            A table as privclust's reader gives it.

        Returns
        -------
        release : Release
            The same as `release_`.
        labels : Blocks
            The rows' labels, in the input's blocks.
        """
        self.check()
        units = Units.of(table, self.scale)
        found = self._cluster(units, np.random.default_rng(self.random_state))
        labels = found.labels
        if callable(labels):
            labels = np.concatenate(list(units.blocks.run(labels, "Assigning")))
        sizes = np.bincount(labels)
        order = np.argsort(-sizes, kind="stable")
        labels = np.argsort(order).astype(np.int32)[labels]
        order = order[: np.count_nonzero(sizes)]
        centres = None if found.centres is None else found.centres[order]
        microclusters = _exact_microclusters(units, labels, centres)

        notes = [*units.notes, *found.notes]
        if not found.converged:
            notes.append(
                f"The run did not converge in {found.iterations:,} iterations, so the clusters "
                "are those of the last one. Allow more iterations, or use a larger ε."
            )
        self.guarantee_ = self._guarantee()
        self.release_ = self._release(
            units, microclusters, notes, labels if centres is None else None
        )
        self.cluster_centers_ = np.array(self.release_.centers)
        self.n_clusters_, self.n_features_in_ = len(microclusters), len(table.columns)
        self.n_iter_, self.converged_ = found.iterations, found.converged
        return self.release_, units.row_labels(labels)

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        epsilon: Any = self.epsilon
        if not (isinstance(epsilon, Real) and float(epsilon) >= 1e-100):
            raise ParameterError(
                f"ε must be a number above 0 (1e-100 or more), or inf for no noise, "
                f"not {epsilon!r}."
            )
        check_choice("scale", self.scale, (True, False))
        check_seed(self.random_state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _cluster(self, units: Units, generator: np.random.Generator) -> Found:
        """Run the method, on `units.collect()` or in passes over `units.blocks`."""

    def _check_room(self, units: Units, bytes_per_pair: int, remedy: str) -> None:
        """Refuse a table whose pairs would not fit. `remedy` names the method that can hold it."""
        most = math.isqrt(MAX_BYTES // bytes_per_pair)
        if len(units) > most:
            raise TableError(
                f"{self.method} would hold every pair of the {len(units):,} rows, in "
                f"{len(units) ** 2 * bytes_per_pair / 2**30:,.1f} GB, and takes at most "
                f"{most:,} rows. {remedy}"
            )

    def _guarantee(self) -> Guarantee:
        advice = f"Keep this result confidential; to publish, use the method {self.publish_with!r}."
        if math.isinf(self.epsilon):
            exposed = "No noise was added, so the result is exact and exposes the rows."
            return Guarantee(kind="none", discloses=(exposed, advice))
        return Guarantee(
            kind="perturbation", epsilon=float(self.epsilon), discloses=(self.exposes, advice)
        )

    def _release(
        self, units: Units, microclusters: Microclusters, notes: Sequence[str], labels: Ints | None
    ) -> Release:
        """`labels` are given where clusters have any shape, and so no centre stands for them."""
        table = units.table
        columns = {name: table.columns[name] for name in numeric_names(table.columns)}
        return Release(
            method=self.method,
            columns=list(columns),
            centers=units.scaler.unscale(microclusters.centres).tolist(),
            margins=np.zeros_like(microclusters.centres).tolist(),
            sizes=microclusters.counts.astype(int).tolist(),
            size_margins=[0.0] * len(microclusters),
            notes=tuple(notes),
            guarantee=self.guarantee_,
            bounds=units.bounds,
            schema=table.schema.published(table.person, columns),
            summary=Summary.of(microclusters),
            rule=None
            if labels is None
            else _by_neighbour(units, labels, Space.of(columns, units.bounds)),
        )


def _by_neighbour(units: Units, labels: Ints, space: Space) -> Nearest:
    """A row takes the label of the nearest of some rows that were clustered, of every cluster."""
    points = units.collect()
    most = min(_MOST_ANCHORS, _MOST_ANCHOR_VALUES // units.width)
    spread = np.argsort(labels, kind="stable")[:: math.ceil(len(labels) / most)]
    chosen = np.union1d(spread, np.unique(labels, return_index=True)[1])
    anchors = points[chosen] if units.scaled else units.scaler.scale(points[chosen])
    own = tuple(labels[chosen].tolist())
    return Nearest(space=space, anchors=anchors, labels=own, segments=max(own) + 1)


def _exact_microclusters(units: Units, labels: Ints, centres: Floats | None) -> Microclusters:
    """A microcluster for each cluster, in the release's coordinates, which are always scaled."""
    to_cube: Callable[[Floats], Floats] = np.asarray if units.scaled else units.scaler.scale
    counts = np.bincount(labels).astype(np.float64)
    labelled = units.blocks.map(to_cube).zip(units.in_blocks(labels))
    moments = np.sum(list(labelled.run(partial(_moments, len(counts)), "Summarising")), axis=0)
    sums, squares = moments[:, :-1], moments[:, -1]
    means = sums / counts[:, None]
    centres = means if centres is None else to_cube(centres)
    spreads = squares / counts + ((centres - means) ** 2 - means**2).sum(axis=1)
    no_error = np.zeros(len(counts))
    return Microclusters(centres, counts, np.sqrt(np.maximum(spreads, 0)), no_error, no_error)


def _moments(clusters: int, block: tuple[Floats, Ints]) -> Floats:
    """For each cluster, the sum of its points, and then of their squared lengths."""
    points, labels = block
    moments = np.zeros((clusters, points.shape[1] + 1))
    np.add.at(moments, labels, np.column_stack([points, (points**2).sum(axis=1)]))
    return moments
