"""Scales, weights, discovered levels and events, through the private estimators."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import PrivateDBSCAN, PrivateKMeans, Release, Schema
from privclust.errors import ParameterError
from privclust.privacy.budget import Budget
from privclust.privacy.noise import SeededNoise
from privclust.report.segments import segments_page

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")
RANDOM = np.random.default_rng(0)
GROUP = RANDOM.choice(3, 12_000, p=[0.5, 0.3, 0.2])
COSTS = np.exp(RANDOM.normal(np.array([[1, 2], [4, 4], [7, 6]])[GROUP], 0.45))


@pytest.mark.parametrize("column", [{}, {"scale": "log"}, {"scale": "log", "bounds": (0, 1e4)}])
def test_a_log_scale_finds_skewed_groups_and_shows_their_own_units(column, tmp_path):
    schema = {"columns": {"a": column, "b": column}}
    model = PrivateKMeans(3, schema=schema, random_state=0).fit(COSTS)
    assert adjusted_rand_score(GROUP, model.labels_) > 0.95
    model.release_.save(tmp_path / "release.json")
    release = Release.load(tmp_path / "release.json")
    np.testing.assert_array_equal(release.predict(COSTS), model.labels_)
    assert "log scale" in segments_page(release)
    for statistic, exact in (("mean", np.mean), ("median", np.median)):
        (figures,) = release.description.of(statistic, "a")
        truth = [exact(COSTS[model.labels_ == segment, 0]) for segment in range(3)]
        assert figures.estimates == pytest.approx(truth, rel=0.15)


@pytest.mark.parametrize(
    ("rows", "column"),
    [(COSTS, {"scale": "linear"}), (COSTS, {"bounds": (0, 1e4)}), (np.log(COSTS), {})],
)
def test_other_columns_stay_linear(rows, column):
    schema = {"columns": {"a": column, "b": column}}
    release = PrivateKMeans(3, schema=schema, random_state=0).publish(rows)
    assert [bounds.knee for bounds in release.bounds] == [None, None]


def test_refunds_and_zeros_lie_on_a_log_scale_too():
    cost = np.array([-40, 0, 900])[GROUP] * np.random.default_rng(1).uniform(0.7, 1.4, len(GROUP))
    schema = {"columns": {"cost": {"scale": "log", "bounds": (-1e4, 1e5)}}}
    model = PrivateKMeans(3, schema=schema, random_state=0).fit(cost[:, None])
    assert adjusted_rand_score(GROUP, model.labels_) > 0.99


@pytest.mark.parametrize("heavy", [0, 1])
def test_a_weight_decides_which_column_divides_the_rows(heavy):
    rng = np.random.default_rng(1)
    halves = rng.integers(2, size=(6000, 2))
    rows = 0.25 + 0.5 * halves + rng.normal(0, 0.03, halves.shape)
    columns = {
        name: {"bounds": (0, 1), "weight": 3 if at == heavy else 1} for at, name in enumerate("ab")
    }
    model = PrivateKMeans(2, schema={"columns": columns}, random_state=0).fit(rows)
    assert adjusted_rand_score(halves[:, heavy], model.labels_) > 0.99
    assert sorted(model.cluster_centers_[:, heavy]) == pytest.approx([0.25, 0.75], abs=0.02)
    shapes = PrivateDBSCAN(schema={"columns": columns}, random_state=0).fit(rows)
    assert adjusted_rand_score(halves @ [1, 2], shapes.labels_) > 0.95


def test_only_the_commonest_of_many_levels_are_clustered_on(tmp_path):
    rng = np.random.default_rng(1)
    codes = np.where(rng.random(len(GROUP)) < 0.9, 7 * GROUP, rng.integers(500, size=len(GROUP)))
    frame = pl.DataFrame({"code": codes})
    schema = {"columns": {"code": {"categories": list(map(str, range(500)))}}}
    model = PrivateKMeans(3, schema=schema, random_state=0).fit(frame)
    common = codes == 7 * GROUP
    assert adjusted_rand_score(GROUP[common], model.labels_[common]) == 1
    assert len(model.release_.summary.centers[0]) == 32
    model.release_.save(tmp_path / "release.json")
    np.testing.assert_array_equal(
        Release.load(tmp_path / "release.json").predict(frame), model.labels_
    )


def test_discovery_and_events_are_paid_for():
    def budget(**options):
        return Budget(1, 1e-6, SeededNoise(RANDOM), **options)

    half = Budget(1, 5e-7, SeededNoise(RANDOM))
    assert budget(selects=True).allowances == half.allowances
    thresholds, scales = [], []
    for each in (budget(selects=True), budget(selects=True, group=5)):
        each.settle(each.allowances[1])
        each.select("Levels", np.ones(1, np.int64), 1, 0.5, 1)
        thresholds.append(each.draws[0].threshold)
        scales.append(each.draws[0].scale)
    assert scales[1] == pytest.approx(5 * scales[0])
    assert thresholds[1] > 5 * thresholds[0]


@pytest.mark.usefixtures("fixed_chance")
def test_common_levels_are_discovered_and_rare_ones_are_other():
    codes = np.array(["E11.9", "=I10", "j45"], object)[GROUP]
    codes[:1500] = [f"only mine {n}" for n in range(1500)]
    frame = pl.DataFrame({"x": GROUP, "code": codes.tolist()})
    columns = {"x": {"bounds": (0, 2)}, "code": {"categories": "discover"}}
    schema = {"person": False, "columns": columns}
    release = PrivateKMeans(3, schema=schema).publish(frame)
    assert release.categories[0].levels == ("E11.9", "=I10", "j45", "other")
    assert release.categories[0].shares[0] == pytest.approx([0.875, 0, 0, 0.125], abs=0.05)
    assert "only mine" not in release.model_dump_json()
    assert "a single row alone has never appears" in str(release.guarantee)
    assert "at most 5e-07" in str(release.guarantee)
    assert "Declared categories" not in str(release.guarantee)
    with pytest.raises(ParameterError, match="needs a δ"):
        PrivateKMeans(3, schema=schema, delta=0).publish(frame)


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("table", [None, "visits"])
def test_one_row_does_not_decide_whether_discovery_succeeds(table, rows):
    people = pl.DataFrame({"id": range(200), "x": 0.5, "code": "a"})
    schema = Schema(
        person="id",
        tables={"visits": {}},
        columns={"x": {"bounds": (0, 1)}, "code": {"categories": "discover", "table": table}},
    )
    few = people.head(rows)
    model = PrivateKMeans(2, schema=schema, random_state=0)
    model.fit(people if table else few, tables={"visits": few})
    assert model.release_.schema_.columns["code"].categories == ("other",)


@pytest.mark.parametrize("table", [None, "visits"])
def test_the_promise_names_further_tables_only_if_they_are_used(table):
    people = pl.DataFrame({"id": range(200), "x": 0.5})
    schema = Schema(
        person="id", tables={"visits": {}}, columns={"x": {"bounds": (0, 1), "table": table}}
    )
    release = PrivateKMeans(2, schema=schema).publish(people, tables={"visits": people})
    assert ("further tables together" in release.guarantee.protects[0]) == bool(table)


@pytest.mark.usefixtures("fixed_chance")
def test_events_are_clustered_one_by_one_with_each_person_bounded():
    x = np.random.default_rng(1).normal(GROUP, 0.05)
    frame = pl.DataFrame({"who": np.arange(len(GROUP)) // 4, "x": x})
    schema = Schema(rows_per_person=3, columns={"x": {"bounds": (-1, 3)}})
    model = PrivateKMeans(3, schema=schema, person="who").fit(frame)
    assert adjusted_rand_score(GROUP, model.labels_) > 0.99
    release = model.release_
    assert sum(release.sizes) == pytest.approx(9000, abs=5 * release.size_margins[0])
    assert (release.guarantee.unit, release.guarantee.draws[0].sensitivity) == ("person", 3)
    assert any("rows that were kept" in note for note in release.notes)


def test_a_schema_may_be_a_path_and_bounds_may_go_by_name(tmp_path):
    (tmp_path / "schema.toml").write_text("[columns.x]\nbounds = [0, 1]\n[columns.y]\n")
    frame = pl.DataFrame({"y": GROUP, "x": GROUP, "z": GROUP})
    model = PrivateKMeans(2, schema=tmp_path / "schema.toml", bounds={"Y": (0, 9)})
    assert [(b.lower, b.upper) for b in model.publish(frame).bounds] == [(0, 1), (0, 9)]


@pytest.mark.parametrize("pairs", [[(18, 100), (0, 1)], [(0, 100), (0, 200)], [(0, 1)] * 3])
def test_a_pair_for_each_column_is_not_taken_for_lower_and_upper(pairs):
    with pytest.raises(ParameterError, match="a pair for each column"):
        PrivateKMeans(2, bounds=pairs).fit(np.zeros((9, len(pairs))))
