"""Differentially private spectral clustering."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from privclust.arrays import Floats, Mask
from privclust.clustering.density import SMALLEST_SHARE, hills, typical
from privclust.clustering.kmeans import weighted_kmeans
from privclust.clustering.spectral import spectral_embedding, unit_rows
from privclust.parameters import check_clusters
from privclust.publish.neighbours import touching_distance, within
from privclust.publish.on_summary import ShapeClusterer, lacks_grid
from privclust.publish.segments import MOST_CHOSEN_CLUSTERS, Segments, shortfall
from privclust.release import Summary

_MOST_TRIES = 6


@dataclass(eq=False, repr=False)
class PrivateSpectralClustering(ShapeClusterer):
    """Spectral clustering under differential privacy, for clusters of any shape.

    Parameters
    ----------
    n_clusters : int or None
        None chooses it where the graph's eigenvalues rise by the largest ratio.

    The other parameters, and the attributes, are those of `PrivateKMeans`.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, _ = make_circles(20_000, noise=0.04, factor=0.5, random_state=0)
    >>> model = PrivateSpectralClustering(2, bounds=(-1.5, 1.5)).fit(X)
    >>> inner, outer, opposite = model.predict([[0.5, 0], [1, 0], [-1, 0]])
    >>> bool(inner != outer == opposite)
    True
    """

    method = "spectral"
    n_clusters: int | None = None

    def _check_method(self) -> None:
        check_clusters(self.n_clusters)

    def _cluster(self, summary: Summary, generator: np.random.Generator) -> Segments:
        if summary.bin_width:
            graph, nodes = _grid_graph(summary, self.n_clusters or 2)
        else:
            graph, nodes = _microcluster_graph(summary)
        cells, notes = summary.cells, lacks_grid(summary)
        least = min(summary.least_cluster, 0.3 * cells.counts.sum() / (self.n_clusters or 1))
        # Specks would each take a cluster, so they are set aside and join their neighbours.
        parts = connected_components(graph)[1]
        weights = np.bincount(parts, cells.counts * nodes)
        solid = weights >= min(max(SMALLEST_SHARE * cells.counts.sum(), least), weights.max())
        rest = nodes & solid[parts]
        for _ in range(_MOST_TRIES):
            nodes, micro = rest.copy(), cells[rest]
            count = min(len(micro), max(self.n_clusters or 0, MOST_CHOSEN_CLUSTERS) + 1)
            values, vectors = spectral_embedding(graph[nodes][:, nodes], count, micro.counts)
            wanted = self.n_clusters or _before_largest_rise(values)
            places = unit_rows(vectors[:, :wanted])
            labels = weighted_kmeans(places, micro.counts, wanted, generator)
            rest[nodes] = np.bincount(labels, micro.counts)[labels] >= least
            if not wanted <= rest.sum() < nodes.sum():
                break
        if solid.sum() > wanted:
            notes.append(
                f"The summary falls into {solid.sum()} unconnected parts, more than the {wanted} "
                "clusters, so unrelated parts share a cluster."
            )
        notes += shortfall(micro.merged(labels), wanted)
        nearest = KDTree(micro.centres).query(summary.centers)[1]
        return Segments.of_microclusters(
            summary, labels[nearest], notes, eigenvalues=values.tolist()
        )


def _grid_graph(summary: Summary, clusters: int) -> tuple[csr_array, Mask]:
    """Touching bins, joined as strongly as the thinner is dense, and weakly across valleys."""
    counts, near = summary.cells.counts, within(summary, touching_distance(summary))
    usual, hill = typical(counts, counts), hills(near, counts, counts)
    one, other = near.nonzero()
    if len(np.unique(hill[hill >= 0])) < clusters:
        # A hill must be cut, and its thin rim would be the cheapest place.
        strength = np.sqrt(counts[one] * counts[other]) / usual
    else:
        strength = np.minimum(np.minimum(counts[one], counts[other]) / usual, 1) ** 2
    strength *= np.where(hill[one] == hill[other], 1, 0.1)
    joined = (hill[one] >= 0) & (hill[other] >= 0)
    edges = usual * strength[joined], (one[joined], other[joined])
    return csr_array(edges, shape=near.shape), hill >= 0


def _microcluster_graph(summary: Summary) -> tuple[csr_array, Mask]:
    micro = summary.cells
    spans = np.maximum(micro.radii + micro.radii[:, None], 1e-9)
    closeness = np.exp(-((cdist(micro.centres, micro.centres) / spans) ** 2))
    np.fill_diagonal(closeness, 0)
    closeness[closeness < 1e-6] = 0
    graph = closeness * np.sqrt(np.outer(micro.counts, micro.counts))
    return csr_array(graph), np.ones(len(micro), bool)


def _before_largest_rise(values: Floats) -> int:
    """How many eigenvalues come before the largest ratio; at least two, if there are two."""
    if len(values) < 3:
        return len(values)
    # Among values that are all next to nothing, ratios are noise.
    lifted = np.maximum(values, 0) + 0.002 * values[-1] + 1e-12
    return int(np.argmax(lifted[2:] / lifted[1:-1])) + 2
