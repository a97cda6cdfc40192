"""The four methods that label a row by its nearest cell, and reclustering."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from privclust import (
    PrivateAffinityPropagation,
    PrivateAgglomerativeClustering,
    PrivateDBSCAN,
    PrivateKMeans,
    PrivateSpectralClustering,
    Release,
)
from privclust.errors import ParameterError
from privclust.estimators.clusterers import ESTIMATORS

pytestmark = pytest.mark.filterwarnings(
    "ignore::privclust.PrivclustWarning", "error::RuntimeWarning"
)

SHAPES = [PrivateSpectralClustering, PrivateDBSCAN]
METHODS = [*SHAPES, PrivateAffinityPropagation, PrivateAgglomerativeClustering]
BLOBS, BLOB_OF = make_blobs(10_000, 6, centers=5, random_state=0)
MOONS, MOON_OF = make_moons(4000, noise=0.06, random_state=0)
BOX, FRAME = (-15, 15), ([-1.3, -0.8], [2.3, 1.3])


@pytest.mark.parametrize("method", METHODS)
def test_blobs_are_found_and_a_saved_release_predicts_them(method, tmp_path):
    model = method(bounds=BOX, random_state=0).fit(BLOBS)
    assert adjusted_rand_score(model.labels_, BLOB_OF) > 0.98
    sizes, margin = np.bincount(model.labels_ + 1)[1:], max(model.release_.size_margins)
    assert model.release_.sizes == pytest.approx(sizes, abs=1.5 * margin)
    model.release_.save(tmp_path / "release.json")
    assert (Release.load(tmp_path / "release.json").predict(BLOBS) == model.labels_).all()


@pytest.mark.parametrize("method", SHAPES)
@pytest.mark.parametrize("bounds", [(-1.3, 1.3), None])
def test_rings_are_followed(method, bounds):
    rows, truth = make_circles(6000, noise=0.04, factor=0.5, random_state=0)
    assert (
        adjusted_rand_score(method(bounds=bounds, random_state=0).fit_predict(rows), truth) > 0.98
    )


def test_dbscan_marks_far_rows_and_obeys_a_given_threshold():
    sparse = np.random.default_rng(0).normal([2, 1], 0.1, (150, 2))
    rows = np.vstack([MOONS, sparse])
    strict, lax = (
        PrivateDBSCAN(eps=0.04, min_samples=least, epsilon=5, bounds=FRAME, random_state=0).fit(
            rows
        )
        for least in (65, 10)
    )
    assert (strict.predict([[2, 1], [-1.3, -0.8]]) == -1).all()
    assert lax.n_clusters_ == 3
    assert lax.predict([[2, 1], [-1.3, -0.8]]).tolist() == [2, -1]
    none = PrivateDBSCAN(min_samples=1e9).recluster(lax.release_)
    assert "Lower min_samples" in " ".join(none.notes)


def test_exemplars_are_cells_and_non_convergence_is_reported():
    release = PrivateAffinityPropagation(bounds=BOX, random_state=0).publish(BLOBS)
    assert sorted(release.cell_labels[release.exemplars]) == [0, 1, 2, 3, 4]
    assert not release.notes
    assert "not converged" in PrivateAffinityPropagation(max_iter=2).recluster(release).notes[-1]


@pytest.mark.parametrize("linkage", ["ward", "complete", "single"])
def test_the_tree_is_a_valid_linkage(linkage):
    model = PrivateAgglomerativeClustering(5, linkage=linkage, bounds=BOX, random_state=0).fit(
        BLOBS
    )
    assert is_valid_linkage(np.array(model.release_.tree))
    assert adjusted_rand_score(model.labels_, BLOB_OF) > 0.98


def test_more_parts_than_clusters_is_said():
    release = PrivateSpectralClustering(bounds=BOX, random_state=0).publish(BLOBS[:, :3] * 1.2)
    assert "unconnected parts" in PrivateSpectralClustering(1).recluster(release).notes[-1]


@pytest.mark.parametrize("method", [*METHODS, PrivateKMeans])
def test_reclustering_keeps_the_summary_and_the_guarantee(method):
    for release in (
        PrivateKMeans(2, bounds=BOX).publish(BLOBS),
        PrivateDBSCAN(bounds=FRAME, random_state=0).publish(MOONS),
    ):
        again = method().recluster(release)
        assert (ESTIMATORS[again.method], again.guarantee) == (method, release.guarantee)
        assert again.summary == release.summary


def test_reclustering_finds_what_the_first_method_could_not():
    two = PrivateKMeans(2, bounds=BOX, random_state=0).publish(BLOBS)
    assert adjusted_rand_score(PrivateKMeans(5).recluster(two).predict(BLOBS), BLOB_OF) > 0.98
    assert sum(PrivateKMeans(5).recluster(two).sizes) == pytest.approx(len(BLOBS), rel=0.01)
    coarse = PrivateKMeans(2, bounds=FRAME, random_state=0).publish(MOONS)
    assert "no grid" in PrivateSpectralClustering(2).recluster(coarse).notes[1]
    grid = PrivateDBSCAN(bounds=FRAME, random_state=0).publish(MOONS)
    assert (
        adjusted_rand_score(PrivateSpectralClustering(2).recluster(grid).predict(MOONS), MOON_OF)
        > 0.98
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("epsilon", [1e-6, 1, 1e4])
@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize(
    "count, value, bounds",
    [(0, 0, BOX), (3, 1, BOX), (3000, 1, BOX), (99, 1, (1, 1)), (99, np.nan, BOX)],
)
def test_odd_tables_give_a_release(method, epsilon, width, count, value, bounds):
    rows = np.full((count, width), value)
    model = method(epsilon=epsilon, bounds=bounds, random_state=0).fit(rows)
    assert len(set(model.labels_)) == min(count, 1)
    assert Release.model_validate_json(model.release_.model_dump_json()) == model.release_


@pytest.mark.parametrize("method", [PrivateSpectralClustering, PrivateAgglomerativeClustering])
def test_fewer_distinct_rows_than_k_is_said(method):
    release = method(20, bounds=BOX, random_state=0).publish(np.ones((30, 2)))
    assert "of the 20 clusters" in " ".join(release.notes)


@pytest.mark.parametrize(
    "model",
    [
        PrivateDBSCAN(eps=0),
        PrivateDBSCAN(min_samples="5"),
        PrivateAffinityPropagation(damping=1),
        PrivateAffinityPropagation(preference=3),
        PrivateAgglomerativeClustering(linkage="wart"),
        PrivateSpectralClustering(0),
        PrivateSpectralClustering(epsilon=np.inf),
    ],
)
def test_bad_parameters_are_refused(model):
    with pytest.raises(ParameterError, match="must be"):
        model.fit(MOONS)


NOT_FOR_PRIVATE_DATA = {
    "check_estimators_empty_data_messages": "refusing an empty table would reveal its exact size",
    "check_dtype_object": "an unreadable cell is missing: one cell must not decide a run",
}
NOT_FOR_A_GRID = {"check_clustering": "its 50 rows make a grid of only 5 × 5 bins"}


@parametrize_with_checks(
    [method(epsilon=1e4, bounds=(-5, 5), random_state=0) for method in ESTIMATORS.values()],
    expected_failed_checks=lambda model: (
        NOT_FOR_PRIVATE_DATA | (NOT_FOR_A_GRID if type(model) in SHAPES else {})
    ),
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_the_last_round_takes_what_is_left_however_the_plan_moves():
    """Few rows make the planned rounds waver, and few patterns make rounds repeat."""
    patterns = np.random.default_rng(0).random((100, 4))
    for seed in range(60):
        rows, epsilon = (200, 0.5 + seed / 20) if seed % 6 else (20_000, 200)
        model = PrivateAgglomerativeClustering(
            4, epsilon=epsilon, delta=0, describe_share=0, bounds=(0, 1), random_state=seed
        )
        draws = model.publish(patterns[np.arange(rows) % 100]).guarantee.draws
        assert sum(draw.cost for draw in draws) == pytest.approx(epsilon)
        assert min(draw.cost for draw in draws) > 5e-4 * epsilon


@pytest.mark.parametrize("seed", range(8))
def test_a_range_that_is_thinly_filled_is_not_taken_for_a_loose_one(seed):
    rows, truth = make_moons(4000, noise=0.1, random_state=seed)
    box = rows.min(axis=0), rows.max(axis=0)
    model = PrivateDBSCAN(epsilon=2, bounds=box, random_state=seed).fit(rows)
    assert not any(each.focus for each in model.release_.bounds)
    assert adjusted_rand_score(truth, model.labels_) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_affinity_does_not_cut_a_group_in_one_column(seed):
    rows, truth = make_blobs(2000, centers=[[0], [9]], random_state=seed)
    model = PrivateAffinityPropagation(bounds=(-4, 13), random_state=seed).fit(rows)
    assert adjusted_rand_score(truth, model.labels_) > 0.99
