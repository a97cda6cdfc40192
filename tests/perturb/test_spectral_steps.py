"""Each step of DP-SC and IDP-SC, against a plain calculation on dense matrices."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components, laplacian, minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from privclust.perturb import adaptive
from privclust.perturb.graph import gaussian_weights, mutual_links, with_noise

POINTS = np.random.default_rng(0).normal(size=(120, 3))
DISTANCES = cdist(POINTS, POINTS)


def near(count):
    ranks = DISTANCES.argsort(axis=1).argsort(axis=1)
    return (ranks > 0) & (ranks <= count)


def test_the_mutual_kernel():
    graph = gaussian_weights(POINTS, mutual_links(POINTS, 4, "none"), 0.9)
    assert np.allclose(graph.toarray(), np.exp(-(DISTANCES**2) / 1.62) * (near(4) & near(4).T))


def test_joining_by_neighbours_restores_the_links_between_parts():
    mutual = near(4) & near(4).T
    part = connected_components(mutual)[1]
    expected = mutual | ((near(4) | near(4).T) & (part != part[:, None]))
    assert np.array_equal(mutual_links(POINTS, 4, "neighbours").toarray(), expected)


def test_joining_by_a_tree_adds_the_least_length():
    mutual = near(4) & near(4).T
    parts, part = connected_components(mutual)
    members = [part == index for index in range(parts)]
    gaps = [[DISTANCES[one][:, other].min() for one in members] for other in members]
    added = np.triu(mutual_links(POINTS, 4, "tree").toarray() - mutual)
    assert added.sum() == parts - 1 > 3
    assert (added * DISTANCES).sum() == pytest.approx(minimum_spanning_tree(gaps).sum())


@pytest.mark.parametrize("join", ["neighbours", "tree"])
def test_far_groups_of_equal_points_are_joined(join):
    points = np.repeat(np.vstack([POINTS[:20], POINTS[:20] + 100]), 8, axis=0)
    assert connected_components(mutual_links(points, 3, join))[0] == 1


@pytest.mark.parametrize("place", ["edges", "pairs"])
def test_the_noise_is_one_laplace_draw_for_each_weight(place):
    edges = near(30) & near(30).T
    noisy = with_noise(sparse.csr_array(edges / 2), 50, place, np.random.default_rng(0)).toarray()
    assert np.array_equal(noisy, noisy.T)
    assert not noisy.diagonal().any()
    # One seed in a thousand would fail this.
    assert stats.kstest(noisy[np.triu(edges)], stats.laplace(0.5, 1 / 50).cdf).pvalue > 0.001
    assert (noisy[~edges] > 0).mean() == pytest.approx(0.5 if place == "pairs" else 0, abs=0.03)


def test_no_noise_removes_an_edge():
    edges = near(5) & near(5).T
    noisy = with_noise(sparse.csr_array(edges / 2), 0.1, "edges", np.random.default_rng(0))
    assert np.array_equal(noisy.toarray() > 0, edges)
    assert (noisy.data.min(), noisy.data.max()) == (0.001, 1)


@pytest.mark.parametrize("centres", [1, 3, 5, 12])
def test_ke_is_the_first_gap_above_the_mean(centres):
    points, _ = make_blobs(180, 6, centers=centres, random_state=0)
    graph = mutual_links(points, 10, "neighbours")
    values = np.linalg.eigvalsh(laplacian(graph.toarray(), normed=True))
    first = 1 + np.argmax(np.diff(values) > np.diff(values).mean())
    assert adaptive.eigengap_count(graph, values[:9]) == np.clip(first, 2, 8)


@pytest.mark.parametrize("centres", [2, 4, 6])
def test_ks_is_the_first_small_drop(centres):
    points, _ = make_blobs(240, centers=100 * np.eye(centres), random_state=0)
    errors = [KMeans(k, n_init=3, random_state=0).fit(points).inertia_ for k in range(1, 9)]
    first = 1 + np.argmax(-np.diff(errors) < errors[0] / 8)
    assert adaptive.elbow_count(points, 8, np.random.default_rng(0)) == first == centres


def test_outliers_are_tested_in_the_directions_that_vary_and_imputed():
    inverse = np.linalg.inv(np.cov(POINTS.T))
    distances = cdist(POINTS, [POINTS.mean(axis=0)], "mahalanobis", VI=inverse)[:, 0]
    flagged = distances**2 > stats.chi2.ppf(0.975, 3)
    assert flagged.any()
    assert np.array_equal(adaptive.outliers(np.c_[POINTS, np.ones(120), POINTS[:, 0]]), flagged)
    expected = POINTS.copy()
    for row in np.flatnonzero(flagged):
        expected[row] = POINTS[~flagged][DISTANCES[row, ~flagged].argsort()[:5]].mean(axis=0)
    assert np.allclose(adaptive.imputed(POINTS, flagged), expected)


def test_the_start_is_the_median_of_topsis_then_far_points():
    # The columns have lengths 5 and 50, so the points become (0, 0.8), (0.6, 0) and (0.8, 0.6).
    points = np.array([[0.0, 40], [3, 0], [4, 30]])
    assert adaptive.topsis_scores(points) == pytest.approx([0.5, 0.6 / (0.6 + 0.68**0.5), 1 / 1.2])
    start = adaptive.topsis_start(np.repeat(points, 9, axis=0), 3, np.random.default_rng(0))
    assert start[0].tolist() == [0, 40]
    assert sorted(start.tolist()) == points.tolist()
