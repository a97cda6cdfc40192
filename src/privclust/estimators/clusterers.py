"""The estimator of each private method."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from privclust.estimators.clusterer import PrivateClusterer
from privclust.estimators.docstrings import ATTRIBUTES, PARAMETERS
from privclust.publish.methods.affinity import Affinity
from privclust.publish.methods.dbscan import Dbscan
from privclust.publish.methods.hierarchical import Hierarchical
from privclust.publish.methods.kmeans import KMeans
from privclust.publish.methods.mixture import LatentClasses
from privclust.publish.methods.spectral import Spectral
from privclust.support.arrays import Floats
from privclust.support.checks import sharing


@sharing(PARAMETERS, ATTRIBUTES)
@dataclass(eq=False, repr=False)
class PrivateKMeans(PrivateClusterer):
    """k-means under (ε, δ)-differential privacy.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Up to 1,000. None chooses it from the private summary, at no further cost.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(20_000, centers=[[2, 2], [8, 7]], random_state=0)
    >>> model = PrivateKMeans(n_clusters=2, epsilon=1.0, bounds=(-5, 15)).fit(X)
    >>> sorted(model.cluster_centers_.round().tolist())
    [[2.0, 2.0], [8.0, 7.0]]
    """

    _kind = KMeans
    n_clusters: int | None = None


@sharing(PARAMETERS, ATTRIBUTES)
@dataclass(eq=False, repr=False)
class PrivateSpectralClustering(PrivateClusterer):
    """Spectral clustering under differential privacy, for clusters of any shape.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Up to 1,000. None chooses it from the private summary, at no further cost.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, _ = make_circles(20_000, noise=0.04, factor=0.5, random_state=0)
    >>> model = PrivateSpectralClustering(2, bounds=(-1.5, 1.5)).fit(X)
    >>> inner, outer, opposite = model.predict([[0.5, 0], [1, 0], [-1, 0]])
    >>> bool(inner != outer == opposite)
    True
    """

    _kind = Spectral
    n_clusters: int | None = None


@sharing(PARAMETERS, ATTRIBUTES)
@dataclass(eq=False, repr=False)
class PrivateAffinityPropagation(PrivateClusterer):
    """Affinity propagation under differential privacy. Its exemplars are never rows.

    Parameters
    ----------
    preference : float or None, default=None
        Minus the price of a cluster, in the squared distances of rows to their exemplars, where
        each column's bounds are 1 apart. None aims at the number of clusters with the best score.
    damping : float, default=0.8
        How much of each message is kept from one iteration to the next, between 0 and 1.
    max_iter : int, default=300
        When to give up. The release says if that happened.

    Attributes
    ----------
    n_iter_ : int
        The iterations of the run that gave the segments.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(20_000, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> PrivateAffinityPropagation(bounds=(-5, 15)).fit(X).n_clusters_
    3
    """

    _kind = Affinity
    _: KW_ONLY
    preference: float | None = None
    damping: float = Affinity.damping
    max_iter: int = Affinity.max_iter

    @property
    def n_iter_(self) -> int | None:
        return self.release_.iterations


@sharing(PARAMETERS, ATTRIBUTES)
@dataclass(eq=False, repr=False)
class PrivateDBSCAN(PrivateClusterer):
    """Density-based clustering under differential privacy. Rows far from any cluster get -1.

    Parameters
    ----------
    eps : float or None, default=None
        The radius of a neighbourhood, where each column's bounds are 1 apart. It is not the
        privacy budget. None takes the microclusters that touch.
    min_samples : float or None, default=None
        How many units a neighbourhood must hold for its microcluster to be a core. None sets a
        threshold for each cluster, from the valley of density around it.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(20_000, noise=0.05, random_state=0)
    >>> model = PrivateDBSCAN(bounds=([-1.5, -1], [2.5, 1.5])).fit(X)
    >>> model.n_clusters_, model.predict([[2.4, 1.4]]).tolist()
    (2, [-1])
    """

    _kind = Dbscan
    _: KW_ONLY
    eps: float | None = None
    min_samples: float | None = None


@sharing(PARAMETERS, ATTRIBUTES)
@dataclass(eq=False, repr=False)
class PrivateAgglomerativeClustering(PrivateClusterer):
    """Hierarchical clustering under differential privacy. The release holds the whole tree.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Where to cut the tree, up to 1,000. None chooses the cut by its score, at no further cost.
    linkage : "ward", "complete" or "single", default="ward"
        The distance between two groups of microclusters.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(20_000, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> PrivateAgglomerativeClustering(bounds=(-5, 15)).fit(X).n_clusters_
    3
    """

    _kind = Hierarchical
    n_clusters: int | None = None
    _: KW_ONLY
    linkage: str = Hierarchical.linkage


@sharing(PARAMETERS, ATTRIBUTES)
@dataclass(eq=False, repr=False)
class PrivateMixture(PrivateClusterer):
    """Latent classes and Gaussian mixtures, under (ε, δ)-differential privacy with δ above 0.

    A class has a probability for each level of each category, flag and small whole number, and a
    Gaussian over the other numbers. Missing cells are left out of a row's likelihood.

    Parameters
    ----------
    n_clusters : int or None, default=None
        Up to 50. None chooses it, and gives 1 where there are no classes.
    covariance : "auto", "diagonal", "tied" or "full", default="auto"
        Of the numbers within a class. "auto" gives each class its own, drawn toward the common one
        as far as it is noisy.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> chances = np.where(rng.random((20_000, 1)) < 0.3, 0.8, 0.1)
    >>> X = 1 * (rng.random((20_000, 8)) < chances)
    >>> model = PrivateMixture(bounds=(0, 1)).fit(X)
    >>> model.n_clusters_, model.predict_proba([[1] * 8]).round(2).tolist()
    (2, [[0.0, 1.0]])
    """

    _kind, _takes_sets = LatentClasses, False
    n_clusters: int | None = None
    _: KW_ONLY
    covariance: str = LatentClasses.covariance

    def predict_proba(self, X: Any, *, tables: Mapping[str, Any] | None = None) -> Floats:
        """Each row's probability of each class, as `Release.predict_proba` gives it. Confidential.

        Parameters
        ----------
        X : array, frame or path
            The rows: NumPy, pandas, Polars, Dask or Arrow; or a file that `privclust` reads.
        tables : dict or None, default=None
            The schema's further tables by name: frames, or paths if `X` is one.

        Returns
        -------
        array of (rows, classes)
            A row that gets the label -1 has NaN.
        """
        return self._fitted().predict_proba(self._used(X), tables=tables)


ESTIMATORS = {each._kind.name: each for each in PrivateClusterer.__subclasses__()}
