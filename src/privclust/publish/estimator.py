"""What the private estimators share: the steps from a table to a release."""

import warnings
from abc import ABC, abstractmethod
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from privclust.arrays import Ints
from privclust.clustering.space import Space, categories_of, numeric_names, width_of
from privclust.clustering.tiles import Tiles
from privclust.engines import Blocks
from privclust.errors import ParameterError, PrivclustWarning, SchemaError, TooFewRowsError
from privclust.parameters import check_seed
from privclust.privacy.budget import (
    COUNT_SHARE,
    DEFAULT_DELTA,
    Budget,
    Form,
    Sensitivity,
    check_budget,
)
from privclust.privacy.guarantee import Guarantee
from privclust.privacy.ledger import Ledger
from privclust.privacy.noise import ExactNoise, SeededNoise
from privclust.publish.bounds import caveats, find_bounds
from privclust.publish.declared import declared_table
from privclust.publish.profiles import profile_share, with_profiles
from privclust.publish.segments import Segments
from privclust.publish.statement import SEEDED, differential_privacy
from privclust.publish.summary import signal_of
from privclust.publish.survey import Survey
from privclust.release import Release, Summary
from privclust.tables.schema import Schema
from privclust.tables.sources.partitioned import gather_labels
from privclust.tables.table import Table

_KEPT_BYTES = 512 * 2**20


class PrivateClusterer(ClusterMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A fitted estimator holds `labels_`, and so is confidential. Publish `release_` alone."""

    method: ClassVar[str]
    epsilon: float
    delta: float | None
    bounds: Any
    ledger: Ledger | str | PathLike[str] | None
    random_state: Any

    def fit(self, X: Any, y: object = None) -> Self:
        """Spend the budget on `X`: an array, or a pandas, Polars or Dask frame. `y` is ignored."""
        self.check()
        table = declared_table(X, self.bounds)
        for notice in table.notices:
            warnings.warn(notice, PrivclustWarning, stacklevel=2)
        self.release_, labels = self._release_and_labels(table)
        self.cluster_centers_ = np.array(self.release_.centers)
        self.n_clusters_ = len(self.release_.sizes)
        self.n_features_in_ = len(table.columns)
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(list(table.columns), dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.labels_ = gather_labels(labels)
        for note in self.release_.notes:
            warnings.warn(note, PrivclustWarning, stacklevel=2)
        return self

    def publish(self, X: Any) -> Release:
        """Spend the budget as `fit` does, but label no rows and keep nothing."""
        self.check()
        return self._release(declared_table(X, self.bounds))[0]

    def publish_with_labels(self, table: Table) -> tuple[Release, Blocks[Ints]]:
        """`publish`, and the rows' confidential labels in the input's blocks, to be run later."""
        self.check()
        return self._release_and_labels(declared_table(table, self.bounds))

    def recluster(self, release: Release) -> Release:
        """This method on a saved summary. It needs no data and spends nothing.

        The result has the release's guarantee; the privacy parameters here play no part.
        """
        if not release.guarantee.draws:
            raise ParameterError(
                f"A release of {release.method} holds no private summary to recluster. "
                "Run the table through kmeans or another private method first."
            )
        self._check_method()
        segments = self._cluster(release.summary, np.random.default_rng(0))
        notes = caveats(release.columns, release.bounds, spent=0)
        notes.append("Sizes are added up from the cells, so they are rougher than a fresh run's.")
        if categories_of(release.schema_.columns):
            notes.append("Category profiles need a pass over the rows, so this result has none.")
        return segments.release(
            self.method, release.schema_, release.bounds, notes, release.guarantee
        )

    def predict(self, X: Any) -> Ints:
        check_is_fitted(self)
        return self.release_.predict(X)

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        self._check_method()
        check_budget(self.epsilon, DEFAULT_DELTA if self.delta is None else self.delta)
        check_seed(self.random_state)
        if ledger := self._open_ledger():
            if self.random_state is not None:
                raise ParameterError(
                    "A seeded run is not private, so no ledger can account for it. "
                    "Drop the seed or the ledger."
                )
            ledger.check(float(self.epsilon), self.delta)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _check_method(self) -> None:
        """Refuse bad values of the method's own parameters."""

    @abstractmethod
    def _cluster(self, summary: Summary, generator: np.random.Generator) -> Segments:
        """Cluster the noisy cells."""

    @abstractmethod
    def _form(self, forms: list[Form], table: Table, noisy_count: float) -> Form:
        """The budget form that suits this method best."""

    @abstractmethod
    def _segment(self, survey: Survey) -> Segments:
        """Spend what is left of the survey's budget."""

    def _open_ledger(self) -> Ledger | None:
        if self.ledger is None or isinstance(self.ledger, Ledger):
            return self.ledger
        if not isinstance(self.ledger, str | PathLike):
            raise ParameterError(f"ledger must be a Ledger or its path, not {self.ledger!r}.")
        return Ledger(self.ledger)

    def _release_and_labels(self, table: Table) -> tuple[Release, Blocks[Ints]]:
        release, points = self._release(table)
        if table.person:
            return release, table.row_labels(release.labeller())
        return release, points.map(release.tile_labeller())  # spares reading the rows again

    def _release(self, table: Table) -> tuple[Release, Blocks[Tiles]]:
        if not width_of(table.columns):
            raise SchemaError("No column is left to cluster on. Give a category a weight above 0.")
        # Before the charge, so that a table that cannot be read costs nothing.
        exact_count = np.array([sum(table.blocks.run(len, "Counting"))])

        epsilon, delta = float(self.epsilon), DEFAULT_DELTA if self.delta is None else self.delta
        charge = None
        if ledger := self._open_ledger():
            unit = f"person ({table.person})" if table.person else "row"
            charge = ledger.reserve(epsilon, self.delta, unit, self.method)
            delta = charge.delta
        generator = np.random.default_rng(self.random_state)
        noise = ExactNoise() if self.random_state is None else SeededNoise(generator)
        budget = Budget(epsilon, delta, noise)
        (noisy_count,) = budget.draw("Count", exact_count, Sensitivity.of_counts(1), 1)
        try:
            release, points = self._spend(table, budget, noisy_count, generator)
        except TooFewRowsError:
            if charge and len(budget.draws) == 1:
                charge.refund(COUNT_SHARE * epsilon)
            raise

        guarantee = SEEDED.model_copy(update={"draws": tuple(budget.draws)})
        if self.random_state is None:
            guarantee = differential_privacy(
                epsilon, float(delta), budget.draws, table, release.bounds
            )
        return release.model_copy(update={"guarantee": guarantee}), points

    def _spend(
        self, table: Table, budget: Budget, noisy_count: float, generator: np.random.Generator
    ) -> tuple[Release, Blocks[Tiles]]:
        """A release that has yet to be given its guarantee, and the scaled rows."""
        budget.settle(self._form(budget.forms, table, noisy_count))
        bounds = find_bounds(table, budget, noisy_count)
        notes = caveats(numeric_names(table.columns), bounds, spent=1 - budget.left)

        space = Space.of(table.columns, bounds)
        points = table.blocks.map(space.tiles).keep(_KEPT_BYTES)
        signal = signal_of(budget.form, space.width, noisy_count, budget.left)
        reserved = budget.left * profile_share(table, signal)
        segments = self._segment(Survey(points, space, budget, reserved, noisy_count, generator))
        schema = Schema(person=table.person, columns=table.columns)
        release = segments.release(self.method, schema, bounds, notes, Guarantee(kind="none"))
        return with_profiles(release, table, points, budget) if reserved else release, points
