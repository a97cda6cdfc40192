"""What the private estimators share: scikit-learn's interface to a method."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from privclust.curator.curator import Curator, Terms
from privclust.curator.table import TableCurator
from privclust.errors import PrivclustWarning
from privclust.model.space import (
    without_outcomes,
)
from privclust.privacy.ledger import Ledger
from privclust.publish.methods.base import Method
from privclust.publish.pipeline import Publisher
from privclust.release import Release, as_release
from privclust.schema.columns import by_kind
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints
from privclust.support.progress import shown_progress
from privclust.tables.features import collected, note_features, only_used

if TYPE_CHECKING:
    from privclust.engines import Blocks


@dataclass(eq=False, repr=False, kw_only=True)
class PrivateClusterer(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted estimator holds `labels_`, and so is confidential. Publish `release_` alone."""

    _kind: ClassVar[type[Method]]
    """Whose fields a subclass repeats, as its own parameters."""
    _takes_sets: ClassVar[bool] = True
    epsilon: float = 1.0
    delta: float | None = None
    describe_share: float | None = None
    bounds: Any = None
    schema: Any = None
    person: str | Literal[False] | None = None
    ledger: Ledger | str | PathLike[str] | None = None
    random_state: Any = None
    follow: Release | str | PathLike[str] | None = None
    rules: int | None = None

    def fit(self, X: Any, y: object = None, *, tables: Mapping[str, Any] | None = None) -> Self:
        """Spend the budget on `X`, and label its rows.

        Give it the columns as they are. A scaler, an imputer or a PCA that was fitted on the same
        rows, as in a pipeline, has read them without noise, and is outside the guarantee.

        Parameters
        ----------
        X : array, frame or path
            The rows: NumPy, pandas, Polars, Dask or Arrow; or a file that `privclust` reads.
        y : ignored, default=None
            For scikit-learn's sake.
        tables : dict or None, default=None
            The schema's further tables by name: frames, or paths if `X` is one.

        Returns
        -------
        self
            Now confidential. Publish its `release_` alone.
        """
        with shown_progress():
            curator = _with_warnings(self._curator(X := collected(X), tables))
            self.release_ = self._publish(curator)
            self.cluster_centers_ = np.array(self.release_.centers)
            self.n_clusters_ = len(self.release_.sizes)
            note_features(self, X)
            self.labels_ = curator.confidential_array(self.release_.labeller())
        for note in self.release_.notes:
            warnings.warn(note, PrivclustWarning, stacklevel=2)
        return self

    def publish(self, X: Any, *, tables: Mapping[str, Any] | None = None) -> Release:
        """Spend the budget as `fit` does, but label no rows and keep nothing.

        Parameters
        ----------
        X : array, frame or path
            The rows: NumPy, pandas, Polars, Dask or Arrow; or a file that `privclust` reads.
        tables : dict or None, default=None
            The schema's further tables by name: frames, or paths if `X` is one.

        Returns
        -------
        Release
            What may be published.
        """
        with shown_progress():
            return self._publish(_with_warnings(self._curator(X, tables)))

    def publish_with_labels(self, table: Any) -> tuple[Release, "Blocks[Ints]"]:
        """`publish`, for a table whose labels are too many to hold at once.

        Parameters
        ----------
        table : array or frame
            The rows.

        Returns
        -------
        tuple
            The release, and the rows' confidential labels as lazy blocks.
        """
        curator = self._curator(table)
        release = self._publish(curator)
        return release, curator.confidential_labels(release.labeller())

    def recluster(self, release: Release) -> Release:
        """This method on a saved summary. It needs no data and spends nothing.

        Parameters
        ----------
        release : Release
            One of a private method. The privacy parameters here play no part.

        Returns
        -------
        Release
            Other segments, with no description, under the same guarantee.
        """
        return as_release(self._publisher.recluster(release))

    def merge(self, releases: Sequence[Release], *, disjoint: bool = False) -> Release:
        """This method on the pooled summaries of releases. It needs no data and spends nothing.

        Parameters
        ----------
        releases : list of Release
            Two or more, with the same columns.
        disjoint : bool, default=False
            Affirm that nobody is in two of them. It is refused if two were charged to one ledger.

        Returns
        -------
        Release
            Common segments, at the sum of their ε and δ; or if `disjoint`, at the largest.
        """
        return as_release(self._publisher.merge(releases, disjoint=disjoint))

    def predict(self, X: Any, *, tables: Mapping[str, Any] | None = None) -> Ints:
        """Label rows, at no cost. The labels are confidential.

        Parameters
        ----------
        X : array, frame or path
            The rows: NumPy, pandas, Polars, Dask or Arrow; or a file that `privclust` reads.
        tables : dict or None, default=None
            The schema's further tables by name: frames, or paths if `X` is one.

        Returns
        -------
        array of (rows,)
            The number of each row's segment, or -1 for none.
        """
        return self._fitted().predict(self._used(X), tables, schema=self._models)

    def transform(self, X: Any, *, tables: Mapping[str, Any] | None = None) -> Floats:
        """Each row's distance to each segment, as `Release.transform` gives it. Confidential.

        Parameters
        ----------
        X : array, frame or path
            The rows: NumPy, pandas, Polars, Dask or Arrow; or a file that `privclust` reads.
        tables : dict or None, default=None
            The schema's further tables by name: frames, or paths if `X` is one.

        Returns
        -------
        array of (rows, segments)
            Distances in the scaled space.
        """
        return self._fitted().transform(self._used(X), tables, schema=self._models)

    def fit_transform(
        self, X: Any, y: object = None, *, tables: Mapping[str, Any] | None = None
    ) -> Floats:
        """`fit`, and then `transform`.

        Parameters
        ----------
        X : array, frame or path
            The rows: NumPy, pandas, Polars, Dask or Arrow; or a file that `privclust` reads.
        y : ignored, default=None
            For scikit-learn's sake.
        tables : dict or None, default=None
            The schema's further tables by name: frames, or paths if `X` is one.

        Returns
        -------
        array of (rows, segments)
            Distances in the scaled space.
        """
        return self.fit(X := collected(X), tables=tables).transform(X, tables=tables)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """The names of the columns of `transform`.

        Parameters
        ----------
        input_features : ignored, default=None
            For scikit-learn's sake.

        Returns
        -------
        array of str
            The segments' names.
        """
        return np.array(self._fitted().names, dtype=object)

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        self._publisher.check()
        self._terms()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = True, self._takes_sets
        return tags

    @property
    def _publisher(self) -> Publisher:
        parameters = {each.name: getattr(self, each.name) for each in fields(self._kind)}
        return Publisher(self._kind(**parameters), self.describe_share, self.follow, self.rules)

    def _publish(self, curator: Curator) -> Release:
        return as_release(self._publisher.publish(curator))

    def _fitted(self) -> Release:
        check_is_fitted(self)
        return self.release_

    @property
    def _models(self) -> Schema | None:
        """The embedded columns, whose models the user named for the fit."""
        schema = self.release_.schema_.without_layouts()
        sets = by_kind(schema.columns).sets
        embedded = {name: column for name, column in sets.items() if column.is_embedded}
        return schema.model_copy(update={"columns": embedded}) if embedded else None

    def _used(self, X: Any) -> Any:
        columns = without_outcomes(self.release_.schema_.columns)
        return only_used(X, getattr(self, "feature_names_in_", ()), columns)

    def _terms(self) -> Terms:
        return Terms.checked(
            self.epsilon, self.delta, self._kind.name, self.ledger, self.random_state
        )

    def _curator(self, data: Any, tables: Mapping[str, Any] | None = None) -> TableCurator:
        self.check()
        return TableCurator(
            data, self.bounds, self._terms(), schema=self.schema, person=self.person, tables=tables
        )


def _with_warnings(curator: TableCurator) -> TableCurator:
    for notice in curator.confidential_notices():
        warnings.warn(notice, PrivclustWarning, stacklevel=3)
    return curator
