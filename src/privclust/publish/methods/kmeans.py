"""Differentially private k-means."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from privclust.clustering.hierarchy import ward
from privclust.clustering.kmeans import weighted_kmeans
from privclust.clustering.microclusters import Microclusters
from privclust.estimators.clusterer import PrivateClusterer
from privclust.estimators.docstrings import ATTRIBUTES, PARAMETERS
from privclust.model.parts import Summary
from privclust.privacy.allowance import Allowance
from privclust.publish.methods.choosing import Choice, choose_cut
from privclust.publish.methods.partition import Segments, shortfall
from privclust.publish.summary.grow import MAX_MICROCLUSTERS, grow, quieter_allowance, split
from privclust.publish.summary.search import Search
from privclust.schema.columns import Columns
from privclust.support.checks import check_clusters, sharing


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

    method = "kmeans"
    _starts = 8
    n_clusters: int | None = None

    def _check_method(self) -> None:
        check_clusters(self.n_clusters)

    @property
    def _aim(self) -> tuple[int, int]:
        """The clusters to plan for, and the most microclusters worth growing for them."""
        if self.n_clusters is None:
            return 4, 256
        return self.n_clusters, max(
            min(max(6 * self.n_clusters, 64), MAX_MICROCLUSTERS), self.n_clusters
        )

    def _allowance(
        self, allowances: list[Allowance], columns: Columns, noisy_count: float
    ) -> Allowance:
        return quieter_allowance(allowances, columns, noisy_count, *self._aim)

    def _cluster(self, summary: Summary, generator: np.random.Generator) -> Segments:
        choice, clusters = self._merge(summary, generator)
        notes = shortfall(clusters, choice.clusters)
        return Segments(clusters.heaviest_first(), summary, notes, {"scores": choice.scores})

    def _merge(
        self, summary: Summary, generator: np.random.Generator
    ) -> tuple[Choice, Microclusters]:
        micro, choice = summary.cells, Choice(self.n_clusters or 0, [])
        if not self.n_clusters:
            few = micro.coarsened(MAX_MICROCLUSTERS)
            choice = choose_cut(few, ward(few.centres, few.counts), summary.least_cluster)
        labels = weighted_kmeans(
            micro.centres, micro.counts, choice.clusters, generator, self._starts
        )
        return choice, micro.merged(labels)

    def _again(self, segments: Segments) -> Self:
        again = super()._again(segments)
        again._starts = 1
        return again

    def _segment(self, search: Search) -> Segments:
        summary, plan = grow(search, *self._aim, reserve=True)
        choice, clusters = self._merge(Summary.of(summary), search.generator)
        wanted = choice.clusters
        supported = replace(plan, clusters=wanted).supported_clusters
        clusters = split(search, clusters, round(supported))
        summary, clusters = search.widen(summary, clusters)
        clusters = search.measure(clusters, search.left, "Final centres")
        return Segments(
            split(search, clusters, wanted, stride=2).heaviest_first(),
            Summary.of(search.topped_up(summary) if len(summary) > len(clusters) else clusters),
            shortfall(clusters, wanted),
            {"scores": choice.scores},
        )
