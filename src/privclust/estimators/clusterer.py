"""What the private estimators share: the steps from a table to a release."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from privclust.curator.curator import Curator, Terms
from privclust.curator.queries import Count
from privclust.curator.table import TableCurator
from privclust.errors import ParameterError, PrivclustWarning, SchemaError
from privclust.model.parts import Summary
from privclust.model.space import (
    Bounds,
    Space,
    categories_of,
    numeric_names,
    width_of,
    without_outcomes,
)
from privclust.privacy.allowance import Allowance
from privclust.privacy.guarantee import Guarantee
from privclust.privacy.ledger import Ledger
from privclust.publish import tuning
from privclust.publish.bases import BaseEstimator, ClusterMixin, TransformerMixin, check_is_fitted
from privclust.publish.following import check_alike, followed, to_follow
from privclust.publish.methods.partition import Segments
from privclust.publish.prepare.bounds import caveats, find_bounds
from privclust.publish.prepare.focus import focused
from privclust.publish.prepare.levels import discover_levels, place_commonest
from privclust.publish.prepare.recorded import recorded_shares, setting_aside
from privclust.publish.statement import counting, guarantee_of, unfollowed
from privclust.publish.statistics.plan import describe
from privclust.publish.summary.grow import signal_of
from privclust.publish.summary.merge import pooled
from privclust.publish.summary.search import Search
from privclust.publish.verdict import judged, with_phantoms_noted
from privclust.release import Release
from privclust.schema.columns import Columns
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints
from privclust.support.checks import as_float
from privclust.support.forks import spare_openmp
from privclust.support.progress import shown_progress
from privclust.tables.features import collected, note_features, only_used

if TYPE_CHECKING:
    from privclust.engines import Blocks


@dataclass(eq=False, repr=False, kw_only=True)
class PrivateClusterer(ClusterMixin, TransformerMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """A fitted estimator holds `labels_`, and so is confidential. Publish `release_` alone."""

    method: ClassVar[str]
    _laplace_discount: ClassVar[float] = 0.7
    """On the description's share. Under Laplace noise, the search misses what it gives up more."""
    epsilon: float = 1.0
    delta: float | None = None
    describe_share: float | None = None
    bounds: Any = None
    schema: Any = None
    person: str | Literal[False] | None = None
    ledger: Ledger | str | PathLike[str] | None = None
    random_state: Any = None
    follow: Release | str | PathLike[str] | None = None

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
            self.release_ = self.publish_from(curator)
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
            return self.publish_from(_with_warnings(self._curator(X, tables)))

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
        release = self.publish_from(curator)
        return release, curator.confidential_labels(release.labeller())

    def publish_from(self, curator: Curator) -> Release:
        """Spend a curator's budget, as a study does. The release is made of its answers alone.

        Parameters
        ----------
        curator : Curator
            What answers questions about the rows, with noise.

        Returns
        -------
        Release
            What may be published.
        """
        spare_openmp()
        columns = curator.schema.columns
        if not width_of(columns):
            raise SchemaError(
                "No column is left to cluster on. Give a category a weight above 0, or take "
                'role = "describe" off a column.'
            )
        earlier = self._earlier(curator.schema, private=not curator.terms.seeded)
        with curator:
            count = curator.ask(Count(), 1, "Count")
            (noisy_count,) = count.values
            curator.settle(self._allowance(curator.allowances, columns, noisy_count))
            bounds = find_bounds(curator, noisy_count)
        spent, names = 1 - curator.left, numeric_names(columns)
        notes = discover_levels(curator, noisy_count)
        notes += place_commonest(curator, getattr(self, "n_clusters", None) or 1)
        columns = curator.schema.columns
        recorded = recorded_shares(curator, names, noisy_count)
        bounds = setting_aside(bounds, recorded, width_of(columns) > len(names))
        if not self._in_ranges:
            bounds = focused(curator, bounds, noisy_count, self._least_filled(len(names)))
        clustered = [bounds[name] for name in names]

        space = Space.of(columns, clustered)
        reserved = curator.left * self._describe_share(curator, space.width, noisy_count)
        search = Search(curator, space, list(recorded.values()), reserved, count)
        notes += caveats(names, clustered, spent) + counting(curator.schema)
        unsigned = Guarantee(kind="none")
        release = self._judged(self._segment(search), curator.generator).release(
            self.method, curator.schema, clustered, notes, unsigned
        )
        if reserved:
            release = describe(release, curator, bounds, np.array(release.sizes, np.float64))
            release = _at_their_means(release.reordered(_largest_first(release)))
        guarantee = guarantee_of(curator, list(bounds.values()))
        return _finished(release.model_copy(update={"guarantee": guarantee}), earlier)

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
        _check_summary(release)
        return self._on_summary(release.summary, release.schema_, release.bounds, release.guarantee)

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
        if not isinstance(disjoint, bool | np.bool_):
            raise ParameterError(f"disjoint must be True or False, not {disjoint!r}.")
        for release in releases:
            _check_summary(release)
        return self._on_summary(*pooled(releases, disjoint=disjoint))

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
        return self._fitted().predict(self._used(X), tables=tables)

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
        return self._fitted().transform(self._used(X), tables=tables)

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
        self._check_method()
        share = self.describe_share
        if share is not None and not 0 <= as_float(share) < 1:
            raise ParameterError(
                f"describe_share must be at least 0 and below 1, not {share!r}. It is the part of "
                "the budget that describes the segments; leave it out to have it chosen."
            )
        self._terms()
        if self.follow is not None:
            to_follow(self.follow, private=False)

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

    @property
    def _in_ranges(self) -> bool:
        """Whether a parameter is a distance, and so needs the declared bounds to set the scale."""
        return False

    def _least_filled(self, width: int) -> float:
        """The share of its declared range below which a column is too loose."""
        return 0.1

    def _on_summary(
        self, summary: Summary, schema: Schema, bounds: list[Bounds], guarantee: Guarantee
    ) -> Release:
        self._check_method()
        spare_openmp()
        earlier = self._earlier(schema, guarantee.shareable)
        generator = np.random.default_rng(0)
        segments = self._judged(self._cluster(summary, generator), generator)
        notes = caveats(numeric_names(schema.columns), bounds, spent=0)
        notes.append(
            "Sizes are added up from the microclusters, so they are rougher than a fresh run's."
        )
        if categories_of(schema.columns):
            notes.append("Category profiles need a pass over the rows, so this result has none.")
        return _finished(segments.release(self.method, schema, bounds, notes, guarantee), earlier)

    def _earlier(self, schema: Schema, private: bool) -> Release | None:
        """Whatever would keep it from being followed shows here, before anything is spent."""
        if self.follow is None:
            return None
        check_alike(earlier := to_follow(self.follow, private), schema)
        return earlier

    def _fitted(self) -> Release:
        check_is_fitted(self)
        return self.release_

    def _used(self, X: Any) -> Any:
        columns = without_outcomes(self.release_.schema_.columns)
        return only_used(X, getattr(self, "feature_names_in_", ()), columns)

    def _again(self, segments: Segments) -> Self:
        """This estimator, with whatever it chose for these segments fixed."""
        again = copy(self)
        again.set_params(**segments.chosen)
        if hasattr(again, "n_clusters"):
            again.n_clusters = len(segments.clusters)
        return again

    def _judged(self, segments: Segments, generator: np.random.Generator) -> Segments:
        again = partial(self._again(segments)._cluster, generator=generator)
        return judged(segments, again, not getattr(self, "n_clusters", None), generator)

    def _describe_share(self, curator: Curator, width: int, noisy_count: float) -> float:
        """On a tiny table, finding the segments needs nearly everything."""
        if self.describe_share is not None:
            # Nearer to 0 or 1, one side's noise would overflow its integers.
            return self.describe_share and float(np.clip(self.describe_share, 1e-3, 1 - 1e-3))
        signal = signal_of(curator.allowance, width, noisy_count, curator.left)
        each = signal / (getattr(self, "n_clusters", None) or 4)
        signals, shares = zip(*tuning.DESCRIBE_SHARES.items(), strict=True)
        share = float(np.interp(np.log(each), np.log(signals), shares))
        return self._laplace_discount * share if curator.allowance.pure else share

    def _terms(self) -> Terms:
        return Terms.checked(self.epsilon, self.delta, self.method, self.ledger, self.random_state)

    def _curator(self, data: Any, tables: Mapping[str, Any] | None = None) -> TableCurator:
        self.check()
        return TableCurator(
            data, self.bounds, self._terms(), schema=self.schema, person=self.person, tables=tables
        )


