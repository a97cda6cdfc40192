"""What the private estimators share: the steps from a table to a release."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from privclust.arrays import Ints
from privclust.clustering.space import Space, categories_of, numeric_names, width_of
from privclust.curator.curator import Curator, Terms
from privclust.curator.queries import Count
from privclust.errors import ParameterError, PrivclustWarning, SchemaError
from privclust.parameters import check_seed
from privclust.privacy.allowance import DEFAULT_DELTA, Allowance, check_budget
from privclust.privacy.guarantee import Guarantee
from privclust.privacy.ledger import Ledger
from privclust.publish.bounds import caveats, find_bounds
from privclust.publish.profiles import profile_share, with_profiles
from privclust.publish.search import Search
from privclust.publish.segments import Segments
from privclust.publish.statement import guarantee_of
from privclust.publish.summary import signal_of
from privclust.release import Release, Summary
from privclust.tables.schema import Columns

if TYPE_CHECKING:
    from privclust.engines import Blocks


@dataclass(eq=False, repr=False, kw_only=True)
class PrivateClusterer(ClusterMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A fitted estimator holds `labels_`, and so is confidential. Publish `release_` alone."""

    method: ClassVar[str]
    epsilon: float = 1.0
    delta: float | None = None
    bounds: Any = None
    ledger: Ledger | str | PathLike[str] | None = None
    random_state: Any = None

    def fit(self, X: Any, y: object = None) -> Self:
        """Spend the budget on `X`: an array, or a pandas, Polars or Dask frame. `y` is ignored."""
        curator = _with_warnings(self._curator(X))
        self.release_ = self.publish_from(curator)
        columns = curator.schema.columns
        self.cluster_centers_ = np.array(self.release_.centers)
        self.n_clusters_ = len(self.release_.sizes)
        self.n_features_in_ = len(columns)
        if hasattr(X, "columns"):
            self.feature_names_in_ = np.array(list(columns), dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.labels_ = curator.confidential_array(self.release_.labeller())
        for note in self.release_.notes:
            warnings.warn(note, PrivclustWarning, stacklevel=2)
        return self

    def publish(self, X: Any) -> Release:
        """Spend the budget as `fit` does, but label no rows and keep nothing."""
        return self.publish_from(_with_warnings(self._curator(X)))

    def publish_with_labels(self, table: Any) -> tuple[Release, "Blocks[Ints]"]:
        """`publish`, and the rows' confidential labels in the input's blocks, to be run later."""
        curator = self._curator(table)
        release = self.publish_from(curator)
        return release, curator.confidential_labels(release.labeller())

    def publish_from(self, curator: Curator) -> Release:
        """Spend a curator's budget. The release is made of its answers alone."""
        columns = curator.schema.columns
        if not width_of(columns):
            raise SchemaError("No column is left to cluster on. Give a category a weight above 0.")
        with curator:
            (noisy_count,) = curator.ask(Count(), 1, "Count").values
            curator.settle(self._allowance(curator.allowances, columns, noisy_count))
            bounds = find_bounds(curator, noisy_count)
        notes = caveats(numeric_names(columns), bounds, spent=1 - curator.left)

        space = Space.of(columns, bounds)
        signal = signal_of(curator.allowance, space.width, noisy_count, curator.left)
        reserved = curator.left * profile_share(columns, signal)
        generator = curator.terms.seeded or np.random.default_rng()
        segments = self._segment(Search(curator, space, reserved, noisy_count, generator))
        unsigned = Guarantee(kind="none")
        release = segments.release(self.method, curator.schema, bounds, notes, unsigned)
        if reserved:
            release = with_profiles(release, curator)
        return release.model_copy(update={"guarantee": guarantee_of(curator, bounds)})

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
        notes.append(
            "Sizes are added up from the microclusters, so they are rougher than a fresh run's."
        )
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
        """Cluster the noisy microclusters."""

    @abstractmethod
    def _allowance(
        self, allowances: list[Allowance], columns: Columns, noisy_count: float
    ) -> Allowance:
        """The allowance that suits this method best."""

    @abstractmethod
    def _segment(self, search: Search) -> Segments:
        """Spend what is left of the search's budget."""

    def _open_ledger(self) -> Ledger | None:
        if self.ledger is None or isinstance(self.ledger, Ledger):
            return self.ledger
        if not isinstance(self.ledger, str | PathLike):
            raise ParameterError(f"ledger must be a Ledger or its path, not {self.ledger!r}.")
        return Ledger(self.ledger)

    def _curator(self, data: Any) -> Curator:
        self.check()
        seeded = None if self.random_state is None else np.random.default_rng(self.random_state)
        terms = Terms(float(self.epsilon), self.delta, self.method, self._open_ledger(), seeded)
        return Curator(data, self.bounds, terms)


def _with_warnings(curator: Curator) -> Curator:
    for notice in curator.confidential_notices():
        warnings.warn(notice, PrivclustWarning, stacklevel=3)
    return curator
