import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from privclust import PrivateKMeans, Schema
from privclust.curator.curator import Terms
from privclust.curator.table import TableCurator
from privclust.errors import TooFewRowsError
from privclust.publish.prepare.steps import Needs, prepare


def estimated(rows, bounds=None):
    return PrivateKMeans(2, bounds=bounds, random_state=0).publish(rows)


@pytest.mark.parametrize(
    "middle, spread", [(0, 1), (37, 0.5), (-400, 30), (2008, 1), (1e-7, 1e-8), (1.7e9, 1e7)]
)
def test_estimated_bounds_are_tight_and_ignore_an_outlier(middle, spread):
    rows = np.random.default_rng(0).normal(middle, spread, (20_000, 1))
    rows[0] = 1e15
    (bounds,) = estimated(rows).bounds
    assert bounds.source == "estimated"
    assert middle - 8 * spread < bounds.lower < middle - 2 * spread
    assert middle + 2 * spread < bounds.upper < middle + 8 * spread


def test_a_large_minority_beyond_a_gap_is_kept():
    rows = np.where(np.arange(20_000) < 1000, 5000.0, 0)[:, None]
    (bounds,) = estimated(rows).bounds
    assert bounds.lower <= 0
    assert 5000 <= bounds.upper < 7000


def test_declared_constant_and_empty_columns_stand_beside_estimated_ones():
    rows = np.random.default_rng(0).random((5000, 4)) * [1, 1, 0, np.nan] + [0, 0, 7, 0]
    schema = Schema(columns={"a": {"bounds": (-3, 3)}, "b": {}, "c": {}, "d": {}})
    release = estimated(rows, schema)
    assert [b.source for b in release.bounds] == ["declared", "estimated", "estimated", "unknown"]
    assert (release.bounds[0].lower, release.bounds[0].upper) == (-3, 3)
    assert release.centers[0][2] == pytest.approx(7, abs=0.01)
    assert "'d'" in release.notes[0]


@pytest.mark.parametrize("rows", [np.ones((20, 6)), np.full((5000, 2), np.nan)])
def test_too_little_data_shows_how_to_declare_bounds(rows):
    with pytest.raises(TooFewRowsError, match=r"bounds=\(lower, upper\)"):
        estimated(rows)


def visits(people=3000):
    generator = np.random.default_rng(0)
    who = np.repeat(np.arange(people), 3 + generator.poisson(4, people))
    wards = generator.choice([*"abcdefg"], len(who), p=[0.01, 0.04, 0.15, 0.2, 0.2, 0.2, 0.2])
    return pl.DataFrame({"who": who, "ward": wards})


def test_whether_someone_ever_did_is_from_0_to_1_at_no_cost():
    columns = {ward: {"where": {"ward": ward}, "aggregate": "any"} for ward in "abc"}
    model = PrivateKMeans(2, schema={"person": "who", "columns": columns}, random_state=0)
    release = model.publish(visits())
    assert [(b.lower, b.upper) for b in release.bounds] == [(0, 1)] * 3
    assert not any("magnitude" in draw.purpose for draw in release.guarantee.draws)


def test_counts_start_at_0():
    columns = {"visits": {"aggregate": "count"}, "wards": {"from": "ward", "aggregate": "distinct"}}
    model = PrivateKMeans(2, schema={"person": "who", "columns": columns}, random_state=0)
    visited, wards = model.publish(visits()).bounds
    assert visited.lower == wards.lower == 0
    assert 10 < visited.upper < 25
    assert 5 < wards.upper < 12


def limits(rows, seed):
    curator = TableCurator(rows, None, Terms.of(1, None, "test", None, seed))
    return np.array([(b.lower, b.upper) for b in prepare(curator, Needs()).bounds.values()]).T


def test_estimated_bounds_do_not_stray_a_whole_range_from_the_values():
    rows = np.random.default_rng(0).normal([45, 170, 80, 70], [8, 9, 14, 10], (25_000, 4)).round()
    span = np.ptp(rows, axis=0)
    for seed in range(150):
        lower, upper = limits(rows, seed)
        assert np.all((lower > rows.min(axis=0) - span) & (upper < rows.max(axis=0) + span))
        assert np.mean((rows < lower) | (rows > upper)) < 0.02


def test_a_small_far_minority_is_still_taken_in():
    rows = np.random.default_rng(0).normal(50, 5, (10_000, 5))
    rows[:300, 0] = 400
    assert sum(400 <= limits(rows, seed)[1, 0] < 800 for seed in range(20)) >= 18


def test_the_few_values_of_a_mostly_zero_column_lie_within_its_bounds():
    generator = np.random.default_rng(0)
    rows = generator.lognormal(2, 0.6, (5000, 4)) * (generator.random((5000, 4)) < 0.2)
    found = np.array([limits(rows, seed) for seed in range(20)])
    assert np.all(found[:, 0] == 0)
    assert np.mean(rows[:, None] > found[:, 1]) < 0.05 * 0.2


@pytest.mark.parametrize("epsilon", [0.5, 1, 3, 10])
def test_a_long_tail_is_not_taken_for_loose_bounds_at_any_budget(epsilon):
    generator = np.random.default_rng(0)
    rows = np.c_[generator.beta(1, 2, 8000), generator.lognormal(0, 1, (8000, 2))]
    rows /= rows.max(axis=0)
    centres = PrivateKMeans(4, epsilon=epsilon, bounds=(0, 1), random_state=0).publish(rows).centers
    cost = cdist(rows, centres, "sqeuclidean").min(axis=1).sum()
    assert cost < 1.2 * KMeans(4, n_init=3, random_state=0).fit(rows).inertia_


def test_bounds_far_beyond_a_long_tail_are_still_narrowed():
    rows = np.random.default_rng(0).lognormal(0, 0.7, (10_000, 2))
    lower, upper = estimated(rows, ([0, 0], [20, 5000])).bounds[1].focus
    assert lower == 0
    assert np.quantile(rows, 0.99) < upper < 200
