import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import eigvalsh
from sklearn.neighbors import kneighbors_graph

from privclust.clustering.spectral import spectral_embedding


def path(size):
    return sparse.diags_array([np.ones(size - 1)] * 2, offsets=[-1, 1], shape=(size, size))


def neighbours(rows, width):
    graph = kneighbors_graph(np.random.default_rng(0).normal(size=(rows, width)), 12)
    return graph + graph.T


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "graph",
    [neighbours(40, 2), neighbours(600, 2), sparse.block_diag([path(400), path(400), path(3)])],
)
def test_the_pairs_are_those_of_the_dense_matrix(graph, weighted):
    dense = graph.toarray()
    masses = np.random.default_rng(1).uniform(1, 50, len(dense)) if weighted else dense.sum(axis=1)
    matrix = (np.diag(dense.sum(axis=1)) - dense) / np.sqrt(np.outer(masses, masses))
    values, vectors = spectral_embedding(graph, 7, masses if weighted else None)
    assert values == pytest.approx(eigvalsh(matrix)[:7], abs=1e-9)
    assert np.allclose(matrix @ vectors, vectors * values, atol=1e-7)
    assert np.allclose(vectors.T @ vectors, np.eye(7), atol=1e-7)


def test_a_graph_of_many_dimensions_agrees_too():
    graph = neighbours(1600, 30)
    expected = eigvalsh(sparse.csgraph.laplacian(graph.toarray(), normed=True))[:5]
    assert spectral_embedding(graph, 5)[0] == pytest.approx(expected, abs=1e-8)


def test_a_grid_has_its_known_and_repeated_eigenvalues_every_time():
    grid = sparse.kronsum(path(64), path(64))
    line = 2 - 2 * np.cos(np.pi * np.arange(64) / 64)
    values, vectors = spectral_embedding(grid, 12, np.ones(64**2))
    assert values == pytest.approx(np.sort(np.add.outer(line, line).ravel())[:12], abs=1e-9)
    assert np.array_equal(vectors, spectral_embedding(grid, 12, np.ones(64**2))[1])


def test_the_heaviest_components_come_first():
    values, vectors = spectral_embedding(sparse.block_diag([path(2), [[0]], path(4), path(3)]), 2)
    assert values.tolist() == [0, 0]
    assert [np.flatnonzero(column).tolist() for column in vectors.T] == [[3, 4, 5, 6], [7, 8, 9]]


@pytest.mark.parametrize("size", [1, 3])
def test_isolated_nodes_each_have_a_zero(size):
    values, vectors = spectral_embedding(sparse.csr_array((size, size)), 5)
    assert not values.any()
    assert np.array_equal(vectors, np.eye(size))
