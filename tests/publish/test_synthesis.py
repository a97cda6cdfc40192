import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import ks_2samp
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_limits

from privclust import Ledger, PrivateSynthesizer
from privclust.errors import ParameterError, TooFewRowsError
from privclust.evaluate.membership import epsilon_lower_bound
from privclust.model.space import Bounds
from privclust.privacy.noise import SeededNoise
from privclust.publish.synthesis.margins import Marginal
from privclust.schema.columns import NumberColumn

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")


def copy_of(table, columns=None, seed=0, **settings):
    schema = columns and {"columns": columns}
    return PrivateSynthesizer(schema=schema, random_state=seed, **settings).fit(table).sample()


@pytest.mark.parametrize("bounds", [(-16, 16), None])
def test_the_copy_keeps_the_groups(bounds):
    rows, _ = make_blobs(10_000, 6, centers=5, random_state=0)
    copy = copy_of(rows, bounds=bounds)
    real, made = (KMeans(5, n_init=5, random_state=0).fit(each) for each in (rows, copy))
    assert made.score(rows) / real.score(rows) < 1.05
    assert len(copy) == pytest.approx(len(rows), abs=200)
    assert not set(map(tuple, copy)) & set(map(tuple, rows.round(3)))


@pytest.mark.parametrize("seed", range(3))
def test_awkward_columns_keep_their_shapes_with_no_bounds(seed):
    rng, count = np.random.default_rng(seed), 20_000
    table = pd.DataFrame(
        {
            "skewed": rng.lognormal(5, 1.5, count),
            "sparse": rng.lognormal(4, 1, count) * (rng.random(count) < 0.15),
            "gappy": np.where(rng.random(count) < 0.9, np.nan, rng.normal(5.5, 0.5, count)),
            "flag": (rng.random(count) < 0.05) * 1.0,
            "constant": np.full(count, 2024.0),
        }
    )
    copy = copy_of(table, seed=seed)
    assert list(copy.columns) == list(table.columns)
    for name in table:
        assert copy[name].isna().mean() == pytest.approx(table[name].isna().mean(), abs=0.02), name
    for name in ("skewed", "sparse", "gappy", "flag"):
        distance = ks_2samp(copy[name].dropna(), table[name].dropna()).statistic
        assert distance < (0.2 if name == "gappy" else 0.04), name  # its bounds are rough
    assert copy["constant"].median() == pytest.approx(2024, rel=0.01)


def test_categories_keep_their_relations_and_whole_numbers_stay_whole():
    rng, count = np.random.default_rng(0), 20_000
    smoker = rng.random(count) < 0.3
    table = pl.DataFrame(
        {
            "smoker": np.where(smoker, "yes", "no"),
            "cough": np.where(rng.random(count) < 0.1 + 0.7 * smoker, "01", "02"),
            "visits": rng.poisson(2 + 5 * smoker),
        }
    )
    columns = {
        "smoker": {"categories": ["no", "yes"]},
        "cough": {"categories": ["01", "02"]},
        "visits": {"bounds": (0, 30), "whole": True},
    }
    copy = copy_of(table, columns)
    assert copy.schema == table.schema
    means = copy.group_by("smoker").agg((pl.col("cough") == "01").mean(), pl.col("visits").mean())
    _, coughs, visits = means.sort("smoker")
    assert coughs.to_list() == pytest.approx([0.1, 0.8], abs=0.04)
    assert visits.to_list() == pytest.approx([2, 7], abs=0.3)


