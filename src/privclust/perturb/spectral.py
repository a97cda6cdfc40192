"""DP-SC and IDP-SC: spectral clustering on a neighbour graph with noisy weights."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from privclust.clustering.kmeans import row_kmeans
from privclust.clustering.spectral import Graph, spectral_embedding, unit_rows
from privclust.errors import ParameterError
from privclust.exact.units import Units
from privclust.perturb.adaptive import eigengap_count, elbow_count, imputed, outliers, topsis_start
from privclust.perturb.estimator import Found, PerturbedClusterer
from privclust.perturb.graph import gaussian_weights, mutual_links, nearest_links, with_noise
from privclust.support.arrays import Floats
from privclust.support.checks import check_choice, check_whole, sharing

MAX_CLUSTERS = 8
_BYTES_PER_PAIR = 64  # the noise, the graph and its Laplacian, with their passing copies


@dataclass(eq=False, repr=False)
class _Spectral(PerturbedClusterer):
    """What DP-SC and IDP-SC share.

    Parameters
    ----------
    n_clusters : int or None, default=None
        None has the eigenvalues choose it, from 2 to 8.
    n_neighbors : int, default=10
        How many of its nearest rows a row may be linked to.
    sigma : float, default=0.9
        The width of the Gaussian kernel that weighs a link.
    noise : "edges" or "pairs", default="edges"
        Whether the noise goes on the links alone, or on all pairs of at most 5,792 rows.
    max_iter : int, default=300
        The most iterations of k-means on the embedding.

    Attributes
    ----------
    affinity_matrix_ : sparse array of (rows, rows)
        The noisy weights. It and the embedding are absent if each distinct row became a cluster.
    embedding_ : array of (rows, dimensions)
        The rows' places in the eigenvectors, each of length 1.
    """

    publish_with = "spectral"
    exposes = (
        "The noise covers only the weights of a graph: who neighbours whom is not protected, "
        "a row can be rebuilt from its neighbours, and the centres and sizes are exact."
    )

    n_clusters: int | None = None
    _: KW_ONLY
    epsilon: float = 1.0
    n_neighbors: int = 10
    sigma: float = 0.9
    noise: str = "edges"
    max_iter: int = 300
    scale: bool = True
    random_state: Any = None

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        super().check()
        if self.n_clusters is not None:
            check_whole("The number of clusters", self.n_clusters)
        check_whole("n_neighbors", self.n_neighbors)
        check_whole("max_iter", self.max_iter)
        check_choice("noise", self.noise, ("edges", "pairs"))
        sigma: Any = self.sigma
        if not (isinstance(sigma, Real) and 1e-50 <= float(sigma) <= 1e150):
            raise ParameterError(f"sigma must be a number from 1e-50 to 1e150, not {sigma!r}.")

    @abstractmethod
    def _links(self, points: Floats) -> Graph:
        """Which points share an edge."""

    @abstractmethod
    def _partition(self, graph: Graph, distinct: int, generator: np.random.Generator) -> Found:
        """Cluster the noisy graph of points, of which `distinct` differ."""

    def _cluster(self, units: Units, generator: np.random.Generator) -> Found:
        for name in ("affinity_matrix_", "embedding_", "outliers_", "ke_", "ks_"):
            if hasattr(self, name):
                delattr(self, name)  # not every fit sets them all
        if self.noise == "pairs" and np.isfinite(float(self.epsilon)):
            remedy = "Put the noise on 'edges', or use the method 'spectral', which takes any size."
            self._check_room(units, _BYTES_PER_PAIR, remedy)
        points = units.collect()
        distinct, copies = np.unique(points, axis=0, return_inverse=True)
        if len(distinct) <= (self.n_clusters or 2):
            note = (
                f"The number of distinct rows is only {len(distinct):,}, so each is a cluster "
                "of its own, and no noise took part."
            )
            return Found(copies, 0, True, (note,))

        graph = gaussian_weights(points, self._links(points), float(self.sigma))
        self.affinity_matrix_ = with_noise(graph, float(self.epsilon), self.noise, generator)
        found = self._partition(self.affinity_matrix_, len(distinct), generator)
        if (parts := connected_components(self.affinity_matrix_, directed=False)[0]) > 1:
            note = f"The neighbour graph is disconnected, in {parts:,} parts."
            if parts > self.embedding_.shape[1]:
                note += (
                    " The smaller parts could not be told apart, and were grouped arbitrarily. "
                    "Use more neighbours, or ask for more clusters."
                )
            found = replace(found, notes=(*found.notes, note))
        return found

    def _embed(self, graph: Graph, most: int) -> int:
        """Set `embedding_`, and return its width: the k that was given, or else Ke."""
        values, vectors = spectral_embedding(graph, self.n_clusters or most + 1)
        width = self.n_clusters or eigengap_count(graph, values)
        self.embedding_ = unit_rows(vectors[:, :width])
        return width

    def _kmeans(
        self, points: Floats, clusters: int, generator: np.random.Generator, start: Floats | None
    ) -> Found:
        labels, _, iterations = row_kmeans(points, clusters, generator, start, self.max_iter)
        filled = len(np.unique(labels))
        note = f"The embedding told apart only {filled:,} of the {clusters:,} clusters."
        notes = (note,) if filled < clusters else ()
        return Found(labels, iterations, iterations < self.max_iter, notes)


@sharing(PerturbedClusterer.__doc__, _Spectral.__doc__)
class DPSC(_Spectral):
    """Spectral clustering with Laplace(1/ε) on the weights. It gives no per-person guarantee.

    Rows are linked where either is among the other's nearest. To publish, use
    `PrivateSpectralClustering`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> model = DPSC(3, epsilon=1.0, random_state=0).fit(load_iris().data)
    >>> model.n_clusters_, model.guarantee_.kind
    (3, 'perturbation')
    """

    method = "dp-sc"

    def _links(self, points: Floats) -> Graph:
        nearest = nearest_links(points, self.n_neighbors)
        return nearest.maximum(nearest.T)

    def _partition(self, graph: Graph, distinct: int, generator: np.random.Generator) -> Found:
        clusters = self._embed(graph, min(MAX_CLUSTERS, distinct))
        return self._kmeans(self.embedding_, clusters, generator, None)


@sharing(PerturbedClusterer.__doc__, _Spectral.__doc__)
@dataclass(kw_only=True, eq=False, repr=False)
class IDPSC(_Spectral):
    """DP-SC on mutual neighbours, choosing its own k. It gives no per-person guarantee.

    Parameters
    ----------
    n_clusters : int or None, default=None
        None takes the lesser of `ke_` and `ks_`.
    max_clusters : int, default=8
        The most clusters to choose, from 2.
    join : "neighbours", "tree" or "none", default="neighbours"
        How to link the graph's parts: by the one-way neighbours between them, by a spanning tree,
        or, as in the paper, not at all.
    impute : bool, default=True
        Whether to move the embedding's outliers to their neighbours.

    Attributes
    ----------
    ke_ : int
        The number of clusters by the eigenvalues. It is absent if `n_clusters` is given.
    ks_ : int
        The same, by k-means' errors.
    outliers_ : array of (rows,)
        Whether each row is an outlier of the embedding.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> rows, _ = make_blobs(150, 8, centers=3, random_state=0)
    >>> IDPSC(epsilon=10.0, random_state=0).fit(rows).n_clusters_
    3
    """

    method = "idp-sc"

    max_clusters: int = MAX_CLUSTERS
    join: str = "neighbours"
    impute: bool = True

    def check(self) -> None:
        """Refuse bad parameters, before any data is read."""
        super().check()
        check_whole("max_clusters", self.max_clusters, 2)
        check_choice("join", self.join, ("neighbours", "tree", "none"))
        check_choice("impute", self.impute, (True, False))

    def _links(self, points: Floats) -> Graph:
        return mutual_links(points, self.n_neighbors, self.join)

    def _partition(self, graph: Graph, distinct: int, generator: np.random.Generator) -> Found:
        clusters = self._embed(graph, min(self.max_clusters, distinct))
        points = self.embedding_
        if self.n_clusters is None:
            self.ke_, self.ks_ = clusters, elbow_count(points, self.max_clusters, generator)
            clusters = min(self.ke_, self.ks_)
        self.outliers_ = outliers(points)
        if self.impute:
            points = imputed(points, self.outliers_)
        return self._kmeans(points, clusters, generator, topsis_start(points, clusters, generator))
