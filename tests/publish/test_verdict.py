"""One run says how many groups there are, whether they are real, and how firm each is."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import privclust
from privclust import PrivateDBSCAN, PrivateKMeans, PrivateSpectralClustering, Release

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

METHODS = [
    PrivateKMeans,
    PrivateSpectralClustering,
    privclust.PrivateAgglomerativeClustering,
    privclust.PrivateAffinityPropagation,
    PrivateDBSCAN,
]
BLOBS, TRUTH = make_blobs(6000, centers=10 * np.eye(4), random_state=0)
CLOUD = np.random.default_rng(0).normal(size=(10_000, 5))


def publish(method, rows, *clusters, **settings):
    settings = {"bounds": (rows.min(0), rows.max(0)), "random_state": 0} | settings
    return method(*clusters, **settings).publish(rows)


def noted(release, words):
    return any(words in note for note in release.notes)


@pytest.mark.parametrize("method", METHODS)
def test_clear_groups_are_separate_and_stable(method):
    release = publish(method, BLOBS)
    assert (release.structure, len(release.sizes), release.notes) == ("separate", 4, ())
    assert min(release.stability) > 0.9
    assert not any(release.doubtful)


@pytest.mark.parametrize("method", METHODS)
def test_one_cloud_is_continuous_and_a_note_says_so(method):
    release = publish(method, CLOUD)
    assert release.structure == "continuous"
    assert noted(release, "no separate groups")


def test_slices_of_a_cloud_are_less_stable_than_groups():
    assert np.mean(publish(PrivateKMeans, CLOUD, 4).stability) < 0.75


@pytest.mark.parametrize("method", METHODS)
def test_the_single_rows_of_a_small_cloud_are_no_groups_at_a_large_epsilon(method):
    assert publish(method, CLOUD[:200, :4], epsilon=1000).structure != "separate"


def test_too_much_noise_leaves_it_unclear():
    assert publish(PrivateKMeans, CLOUD[:300], 3, epsilon=0.3).structure == "unclear"


@pytest.mark.parametrize("epsilon", [0.1, 0.5])
def test_a_column_of_zeros_with_a_thin_tail_is_not_taken_for_a_loose_one(epsilon):
    rows = np.random.default_rng(0).random((30_000, 3))
    rows[1500:, 0] = 0
    for seed in range(5):
        model = PrivateKMeans(2, epsilon=epsilon, bounds=(0, 1), random_state=seed)
        assert not model.publish(rows).bounds[0].focus


@pytest.mark.parametrize("method", [PrivateDBSCAN, PrivateSpectralClustering])
def test_the_clipped_tail_of_a_skewed_cloud_is_no_group(method):
    release = publish(method, np.random.default_rng(0).lognormal(0, 0.9, (30_000, 2)))
    assert release.bounds[0].focus
    assert release.structure == "continuous"


@pytest.mark.parametrize("method", [PrivateKMeans, PrivateSpectralClustering])
def test_a_third_segment_of_two_points_gets_a_note(method):
    release = publish(method, np.array([[1.0, 1], [9, 9]] * 500), 3, bounds=(0, 10))
    assert release.doubtful == [False, False, True]
    assert noted(release, "The noise alone could have made segment 2.")
    assert noted(release, "only 2 of the 3")


def test_a_hundred_groups_are_counted_and_their_number_scores_best():
    centres = np.argwhere(np.ones((10, 10)))
    rows, _ = make_blobs(100_000, centers=centres, cluster_std=0.05, random_state=0)
    release = publish(PrivateKMeans, rows, bounds=(-1, 10))
    assert len(release.sizes) == pytest.approx(100, abs=3)
    assert max(release.scores, key=lambda each: each[1])[0] == pytest.approx(100, abs=5)


def test_the_verdict_is_stored_and_a_given_number_has_no_scores(tmp_path):
    release = publish(PrivateKMeans, BLOBS, 6)
    release.save(tmp_path / "release.json")
    saved = Release.load(tmp_path / "release.json")
    assert (saved.structure, saved.stability, saved.scores) == ("separate", release.stability, [])
    assert noted(saved, "Only 4 groups stand apart")


def test_unevenly_loose_bounds_lose_no_group_and_clip_no_mean():
    rows, truth = make_blobs(6000, centers=[[5, 5], [5, 15], [15, 5], [15, 15]], random_state=0)
    release = publish(PrivateKMeans, rows, 4, bounds=([0, 0], [20, 2000]))
    labels = release.predict(rows)
    assert adjusted_rand_score(truth, labels) > 0.99
    assert release.description.bounds["column_2"].upper == 2000


def test_yes_and_no_answers_alone_show_their_classes():
    generator = np.random.default_rng(0)
    truth = generator.integers(4, size=5000)
    odd, early = np.arange(10) % 2 == 1, np.arange(10) < 5
    chances = np.where([odd, ~odd, early, ~early], 0.9, 0.1)
    frame = pl.from_numpy(np.where(generator.random((5000, 10)) < chances[truth], "yes", "no"))
    schema = {"columns": {name: {"categories": ["no", "yes"]} for name in frame.columns}}
    release = PrivateKMeans(4, schema=schema, random_state=0).publish(frame)
    assert adjusted_rand_score(truth, release.predict(frame)) > 0.8


def test_a_wide_table_gains_from_being_searched_along_its_main_directions(monkeypatch):
    generator = np.random.default_rng(0)
    flat, truth = make_blobs(6000, 8, centers=40, cluster_std=0.7, random_state=0)
    rows = flat @ generator.normal(size=(8, 200)) + generator.normal(size=(6000, 200))

    def score():
        return adjusted_rand_score(truth, publish(PrivateKMeans, rows, 40).predict(rows))

    projected = score()
    monkeypatch.setattr("privclust.publish.summary.projecting._PROJECTION_SIGNAL", 0)
    assert projected > score() + 0.05


@pytest.mark.parametrize("method", [PrivateKMeans, privclust.PrivateAgglomerativeClustering])
@pytest.mark.parametrize("shape", ["normal", "skewed", "ages", "line"])
def test_one_cloud_along_a_line_has_no_separate_groups(method, shape):
    rng = np.random.default_rng(0)
    rows = {
        "normal": rng.normal(size=(3000, 1)),
        "skewed": rng.lognormal(0, 0.5, (3000, 1)),
        "ages": np.rint(18 + rng.gamma(3, 7, (5000, 1))),
        "line": rng.normal(size=(5000, 1)) + rng.normal(0, 0.03, (5000, 5)),
    }[shape]
    verdicts = [method(4, random_state=seed).publish(rows).structure for seed in range(5)]
    assert verdicts.count("separate") <= 1
