"""The one spectral embedding: the smallest eigenpairs of a sparse graph's Laplacian."""

from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh, splu

from privclust.support.arrays import Floats

Graph: TypeAlias = Any
"""A symmetric SciPy sparse matrix of weights from 0."""

_DENSE_NODES = 300
_NARROW_NODES = 1000
_SPARE_PAIRS = 2  # Lanczos is slow to see the second of two equal eigenvalues


def spectral_embedding(
    graph: Graph, count: int, masses: Floats | None = None
) -> tuple[Floats, Floats]:
    """The `count` smallest eigenvalues of M^(-1/2)·(D − W)·M^(-1/2), and a vector for each.

    M holds `masses`, or else the degrees. Each component of the graph, an isolated node too, has
    an eigenvalue of 0; the heaviest comes first. There are at most as many pairs as nodes.

    >>> path = sparse.csr_array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> spectral_embedding(path, 3)[0].round(6).tolist()
    [0.0, 1.0, 2.0]
    """
    graph = sparse.csr_array(graph > 0).multiply(graph).astype(np.float64).tocsr()
    graph.eliminate_zeros()  # a stored zero would count as an edge
    masses = graph.sum(axis=1) if masses is None else np.asarray(masses, np.float64)
    roots = np.sqrt(np.where(masses > 0, masses, 1))
    matrix = laplacian(graph, masses)
    count = min(count, len(masses))
    components, component = connected_components(graph, directed=False)

    # Components are solved apart, because an iterative solver misses repeated eigenvalues.
    pairs = []
    for index in np.argsort(-np.bincount(component, masses), kind="stable")[:count]:
        nodes = np.flatnonzero(component == index)
        wanted = min(len(nodes), 1 + count - components)
        if wanted > 1:
            values, vectors = _smallest(matrix[nodes][:, nodes], wanted)
        else:
            values, vectors = np.zeros(1), unit_rows(roots[None, nodes]).T
        pairs += [
            (max(value, 0.0) if rank else 0.0, rank, nodes, vectors[:, rank])
            for rank, value in enumerate(values)
        ]
    pairs = sorted(pairs, key=lambda pair: pair[:2])[:count]
    embedding = np.zeros((len(masses), count))
    for column, (_, _, nodes, vector) in enumerate(pairs):
        embedding[nodes, column] = vector * np.sign(vector[np.abs(vector).argmax()])
    return np.array([pair[0] for pair in pairs]), embedding


def laplacian(graph: Graph, masses: Floats) -> Graph:
    """M^(-1/2)·(D − W)·M^(-1/2), where a mass of 0 counts as 1."""
    shrink = sparse.diags_array(np.where(masses > 0, masses, 1) ** -0.5)
    return (shrink @ (sparse.diags_array(graph.sum(axis=1)) - graph) @ shrink).tocsr()


def unit_rows(vectors: Floats) -> Floats:
    """Each row at length 1. A row of zeros stays as it is.

    >>> unit_rows(np.array([[3.0, 4.0], [0.0, 0.0]])).tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    """
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def _smallest(matrix: Graph, count: int) -> tuple[Floats, Floats]:
    """The smallest eigenpairs of one component, ascending."""
    size = matrix.shape[0]
    if size <= max(_DENSE_NODES, 5 * count):
        values, vectors = eigh(matrix.toarray(), subset_by_index=(0, count - 1))
    else:
        values, vectors = _iterate(matrix, count + _SPARE_PAIRS)
    order = np.argsort(values)[:count]
    return values[order], vectors[:, order]


def _iterate(matrix: Graph, count: int) -> Any:
    """Lanczos suits graphs of many dimensions, whose factors are dense; inversion suits the rest.

    The widest ring of nodes around one node tells them apart, as it cuts the graph in two.
    """
    size, top = matrix.shape[0], matrix.diagonal().max()
    identity = sparse.eye_array(size)
    start = np.random.default_rng(0).uniform(-1, 1, size)
    hops = dijkstra(matrix != 0, indices=0, unweighted=True)
    if np.unique(hops, return_counts=True)[1].max() > _NARROW_NODES:
        with suppress(ArpackError):
            flipped, basis = 2 * top * identity - matrix, max(40, 2 * count + 1)
            values, vectors = eigsh(
                flipped, count, which="LA", v0=start, ncv=basis, tol=1e-9, maxiter=1000
            )
            return 2 * top - values, vectors
    shift = 1e-10 * top
    factors = splu(
        (matrix + shift * identity).tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    inverse = LinearOperator(matrix.shape, factors.solve, dtype=np.float64)
    return eigsh(matrix, count, sigma=-shift, OPinv=inverse, v0=start, tol=1e-10)
