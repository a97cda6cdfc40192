import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import minimize_scalar
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from privclust import PrivateKMeans, PrivclustError, PrivclustWarning, Schema
from privclust.engines.threads import Threads
from privclust.schema.columns import NumberColumn
from privclust.tables.table import Table

pytestmark = pytest.mark.filterwarnings(
    "ignore::privclust.PrivclustWarning", "error::RuntimeWarning"
)

BOX = (-15, 15)
X, TRUTH = make_blobs(6000, 5, centers=4, random_state=3)


def spent_epsilon(guarantee):
    """Priced afresh from each draw's scale, by Canonne, Kamath and Steinke's conversion."""
    ratios = {"laplace": [], "gaussian": []}
    for draw in guarantee.draws:
        ratios[draw.noise].append(draw.sensitivity / draw.scale)
    pure, rho = sum(ratios["laplace"]), sum(r**2 / 2 for r in ratios["gaussian"])
    if not rho:
        return pure

    def converted(a):
        return a * rho + math.log(1 / (guarantee.delta * a)) / (a - 1) + math.log(1 - 1 / a)

    return pure + minimize_scalar(converted, bounds=(1.001, 1e4)).fun


@pytest.mark.parametrize("bounds", [BOX, None])
@pytest.mark.parametrize("delta", [0, 1e-6])
@pytest.mark.parametrize("width", [1, 10, 100])
def test_the_draws_add_up_to_the_budget_and_no_more(width, delta, bounds):
    rows = make_blobs(20_000, width, random_state=0)[0]
    release = PrivateKMeans(3, delta=delta, bounds=bounds, random_state=0).publish(rows)
    guarantee = release.guarantee.model_copy(update={"delta": delta})
    assert 0.999 < spent_epsilon(guarantee) <= 1


def test_real_noise_gives_a_guarantee_and_differs_from_run_to_run():
    first, second = (PrivateKMeans(4, epsilon=2, bounds=BOX).publish(X) for _ in range(2))
    guarantee = first.guarantee
    assert (guarantee.kind, guarantee.epsilon, guarantee.delta) == ("differential-privacy", 2, 1e-6)
    assert "several rows is protected less" in str(guarantee)
    assert spent_epsilon(guarantee) <= 2
    assert first.centers != second.centers


def test_a_seeded_release_is_marked_and_holds_no_seed():
    release = PrivateKMeans(4, bounds=BOX, random_state=918273645).publish(X)
    assert release.guarantee.kind == "none"
    assert release.guarantee.epsilon is None
    assert "918273645" not in release.model_dump_json()


@pytest.mark.parametrize("bounds", [BOX, None])
def test_a_seeded_release_is_the_same_in_any_order_block_size_and_thread_count(bounds):
    def release(rows, size, workers):
        parts = [rows[start : start + size] for start in range(0, len(rows), size)]
        table = Table(
            dict.fromkeys("abcde", NumberColumn()), Threads(workers).blocks([rows[:0], *parts])
        )
        return PrivateKMeans(bounds=bounds, random_state=0).publish(table)

    shuffled = np.random.default_rng(0).permutation(X)
    assert release(X, 6000, 1) == release(shuffled, 77, 4) == release(np.asfortranarray(X), 999, 2)


@pytest.mark.parametrize("bounds", [BOX, None])
@pytest.mark.parametrize("clusters", [4, None])
def test_centres_and_sizes_are_close_to_those_of_plain_kmeans(clusters, bounds):
    model = PrivateKMeans(clusters, bounds=bounds, random_state=0).fit(X)
    plain = KMeans(4, n_init=10, random_state=0).fit(X)
    assert adjusted_rand_score(model.labels_, TRUTH) > 0.99
    assert plain.transform(model.cluster_centers_).min(axis=0).max() < 0.3
    assert model.release_.sizes == pytest.approx([1500] * 4, abs=80)
    assert not model.release_.notes
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_missing_cells_do_not_pull_centres_to_the_middle():
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    model = PrivateKMeans(4, bounds=BOX, random_state=0).fit(holed)
    plain = KMeans(4, n_init=10, random_state=0).fit(X)
    assert plain.transform(model.cluster_centers_).min(axis=0).max() < 0.4


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_read_by_name(frame):
    columns = {"name": ["x"] * len(X), **dict(zip("abcde", X.T, strict=True))}
    schema = Schema(columns={name: {"bounds": BOX} for name in "abcde"})
    model = PrivateKMeans(4, bounds=schema, random_state=0).fit(frame(columns))
    expected = PrivateKMeans(4, bounds=BOX, random_state=0).fit(X)
    assert model.release_.columns == list("abcde")
    reordered = frame(dict(reversed(columns.items())))
    np.testing.assert_array_equal(model.predict(reordered), expected.labels_)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("epsilon", [1e-6, 1, 1e12])
@pytest.mark.parametrize(
    "rows, bounds",
    [
        (np.empty((0, 2)), (0, 1)),
        (np.ones((3, 2)), (0, 1)),
        (np.ones((5000, 2)), (0, 4)),
        (np.ones((500, 2)), (1, 1)),
        (np.full((500, 2), np.nan), (0, 1)),
        (X[:, :2], ([-15, 3], [15, 3])),
    ],
)
def test_odd_tables_give_k_centres_within_bounds(rows, bounds, epsilon, seed):
    model = PrivateKMeans(5, epsilon=epsilon, bounds=bounds, random_state=seed).fit(rows)
    assert model.cluster_centers_.shape == (5, 2)
    assert np.all((model.cluster_centers_ >= bounds[0]) & (model.cluster_centers_ <= bounds[1]))
    assert len(model.labels_) == len(rows)


def test_the_result_says_when_the_noise_cannot_support_k():
    with pytest.warns(PrivclustWarning, match="of the 20 clusters"):
        model = PrivateKMeans(20, bounds=BOX, random_state=0).fit(X[:100])
    assert "raise epsilon" in model.release_.notes[0]


@pytest.mark.parametrize(
    "settings, cause",
    [
        *(({"epsilon": value}, "epsilon") for value in (0, -1, math.nan, math.inf, "1", None)),
        *(({"delta": value}, "delta") for value in (-1e-9, 1, math.nan)),
        *(({"n_clusters": value}, "number of clusters") for value in (0, 2.5, 10**6)),
        ({"bounds": (1, 0)}, "reversed"),
        ({"bounds": (0, math.inf)}, "finite"),
        ({"bounds": ([0, 0], [1, 1])}, "5 columns"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_mistakes_are_named(settings, cause):
    with pytest.raises(PrivclustError, match=cause) as caught:
        PrivateKMeans(**settings).fit(X)
    assert isinstance(caught.value, ValueError)


def test_a_large_table_takes_more_rounds_only_where_its_bounds_are_loose():
    rows, truth = make_blobs(50_000, 5, centers=4, random_state=0)
    tight, loose = (
        PrivateKMeans(4, epsilon=10, bounds=(-15, upper), random_state=0).fit(rows)
        for upper in (15, 1e6)
    )
    assert adjusted_rand_score(truth, loose.labels_) > 0.99
    assert len(loose.release_.guarantee.draws) > len(tight.release_.guarantee.draws)


def test_a_small_far_group_keeps_its_own_segment():
    rows, truth = make_blobs([70_000, 20_000, 6_000, 2_500, 1_000, 500], 8, random_state=0)
    box = rows.min(axis=0), rows.max(axis=0)
    found = (PrivateKMeans(6, bounds=box, random_state=s).fit_predict(rows) for s in range(8))
    assert sum(adjusted_rand_score(truth, labels) > 0.99 for labels in found) >= 7