def _check_summary(release: Release) -> None:
    if not release.guarantee.draws:
        raise ParameterError(
            f"A release of {release.method} holds no private summary to recluster. "
            "Run the table through kmeans or another private method first."
        )


def _finished(release: Release, earlier: Release | None) -> Release:
    release = with_phantoms_noted(release)
    release = release.model_copy(update={"guarantee": unfollowed(release.guarantee)})
    try:
        if earlier:
            return followed(release, earlier)
        return release.model_copy(update={"names_": release.names})
    except Exception as error:  # the release was paid for, and must outlive a bug
        note = f"The segments follow no release, and have plain names ({type(error).__name__})."
        names = [f"Segment {number}" for number in release.numbers]
        return release.model_copy(update={"names_": names, "notes": (*release.notes, note)})


def _largest_first(release: Release) -> list[int]:
    return sorted(range(len(release.sizes)), key=lambda place: -release.sizes[place])


def _at_their_means(release: Release) -> Release:
    """A column that was set aside has no say in the segments, so its centres can be its means."""
    assert release.description
    centres, margins = np.array(release.centers), np.array(release.margins)
    for at, (name, bounds) in enumerate(zip(release.columns, release.bounds, strict=True)):
        if bounds.set_aside:
            (means,) = release.description.of("mean", name)
            known = [estimate is not None for estimate in means.estimates]
            centres[known, at] = np.array(means.estimates)[known]
            margins[known, at] = np.array(means.margins)[known]
    return release.model_copy(update={"centers": centres.tolist(), "margins": margins.tolist()})


def _with_warnings(curator: TableCurator) -> TableCurator:
    for notice in curator.confidential_notices():
        warnings.warn(notice, PrivclustWarning, stacklevel=3)
    return curator
