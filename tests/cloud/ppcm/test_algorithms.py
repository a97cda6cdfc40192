import tracemalloc

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_blobs

from privclust.cloud.ppcm.dbscan import dbscan
from privclust.cloud.ppcm.kmeans import lloyd
from privclust.cloud.ppcm.linkage import single


@pytest.mark.parametrize("width", [1, 3, 20])
def test_single_linkage_is_scipys(width):
    rows = np.random.default_rng(width).normal(size=(400, width))
    np.testing.assert_allclose(single(rows), linkage(rows, "single"))


@pytest.mark.parametrize("min_samples", [1, 4, 30, 1000])
@pytest.mark.parametrize("radius", [0.5, 3.0, 10.0])
@pytest.mark.parametrize("width", [1, 2, 4])
def test_dbscan_gives_scikit_learns_labels(width, radius, min_samples):
    generator = np.random.default_rng(width)
    centres = generator.uniform(0, 60, (25, width))
    rows = centres[generator.integers(25, size=600)] + generator.normal(size=(600, width))
    for table in (rows, rows.round()):  # the second has equal rows, and ties at the radius
        expected = DBSCAN(radius, min_samples=min_samples).fit_predict(table)
        assert np.array_equal(dbscan(table, radius, min_samples), expected)


def test_dbscan_lists_no_pairs_on_dense_rows():
    rows = np.random.default_rng(0).random((20_000, 2))
    tracemalloc.start()
    labels = dbscan(rows, 2.0, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not labels.any()
    assert peak < 30e6  # the pairs would take 3 GB


@pytest.mark.parametrize("seed", range(8))
def test_the_shortcut_saves_distances_and_changes_no_label(seed):
    rows = make_blobs(2000, 2 + seed, centers=8, cluster_std=1.5, random_state=seed)[0]
    start = rows[:8].copy()
    start[0] += 1000 * (seed % 2)  # so that a cluster is empty at first
    short, full = (lloyd(rows, start, 300, 0, shortcut) for shortcut in (True, False))
    assert np.array_equal(short.labels, KMeans(8, init=start, n_init=1).fit_predict(rows))
    assert np.array_equal(short.labels, full.labels)
    assert short.distances < full.distances == (full.iterations + 1) * 2000 * 8
