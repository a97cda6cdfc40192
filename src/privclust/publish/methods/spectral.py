"""Differentially private spectral clustering."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from privclust.clustering.density import SMALLEST_SHARE, typical
from privclust.clustering.hierarchy import ward
from privclust.clustering.kmeans import weighted_kmeans
from privclust.clustering.spectral import spectral_embedding, unit_rows
from privclust.model.parts import Summary
from privclust.publish.methods.choosing import Choice, choose_cut
from privclust.publish.methods.on_summary import GridMethod, grid_notes
from privclust.publish.methods.partition import Partition, shortfall_notes
from privclust.publish.summary.grow import MAX_MICROCLUSTERS
from privclust.publish.summary.neighbours import dense_parts, touching_distance, within
from privclust.support.arrays import Mask
from privclust.support.checks import check_clusters

_MOST_TRIES = 6
_NEIGHBOURHOOD = 0.15  # of an average cluster's rows: a connected graph, against blurred shapes
_SPECK = 0.3  # of an average cluster: outliers as clusters, against small groups
_ACROSS_VALLEYS = 0.01  # an edge's weight there: cuts in valleys, against a broken graph


@dataclass(frozen=True)
class Spectral(GridMethod):
    name = "spectral"
    n_clusters: int | None = None

    def check(self) -> None:
        check_clusters(self.n_clusters)

    def cluster(self, summary: Summary, generator: np.random.Generator) -> Partition:
        whole, notes = summary.microclusters, grid_notes(summary)
        choice = Choice(self.n_clusters, []) if self.n_clusters else _choose(summary)
        wanted = choice.clusters
        graph, nodes = (_grid_graph if summary.bin_width else _microcluster_graph)(summary, wanted)
        least = min(summary.least_cluster, _SPECK * whole.counts.sum() / wanted)
        # Specks would each take a cluster, so they are set aside and join their neighbours.
        parts = connected_components(graph)[1]
        weights = np.bincount(parts, whole.counts * nodes)
        solid = weights >= min(max(SMALLEST_SHARE * whole.counts.sum(), least), weights.max())
        rest = nodes & solid[parts]
        for _ in range(_MOST_TRIES):
            nodes, micro = rest.copy(), whole[rest]
            count = max(min(2 * wanted, 60), wanted, 10) + 1
            values, vectors = spectral_embedding(graph[nodes][:, nodes], count, micro.counts)
            places = unit_rows(vectors[:, :wanted])
            labels = weighted_kmeans(places, micro.counts, wanted, generator, starts=3)
            rest[nodes] = np.bincount(labels, micro.counts)[labels] >= least
            if not wanted <= rest.sum() < nodes.sum():
                break
        if solid.sum() > wanted:
            notes.append(
                f"The summary falls into {solid.sum()} unconnected parts, more than the {wanted} "
                "clusters, so unrelated parts share a cluster."
            )
        notes += shortfall_notes(micro.merged(labels), wanted)
        nearest = KDTree(micro.centres).query(summary.centers)[1]
        return Partition.of_microclusters(
            summary, labels[nearest], notes, eigenvalues=values.tolist(), scores=choice.scores
        )


def _grid_graph(summary: Summary, clusters: int) -> tuple[csr_array, Mask]:
    """An edge's weight is the lower of its two bins' densities, squared; less across a valley."""
    counts, near = summary.microclusters.counts, within(summary, touching_distance(summary))
    usual, hill = typical(counts, counts), dense_parts(summary, near, 0)
    one, other = near.nonzero()
    if len(np.unique(hill[hill >= 0])) < clusters:
        # A hill must be cut, and its thin rim would be the cheapest place.
        strength = np.sqrt(counts[one] * counts[other]) / usual
    else:
        strength = np.minimum(np.minimum(counts[one], counts[other]) / usual, 1) ** 2
    strength *= np.where(hill[one] == hill[other], 1, _ACROSS_VALLEYS)
    joined = (hill[one] >= 0) & (hill[other] >= 0)
    edges = usual * strength[joined], (one[joined], other[joined])
    return csr_array(edges, shape=near.shape), hill >= 0


def _microcluster_graph(summary: Summary, clusters: int) -> tuple[csr_array, Mask]:
    """A kernel spans a fixed fraction of a cluster's rows, so less noise never breaks the graph."""
    micro = summary.microclusters
    gaps = cdist(micro.centres, micro.centres)
    order = gaps.argsort(axis=1)
    enough = micro.counts[order].cumsum(axis=1) >= _NEIGHBOURHOOD * micro.counts.sum() / clusters
    own = np.arange(len(micro))
    spans = np.maximum(micro.radii, 0.5 * gaps[own, order[own, enough.argmax(axis=1)]])
    closeness = np.exp(-((gaps / np.maximum(spans + spans[:, None], 1e-9)) ** 2))
    closeness[closeness < 1e-6] = 0
    # Each row gives out the same weight, be it in a crowd or on the rim.
    flows = closeness * np.outer(micro.counts, micro.counts) / (closeness @ micro.counts)[:, None]
    np.fill_diagonal(flows, 0)
    return csr_array(flows + flows.T) / 2, np.ones(len(micro), bool)


def _choose(summary: Summary) -> Choice:
    """As many as there are hills, on a grid that has several; otherwise by the cuts' scores."""
    if summary.bin_width:
        near = within(summary, touching_distance(summary))
        if (hills := dense_parts(summary, near, summary.least_cluster).max() + 1) > 1:
            return Choice(int(hills), [])
    micro = summary.microclusters.coarsened(MAX_MICROCLUSTERS)
    return choose_cut(micro, ward(micro.centres, micro.counts), summary)
