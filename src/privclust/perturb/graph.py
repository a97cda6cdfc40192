"""The spectral papers' graphs: which rows are linked, how strongly, and with what noise."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from sklearn.neighbors import NearestNeighbors

from privclust.arrays import Floats, Ints
from privclust.clustering.kmeans import group_means
from privclust.clustering.spectral import Graph

LEAST_NOISY_WEIGHT = 0.001
_LEAST_WEIGHT = 1e-8  # an edge must not vanish by underflow


def nearest_links(points: Floats, neighbours: int) -> Graph:
    """A directed graph, with a 1 from each point to each of its nearest others."""
    search = NearestNeighbors(n_neighbors=min(neighbours, len(points) - 1)).fit(points)
    return sparse.csr_array(search.kneighbors_graph())


def joined(points: Floats, links: Graph, candidates: Graph) -> Graph:
    """`links`, with a minimum spanning tree of its components.

    The tree takes its edges from `candidates`, as a search of all pairs would be quadratic. Parts
    that those leave apart are joined through their most central points.
    """
    while True:
        one, other = sparse.triu(links + candidates + candidates.T).nonzero()
        lengths = np.linalg.norm(points[one] - points[other], axis=1)
        # Ranks, because SciPy takes a length of 0 for no edge. Existing links come first.
        costs = np.argsort(np.lexsort((lengths, links[one, other] == 0))) + 1
        tree = minimum_spanning_tree(sparse.csr_array((costs, (one, other)), links.shape)) > 0
        links = links.maximum(tree + tree.T)
        parts, part = connected_components(links, directed=False)
        if parts == 1:
            return links
        central = _most_central(points, part)
        one, other = nearest_links(points[central], 10).nonzero()
        ends = central[one].astype(np.int32), central[other].astype(np.int32)
        candidates = sparse.csr_array((np.ones(len(one)), ends), links.shape)


def gaussian_weights(points: Floats, links: Graph, sigma: float) -> Graph:
    """exp(−distance² / 2σ²) on each of the symmetric `links`."""
    one, other = sparse.triu(links).nonzero()
    squares = ((points[one] - points[other]) ** 2).sum(axis=1)
    weights = np.maximum(np.exp(-squares / (2 * sigma**2)), _LEAST_WEIGHT)
    upper = sparse.csr_array((weights, (one, other)), links.shape)
    return upper + upper.T


def with_noise(graph: Graph, epsilon: float, place: str, generator: np.random.Generator) -> Graph:
    """One draw of Laplace(1/ε) for each of the "edges", or for each of all "pairs"."""
    if math.isinf(epsilon):
        return graph
    if place == "edges":
        upper = sparse.triu(graph, format="csr")
        noisy = upper.data + generator.laplace(0, 1 / epsilon, upper.nnz)
        upper.data = np.clip(noisy, LEAST_NOISY_WEIGHT, 1)
    else:
        noisy = graph.toarray() + generator.laplace(0, 1 / epsilon, graph.shape)
        upper = sparse.csr_array(np.triu(np.clip(noisy, 0, 1), 1))
    return upper + upper.T


def _most_central(points: Floats, part: Ints) -> Ints:
    """The point of each part that is nearest to the part's mean."""
    means = group_means(points, np.ones(len(points)), part)
    order = np.argsort(((points - means[part]) ** 2).sum(axis=1), kind="stable")
    return order[np.unique(part[order], return_index=True)[1]]
