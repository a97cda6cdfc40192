import itertools

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score, silhouette_score

from privclust.clustering.hierarchy import cut, ward
from privclust.clustering.kmeans import group_means, weighted_kmeans
from privclust.clustering.microclusters import Microclusters
from privclust.clustering.scaling import Scaler


@pytest.mark.parametrize("width", [1, 3, 20])
def test_wards_tree_is_scipys(width):
    rows = np.random.default_rng(width).normal(size=(400, width))
    np.testing.assert_allclose(ward(rows, np.ones(400)), linkage(rows, "ward"))


def test_ward_is_scipys_ward_on_repeated_points():
    generator = np.random.default_rng(0)
    points, weights = generator.normal(size=(40, 3)), generator.integers(1, 5, 40)
    tree, expected = ward(points, weights), linkage(points.repeat(weights, axis=0), "ward")
    np.testing.assert_allclose(tree[:, 2], expected[-39:, 2])
    labels = cut(tree, 6).repeat(weights)
    assert adjusted_rand_score(labels, fcluster(expected, 6, "maxclust")) == 1


@pytest.mark.parametrize("seed", range(5))
def test_kmeans_finds_the_optimum_that_brute_force_finds(seed):
    generator = np.random.default_rng(seed)
    points, weights = generator.normal(size=(7, 2)), generator.uniform(1, 20, 7)

    def cost(labels):
        return weights @ ((points - group_means(points, weights, labels)[labels]) ** 2).sum(axis=1)

    splits = (np.array(s) for s in itertools.product(range(3), repeat=7) if len(set(s)) == 3)
    best = min(map(cost, splits))
    assert cost(weighted_kmeans(points, weights, 3, generator)) == pytest.approx(best)


def test_equal_points_leave_no_cluster_empty():
    labels = weighted_kmeans(np.ones((6, 2)), np.ones(6), 4, np.random.default_rng(0))
    assert set(labels) == {0, 1, 2, 3}


def test_merged_microclusters_have_the_mean_and_spread_of_their_rows():
    rows = np.random.default_rng(0).normal(size=(300, 2))
    labels = (rows[:, 0] > 0).astype(int)
    single = Microclusters(rows, np.ones(300), *np.zeros((3, 300)))
    whole = single.merged(labels).merged(np.zeros(2, int))
    np.testing.assert_allclose(whole.centres[0], rows.mean(axis=0))
    assert whole.radii[0] ** 2 == pytest.approx(rows.var(axis=0).sum())
    assert single.silhouettes([labels])[0] == pytest.approx(
        silhouette_score(rows, labels), abs=0.01
    )


@pytest.mark.parametrize("width", [1, 4, 7])
def test_nearest_centre_skips_missing_cells_and_clips(width):
    generator = np.random.default_rng(width)
    rows = generator.uniform(-2, 12, (700, width))
    rows[generator.random(rows.shape) < 0.2] = np.nan
    rows[0, 0] = np.inf
    centres = generator.random((9, width))
    scaled = np.clip(rows / 10, 0, 1)
    expected = np.nansum((scaled[:, None] - centres) ** 2, axis=2).argmin(axis=1)
    tiles = Scaler(np.zeros(width), np.full(width, 10.0)).tiles(rows)
    np.testing.assert_array_equal(tiles.nearest(centres), expected)


def test_scaling_survives_the_widest_and_the_narrowest_bounds():
    scaler = Scaler(np.array([-1e308, 3.0]), np.array([1e308, 3.0]))
    scaled = scaler.scale(np.array([[0.0, 9.0], [1e308, 3.0]]))
    np.testing.assert_allclose(scaled, [[0.5, 0], [1, 0]])
    np.testing.assert_allclose(scaler.unscale(scaled) / [1e308, 1], [[0, 3], [1, 3]], atol=1e-12)
