"""Differentially private k-means."""

from dataclasses import dataclass

import numpy as np

from privclust.arrays import Ints
from privclust.clustering.kmeans import weighted_kmeans
from privclust.clustering.microclusters import Microclusters
from privclust.parameters import check_clusters
from privclust.privacy.allowance import Allowance
from privclust.publish.estimator import PrivateClusterer
from privclust.publish.search import Search
from privclust.publish.segments import Segments, cluster_options, shortfall
from privclust.publish.summary import MAX_MICROCLUSTERS, grow, quieter_allowance, split
from privclust.release import Summary
from privclust.tables.declarations import Columns


@dataclass(eq=False, repr=False)
class PrivateKMeans(PrivateClusterer):
    """k-means under (ε, δ)-differential privacy.

    Parameters
    ----------
    n_clusters : int or None
        None chooses it from the private summary, at no further cost.
    epsilon : float
        The privacy budget. Less protects more.
    delta : float or None
        None means 1e-6. With 0, the guarantee is pure ε-differential privacy.
    describe_share : float or None
        The part of the budget, after any for bounds, that describes the segments once they are
        found. None chooses 0.1 to 0.55, more for larger tables; 0 skips the description.
    bounds : (lower, upper), dict of pairs by name, Schema or None
        What is publicly known of each column's range; never take it from the data. None
        estimates the bounds privately, which costs part of the budget.
    schema : Schema, path, dict or None
        The columns to use or derive, and what is public about them. `bounds` overrides its own.
    person : str or None
        The column that says which rows are one person's. It overrides the schema's.
    ledger : Ledger, path or None
        The data set's total budget, which every fit is charged to. With one, `delta=None` takes
        the same share of its δ as `epsilon` takes of its ε.
    random_state : int or None
        For tests only: a seeded fit is not private, and its release says so.

    Attributes
    ----------
    release_ : Release
        The only thing that may be published.
    cluster_centers_ : array of (clusters, columns)
        Noisy centres in the columns' own units, largest cluster first.
    labels_ : array of (rows,)
        Each row's cluster. Confidential.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(20_000, centers=[[2, 2], [8, 7]], random_state=0)
    >>> model = PrivateKMeans(n_clusters=2, epsilon=1.0, bounds=(-5, 15)).fit(X)
    >>> sorted(model.cluster_centers_.round().tolist())
    [[2.0, 2.0], [8.0, 7.0]]
    """

    method = "kmeans"
    n_clusters: int | None = None

    def _check_method(self) -> None:
        check_clusters(self.n_clusters)

    @property
    def _aim(self) -> tuple[int, int]:
        """The clusters to plan for, and the most microclusters worth growing for them."""
        if self.n_clusters is None:
            return 4, 128
        return self.n_clusters, max(
            min(max(6 * self.n_clusters, 64), MAX_MICROCLUSTERS), self.n_clusters
        )

    def _allowance(
        self, allowances: list[Allowance], columns: Columns, noisy_count: float
    ) -> Allowance:
        return quieter_allowance(allowances, columns, noisy_count, *self._aim)

    def _cluster(self, summary: Summary, generator: np.random.Generator) -> Segments:
        wanted, clusters = self._merge(summary.cells, generator)
        return Segments(clusters.heaviest_first(), summary, shortfall(clusters, wanted))

    def _merge(
        self, micro: Microclusters, generator: np.random.Generator
    ) -> tuple[int, Microclusters]:
        wanted = self.n_clusters or choose_clusters(micro, generator)
        return wanted, micro.merged(weighted_kmeans(micro.centres, micro.counts, wanted, generator))

    def _segment(self, search: Search) -> Segments:
        summary, plan = grow(search, *self._aim, reserve=True)
        wanted, clusters = self._merge(summary, search.generator)
        clusters = split(search, clusters, min(wanted, round(plan.supported_clusters)))
        clusters = search.measure(clusters, search.left, "Final centres")
        return Segments(
            split(search, clusters, wanted, stride=2).heaviest_first(),
            Summary.of(search.topped_up(summary) if len(summary) > len(clusters) else clusters),
            shortfall(clusters, wanted),
        )


def choose_clusters(micro: Microclusters, generator: np.random.Generator) -> int:
    """The k with the best silhouette; two where there are too few microclusters to tell."""
    micro = micro.coarsened(MAX_MICROCLUSTERS)

    def labels(clusters: int) -> Ints:
        return weighted_kmeans(micro.centres, micro.counts, clusters, generator, starts=2)

    return max(
        cluster_options(micro), key=lambda clusters: micro.silhouette(labels(clusters)), default=2
    )
