"""Differentially private hierarchical clustering."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.cluster import hierarchy

from privclust.clustering.hierarchy import cut, ward
from privclust.estimators.docstrings import ATTRIBUTES, PARAMETERS
from privclust.model.parts import Summary
from privclust.publish.methods.choosing import Choice, choose_cut
from privclust.publish.methods.on_summary import SummaryClusterer
from privclust.publish.methods.partition import Segments, shortfall
from privclust.support.checks import check_choice, check_clusters, sharing


@sharing(PARAMETERS, ATTRIBUTES)
@dataclass(eq=False, repr=False)
class PrivateAgglomerativeClustering(SummaryClusterer):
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

    method = "hierarchical"
    n_clusters: int | None = None
    _: KW_ONLY
    linkage: str = "ward"

    def _check_method(self) -> None:
        check_clusters(self.n_clusters)
        check_choice("linkage", self.linkage, ("ward", "complete", "single"))

    def _cluster(self, summary: Summary, generator: np.random.Generator) -> Segments:
        micro = summary.cells
        if self.linkage == "ward" or len(micro) == 1:
            tree = ward(micro.centres, micro.counts)
        else:
            tree = hierarchy.linkage(micro.centres, self.linkage)
        choice = Choice(self.n_clusters or 0, [])
        if not self.n_clusters:
            choice = choose_cut(micro, tree, summary.least_cluster)
        wanted = choice.clusters
        labels = cut(tree, min(wanted, len(micro)))
        notes = shortfall(micro.merged(labels), wanted)
        return Segments.of_microclusters(
            summary, labels, notes, tree=tree.tolist(), scores=choice.scores
        )
