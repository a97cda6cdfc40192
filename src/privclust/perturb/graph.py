"""The spectral papers' graphs: which rows are linked, how strongly, and with what noise."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from sklearn.neighbors import NearestNeighbors

from privclust.clustering.kmeans import group_means
from privclust.clustering.spectral import Graph
from privclust.support.arrays import Floats, Ints

LEAST_NOISY_WEIGHT = 0.001
_LEAST_WEIGHT = 1e-8  # an edge must not vanish by underflow


def nearest_links(points: Floats, neighbours: int) -> Graph:
    """A directed graph, with a 1 from each point to each of its nearest others."""
    search = NearestNeighbors(n_neighbors=min(neighbours, len(points) - 1)).fit(points)
    return sparse.csr_array(search.kneighbors_graph())


def mutual_links(points: Floats, neighbours: int, join: str) -> Graph:
    """Links between points that are among each other's nearest. Such a graph falls into parts.

    `join` links the parts by all the one-way "neighbours" between them, by a minimum spanning
    "tree" of those, or by "none". What is still apart is then joined through its central points,
    as a search of all pairs would be quadratic.
    """
    nearest = nearest_links(points, neighbours)
    links = nearest.minimum(nearest.T)
    if join == "none":
        return links
    part = connected_components(links, directed=False)[1]
    pairs = np.array(nearest.nonzero())
    pairs = pairs[:, part[pairs[0]] != part[pairs[1]]]
    while part.any():
        if join == "tree":
            pairs = _spanning(points, part, pairs)
        bridges = sparse.csr_array((np.ones(pairs.shape[1]), pairs.astype(np.int32)), links.shape)
        links = links.maximum(bridges.maximum(bridges.T))
        part = connected_components(links, directed=False)[1]
        if part.any():
            central = _most_central(points, part)
            pairs, join = central[np.array(nearest_links(points[central], 10).nonzero())], "tree"
    return links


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


def _spanning(points: Floats, part: Ints, pairs: Ints) -> Ints:
    """Those of the pairs of points that make a minimum spanning forest of the parts."""
    lengths = np.linalg.norm(points[pairs[0]] - points[pairs[1]], axis=1)
    pairs = pairs[:, np.argsort(lengths, kind="stable")]
    ends, ranks = np.unique(np.sort(part[pairs], axis=0), axis=1, return_index=True)
    # Ranks from 1 stand for lengths, because SciPy takes a length of 0 for no edge.
    tree = minimum_spanning_tree(sparse.csr_array((ranks + 1, ends), (part.max() + 1,) * 2))
    return np.asarray(pairs[:, tree.data.astype(int) - 1])


def _most_central(points: Floats, part: Ints) -> Ints:
    """The point of each part that is nearest to the part's mean."""
    means = group_means(points, np.ones(len(points)), part)
    order = np.argsort(((points - means[part]) ** 2).sum(axis=1), kind="stable")
    return order[np.unique(part[order], return_index=True)[1]]