def test_a_person_is_one_line():
    rng = np.random.default_rng(0)
    visits = pl.DataFrame({"who": np.arange(12_000) // 3, "cost": rng.uniform(90, 110, 12_000)})
    columns = {"cost": {"aggregate": "sum", "bounds": (0, 500)}}
    copy = copy_of(visits, columns, person="who")
    assert copy.columns == ["cost"]
    assert (len(copy), copy["cost"].median()) == pytest.approx((4000, 300), rel=0.05)


def test_an_outlier_or_a_rare_level_appears_no_more_than_by_chance():
    usual = pl.DataFrame({"x": np.random.default_rng(0).normal(20, 3, 1500), "kind": "common"})
    planted = pl.concat([usual, pl.DataFrame({"x": 97.0, "kind": "rare"})])
    columns = {"x": {"bounds": (0, 100)}, "kind": {"categories": ["common", "rare"]}}

    def appearances(table, seeds):
        copies = (copy_of(table, columns, seed) for seed in seeds)
        return np.mean([((c["x"] > 95).any(), (c["kind"] == "rare").any()) for c in copies], axis=0)

    gain = appearances(planted, range(60)) - appearances(usual, range(60, 120))
    assert (gain < 0.25).all()  # three standard errors; a copied row would make it 0.5 or more


def test_a_level_of_one_person_is_not_discovered_and_an_outlier_sets_no_bound():
    table = pl.DataFrame(
        {"x": [*np.linspace(1, 2, 4000), 1e6], "kind": ["a", "b"] * 2000 + ["Ann"]}
    )
    for seed in range(5):
        copy = copy_of(table, {"x": {}, "kind": {"categories": "discover"}}, seed, person=False)
        assert {"a", "b"} <= set(copy["kind"])
        assert "Ann" not in copy["kind"]
        assert copy["x"].max() < 10


@pytest.mark.parametrize("broken", [False, True])
def test_the_membership_test_finds_only_a_broken_mechanism(broken, monkeypatch):
    if broken:
        monkeypatch.setattr(SeededNoise, "add", lambda self, exact, kind, scale: exact)
    rows = np.random.default_rng(0).uniform(0.1, 0.2, (400, 1))

    def publish(table, trial):
        return copy_of(table, seed=trial, bounds=(0, 1))

    with threadpool_limits(1):
        bound = epsilon_lower_bound(publish, rows, np.array([1000.0]), trials=100, delta=1e-6)
    assert (bound > 1) == broken


@pytest.mark.parametrize("delta", [1e-6, 0])
def test_one_charge_covers_every_sample(tmp_path, delta):
    ledger = Ledger.create(tmp_path / "ledger", epsilon=3, delta=1e-5)
    rows, _ = make_blobs(5000, 3, random_state=0)
    model = PrivateSynthesizer(delta=delta, bounds=(-15, 15), ledger=ledger).fit(rows)
    assert [len(model.sample(n)) for n in (0, 7, 20_000)] == [0, 7, 20_000]
    assert not np.array_equal(model.sample(), model.sample())
    assert ledger.account().left.epsilon == 2
    assert (model.guarantee_.epsilon, model.guarantee_.delta) == (1, delta)


@pytest.mark.usefixtures("fixed_chance")
def test_too_small_a_table_costs_only_the_count(tmp_path):
    ledger = Ledger.create(tmp_path / "ledger", epsilon=1, delta=1e-5)
    with pytest.raises(TooFewRowsError, match="too small for a copy"):
        PrivateSynthesizer(bounds=(0, 1), ledger=ledger).fit(np.zeros((5, 400)))
    assert 0.9 <= ledger.account().left.epsilon < 1


def test_a_sample_needs_a_fit_and_a_whole_number():
    model = PrivateSynthesizer(bounds=(0, 1), random_state=0)
    with pytest.raises(NotFittedError):
        model.sample()
    with pytest.raises(ParameterError, match="number of lines"):
        model.fit(np.zeros((2000, 1))).sample(-1)


@pytest.mark.parametrize(("twos", "kept"), [(25, False), (40, True)])
def test_noise_gives_a_flag_no_third_value(twos, kept):
    margin = Marginal.of(NumberColumn(whole=True), Bounds(lower=0, upper=2, source="estimated"), 20)
    shares = margin.measured(np.array([3500.0, 1500, twos, 0]), 10, 5000 + twos).shares
    assert (shares[2] > 0) == kept
