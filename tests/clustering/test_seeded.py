import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from privclust.clustering.seeded import DensityKMeans, density_seeds
from privclust.errors import PrivclustError


def test_a_dense_distant_row_comes_before_the_farthest():
    rows = np.array([[100.0]] + [[50.0]] * 3 + [[0.0]] * 30)
    assert density_seeds(rows, 3).ravel().tolist() == [0, 50, 100]


def test_a_large_table_is_seeded_from_a_sample():
    rows, classes = make_blobs(100_000, 6, centers=5, random_state=0)
    model = DensityKMeans(5).fit(rows)
    assert adjusted_rand_score(classes, model.labels_) > 0.99
    assert (model.predict(rows[:100]) == model.labels_[:100]).all()


@pytest.mark.parametrize(
    ("clusters", "rows", "cause"),
    [(3, [[1], [2]], "fewer"), (None, [[1]], "whole number"), (1, [[np.nan]], "NaN")],
)
def test_bad_input(clusters, rows, cause):
    with pytest.raises(PrivclustError, match=cause):
        DensityKMeans(clusters).fit(rows)


def test_extra_starts_keep_a_stray_row_from_taking_a_cluster():
    groups = np.arange(1000) % 2
    rows = np.random.default_rng(0).normal(np.array([[0, 0], [1, 0]])[groups], 0.002)
    rows[0] = 0.5, 9
    assert np.bincount(DensityKMeans(2).fit_predict(rows)).min() == 1
    labels = DensityKMeans(2, extra_starts=10).fit_predict(rows)
    assert (labels[1:] == labels[1]).tolist() == (groups[1:] == 1).tolist()
