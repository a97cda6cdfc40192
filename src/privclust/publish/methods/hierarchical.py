"""Differentially private hierarchical clustering."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy

from privclust.clustering.hierarchy import cut, ward
from privclust.model.parts import Summary
from privclust.publish.methods.choosing import Choice, choose_cut
from privclust.publish.methods.on_summary import GridMethod
from privclust.publish.methods.partition import Partition, shortfall_notes
from privclust.support.checks import check_choice, check_clusters


@dataclass(frozen=True)
class Hierarchical(GridMethod):
    name = "hierarchical"
    grid_widths = (1,)
    laplace_discount = 0.7
    n_clusters: int | None = None
    linkage: str = "ward"

    def check(self) -> None:
        check_clusters(self.n_clusters)
        check_choice("linkage", self.linkage, ("ward", "complete", "single"))

    def cluster(self, summary: Summary, generator: np.random.Generator) -> Partition:
        micro = summary.microclusters
        if self.linkage == "ward" or len(micro) == 1:
            tree = ward(micro.centres, micro.counts)
        else:
            tree = hierarchy.linkage(micro.centres, self.linkage)
        choice = Choice(self.n_clusters or 0, [])
        if not self.n_clusters:
            choice = choose_cut(micro, tree, summary)
        wanted = choice.clusters
        labels = cut(tree, min(wanted, len(micro)))
        notes = shortfall_notes(micro.merged(labels), wanted)
        return Partition.of_microclusters(
            summary, labels, notes, tree=tree.tolist(), scores=choice.scores
        )
