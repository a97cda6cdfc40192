import numpy as np
import polars as pl
import pytest

from privclust import PrivateKMeans, Schema
from privclust.errors import TooFewRowsError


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
