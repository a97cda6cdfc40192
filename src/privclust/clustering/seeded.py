"""k-means that starts from dense rows lying far apart."""

from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin
from sklearn.utils.validation import check_is_fitted, validate_data

from privclust.clustering.kmeans import row_kmeans
from privclust.errors import TableError
from privclust.support.arrays import Floats, Ints
from privclust.support.checks import check_clusters, check_whole
from privclust.support.forks import check_polars_runs, spare_openmp

SAMPLE = 2000
"""The most rows whose pairs are measured."""


def density_seeds(rows: Floats, clusters: int) -> Floats:
    """In falling density, the rows over 2m from all before; then farthest-first.

    m is the mean distance between two rows, and a row's density counts the rows within m of it.
    """
    if len(rows) > SAMPLE:
        rows = rows[np.random.default_rng(0).choice(len(rows), SAMPLE, replace=False)]
    distances = euclidean_distances(rows - rows.mean(axis=0))
    mean = distances.sum() / max(len(rows) * (len(rows) - 1), 1)
    rows = rows[np.argsort(-(distances <= mean).sum(axis=1), kind="stable")]
    chosen, nearest = [], np.full(len(rows), np.inf)
    for _ in range(clusters):
        apart = nearest > 2 * mean
        chosen.append(int(apart.argmax() if apart.any() else nearest.argmax()))
        nearest = np.minimum(nearest, cdist(rows, rows[chosen[-1:]])[:, 0])
    return rows[chosen]


class DensityKMeans(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """k-means from dense rows that lie far apart: the analyst's side of RPPP.

    It needs no key, adds no privacy, and has no randomness.

    Parameters
    ----------
    n_clusters : int, default=8
        Up to 1,000.
    max_iter : int, default=300
        When to give up.
    extra_starts : int, default=0
        Further runs from k-means++, of which the best is kept if it fits better. They save a table
        in which a stray row takes one of the starts.

    Attributes
    ----------
    labels_ : array of (rows,)
        Each row's cluster.
    cluster_centers_ : array of (clusters, columns)
        The clusters' means.
    n_iter_ : int
        The iterations that the run took.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : array of str
        Their names, if `X` was a frame.

    Examples
    --------
    >>> DensityKMeans(2).fit_predict([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8]]).tolist()
    [0, 0, 0, 1, 1]
    """

    def __init__(self, n_clusters: int = 8, *, max_iter: int = 300, extra_starts: int = 0) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.extra_starts = extra_starts

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        check_whole("The number of clusters", self.n_clusters)
        check_clusters(self.n_clusters)
        check_whole("max_iter", self.max_iter)
        check_whole("extra_starts", self.extra_starts, least=0)

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster a copy.

        Parameters
        ----------
        X : array or frame
            Numbers only, with no missing cell.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.check()
        rows = self._rows(X, reset=True)
        if len(rows) < self.n_clusters:
            raise TableError(
                f"{len(rows):,} sample(s) cannot make {self.n_clusters:,} clusters. Ask for fewer."
            )
        run = partial(row_kmeans, rows, self.n_clusters, np.random.default_rng(0))
        best = run(density_seeds(rows, self.n_clusters), self.max_iter)
        if self.extra_starts:
            other = run(None, self.max_iter, self.extra_starts)
            best = min(best, other, key=lambda found: ((rows - found[1][found[0]]) ** 2).sum())
        self.labels_, self.cluster_centers_, self.n_iter_ = best
        return self

    def predict(self, X: Any) -> Ints:
        """Label rows by their nearest centres.

        Parameters
        ----------
        X : array or frame
            Rows with the fitted columns.

        Returns
        -------
        array of (rows,)
            Each row's cluster.
        """
        check_is_fitted(self)
        labels: Ints = pairwise_distances_argmin(self._rows(X, reset=False), self.cluster_centers_)
        return labels

    def _rows(self, X: Any, reset: bool) -> Floats:
        spare_openmp()
        if isinstance(X, pl.DataFrame):
            check_polars_runs()
        try:
            rows: Floats = validate_data(self, X, dtype=np.float64, order="C", reset=reset)
        except ValueError as error:
            cause = str(error).splitlines()[0].rstrip(".:")
            raise TableError(f"{cause}. Pass the copy's numeric columns, complete.") from None
        return rows
