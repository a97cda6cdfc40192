"""What the private estimators share: the steps from a table to a release."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from privclust.arrays import Ints
from privclust.clustering.cells import Cells
from privclust.clustering.tiles import Tiles
from privclust.engines import Blocks
from privclust.errors import ParameterError, PrivclustWarning
from privclust.privacy.budget import DEFAULT_DELTA, Budget, Form, Sensitivity, check_budget
from privclust.privacy.noise import ExactNoise, SeededNoise
from privclust.publish.bounds import caveats, find_bounds
from privclust.publish.declared import declared_table
from privclust.publish.statement import SEEDED, differential_privacy
from privclust.publish.survey import Survey
from privclust.release import Release, Summary
from privclust.release.parts import scaler_of
from privclust.tables.table import Table

MAX_CLUSTERS = 1000
_KEPT_BYTES = 512 * 2**20


@dataclass(frozen=True)
class Segments:
    """What a method makes of a survey."""

    clusters: Cells
    summary: Cells
    notes: tuple[str, ...] = ()


class PrivateClusterer(ClusterMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A fitted estimator holds `labels_`, and so is confidential. Publish `release_` alone."""

    method: ClassVar[str]
    epsilon: float
    delta: float | None
    bounds: Any
    random_state: Any

    def fit(self, X: Any, y: object = None) -> Self:
        """Spend the budget on `X`: an array, or a pandas or Polars frame. `y` is ignored."""
        self.check()
        table = declared_table(X, self.bounds)
        for notice in table.notices:
            warnings.warn(notice, PrivclustWarning, stacklevel=2)
        self.release_, points = self._release(table)
        self.cluster_centers_ = np.array(self.release_.centers)
        self.n_clusters_ = len(self.release_.sizes)
        self.n_features_in_ = len(table.columns)
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(list(table.columns), dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.labels_ = np.concatenate(list(points.run(self.release_.tile_labeller(), "Labelling")))
        for note in self.release_.notes:
            warnings.warn(note, PrivclustWarning, stacklevel=2)
        return self

    def publish(self, X: Any) -> Release:
        """Spend the budget as `fit` does, but label no rows and keep nothing."""
        self.check()
        return self._release(declared_table(X, self.bounds))[0]

    def predict(self, X: Any) -> Ints:
        check_is_fitted(self)
        return self.release_.predict(X)

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        check_budget(self.epsilon, self._delta)
        try:
            np.random.default_rng(self.random_state)
        except (TypeError, ValueError):
            raise ParameterError(
                f"The seed must be a whole number from 0, not {self.random_state!r}. "
                "Leave it out for a private result."
            ) from None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _form(self, forms: list[Form], width: int, noisy_count: float) -> Form:
        """The budget form that suits this method best."""

    @abstractmethod
    def _segment(self, survey: Survey) -> Segments:
        """Spend what is left of the survey's budget."""

    @property
    def _delta(self) -> float:
        return DEFAULT_DELTA if self.delta is None else self.delta

    def _release(self, table: Table) -> tuple[Release, Blocks[Tiles]]:
        seeded = self.random_state is not None
        generator = np.random.default_rng(self.random_state)
        budget = Budget(
            self.epsilon, self._delta, SeededNoise(generator) if seeded else ExactNoise()
        )

        exact_count = np.array([sum(table.blocks.run(len, "Counting"))])
        (noisy_count,) = budget.draw("Count", exact_count, Sensitivity.of_counts(1), 1)
        # Estimated bounds rest on thresholds, which the thin tails of Gaussian noise keep low.
        estimating = any(column.bounds is None for column in table.columns.values())
        forms = budget.forms[-1:] if estimating else budget.forms
        budget.settle(self._form(forms, len(table.columns), noisy_count))

        bounds = find_bounds(table, budget, noisy_count)
        scaler = scaler_of(bounds)
        points = table.blocks.map(scaler.tiles).keep(_KEPT_BYTES)
        notes = caveats(table, bounds, spent=1 - budget.left)
        segments = self._segment(Survey(points, scaler.extent, budget, noisy_count, generator))

        guarantee = differential_privacy(
            float(self.epsilon), float(self._delta), budget.draws, table, bounds
        )
        release = Release(
            method=self.method,
            columns=list(table.columns),
            centers=scaler.unscale(segments.clusters.centres).tolist(),
            sizes=np.rint(segments.clusters.counts).astype(int).tolist(),
            notes=(*notes, *segments.notes),
            guarantee=SEEDED.model_copy(update={"draws": guarantee.draws}) if seeded else guarantee,
            bounds=bounds,
            missing={name: c.missing for name, c in table.columns.items() if c.missing},
            summary=Summary.of(segments.summary),
        )
        return release, points


def check_clusters(clusters: object) -> None:
    if clusters is not None and not (
        isinstance(clusters, Integral) and 1 <= int(clusters) <= MAX_CLUSTERS
    ):
        raise ParameterError(
            f"The number of clusters must be a whole number from 1 to {MAX_CLUSTERS:,}, not "
            f"{clusters!r}. Leave it out to have it chosen."
        )
