"""Differentially private k-means."""

from dataclasses import dataclass, replace

import numpy as np

from privclust.clustering.hierarchy import ward
from privclust.clustering.kmeans import weighted_kmeans
from privclust.clustering.microclusters import Microclusters
from privclust.curator.curator import Curator
from privclust.model.directions import awaiting_themes
from privclust.model.parts import Summary
from privclust.model.space import width_of
from privclust.publish.methods.base import Method
from privclust.publish.methods.choosing import Choice, choose_cut
from privclust.publish.methods.on_summary import SummaryMethod
from privclust.publish.methods.partition import Partition, shortfall_notes
from privclust.publish.methods.themes import ByThemes
from privclust.publish.prepare.steps import Prepared
from privclust.publish.summary.grow import MAX_MICROCLUSTERS, grow, split
from privclust.publish.summary.search import Search
from privclust.support.checks import check_clusters

_MICROCLUSTERS_EACH, _FEWEST = 6, 64  # for a cluster, and in all: a good start, against time


@dataclass(frozen=True)
class KMeans(SummaryMethod):
    name = "kmeans"
    n_clusters: int | None = None
    _starts = 8

    def check(self) -> None:
        check_clusters(self.n_clusters)

    def prepare(self, curator: Curator) -> tuple[Method, Prepared]:
        columns = curator.schema.columns
        if len(awaiting_themes(columns)) == 1 and not width_of(columns):
            return ByThemes(self.n_clusters).prepare(curator)
        return super().prepare(curator)

    @property
    def _aim(self) -> tuple[int, int]:
        """The clusters to plan for, and the most microclusters worth growing for them."""
        if self.n_clusters is None:
            return super()._aim
        most = min(max(_MICROCLUSTERS_EACH * self.n_clusters, _FEWEST), MAX_MICROCLUSTERS)
        return self.n_clusters, max(most, self.n_clusters)

    def cluster(self, summary: Summary, generator: np.random.Generator) -> Partition:
        choice, clusters = self._merge(summary, generator)
        notes = shortfall_notes(clusters, choice.clusters)
        return Partition(clusters.heaviest_first(), summary, notes, {"scores": choice.scores})

    def _merge(
        self, summary: Summary, generator: np.random.Generator
    ) -> tuple[Choice, Microclusters]:
        micro, choice = summary.microclusters, Choice(self.n_clusters or 0, [])
        if not self.n_clusters:
            few = micro.coarsened(MAX_MICROCLUSTERS)
            choice = choose_cut(few, ward(few.centres, few.counts), summary)
        labels = weighted_kmeans(
            micro.centres, micro.counts, choice.clusters, generator, self._starts
        )
        return choice, micro.merged(labels)

    def _repeating(self, partition: Partition) -> Method:
        return _OneStart(len(partition.clusters))

    def _segment(self, search: Search, steps: list[float]) -> Partition:
        summary, plan = grow(search, *self._aim, reserve=True)
        choice, clusters = self._merge(Summary.of(summary, steps=steps), search.generator)
        wanted = choice.clusters
        supported = replace(plan, clusters=wanted).supported_clusters
        clusters = split(search, clusters, round(supported))
        summary, clusters = search.widen(summary, clusters)
        clusters = search.measure(clusters, search.left, "Final centres")
        return Partition(
            split(search, clusters, wanted, stride=2).heaviest_first(),
            Summary.of(
                search.restore_total(summary) if len(summary) > len(clusters) else clusters,
                steps=steps,
            ),
            shortfall_notes(clusters, wanted),
            {"scores": choice.scores},
        )


class _OneStart(KMeans):
    """Quick enough to repeat several times, for the segments' stability."""

    _starts = 1
