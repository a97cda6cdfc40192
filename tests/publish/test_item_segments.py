"""Segments by sets and vectors, and the items that describe them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import norm
from sklearn.metrics import adjusted_rand_score

from privclust import (
    Ledger,
    PrivateAgglomerativeClustering,
    PrivateKMeans,
    PrivateMixture,
    PrivateSynthesizer,
    Release,
    Schema,
)
from privclust.errors import ParameterError, PrivclustWarning, SchemaError, TooFewRowsError
from privclust.privacy.budget import Budget
from privclust.privacy.noise import ExactNoise
from privclust.protect import MDAV
from privclust.tables.frames import as_table
from privclust.tables.people.collecting import MOST_COUNTED, WEIGHT, weigh_items

pytestmark = pytest.mark.filterwarnings(
    "ignore::privclust.PrivclustWarning", "error::RuntimeWarning"
)

FOUND = {"codes": {"items": "discover"}}
AGE = {"age": {"bounds": (0, 100)}}


def patients(count=9000, seed=0):
    """Each of three groups has ten codes of its own, and all share twenty. Age is apart."""
    rng = np.random.default_rng(seed)
    group, old = rng.choice(3, count, p=[0.5, 0.3, 0.2]), rng.integers(2, size=count)
    own, shared = rng.integers(10, size=(count, 4)), rng.integers(20, size=(count, 2))
    codes = [
        [f"<{'abc'[g]}{n}" for n in a] + [f"=s{n}" for n in b]
        for g, a, b in zip(group, own, shared, strict=True)
    ]
    return pl.DataFrame(
        {"codes": codes, "age": rng.normal(25 + 50 * old, 4), "group": group, "old": old}
    )


def fit(frame, columns, k=3, kind=PrivateKMeans, **settings):
    return kind(
        k, schema={"columns": columns}, **{"person": False, "random_state": 0} | settings
    ).fit(frame)


def marked(release):
    return [
        [each.level for each in release.description.items_of(at) if each.marks[at] == "distinctive"]
        for at in range(len(release.sizes))
    ]


@pytest.fixture(scope="module")
def fitted():
    return fit(frame := patients(), FOUND, None), frame


def test_it_counts_the_groups_and_names_them_by_their_items(fitted):
    model, frame = fitted
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(frame["group"], model.labels_) > 0.98
    for letter, name, items in zip(
        "abc", model.release_.names, marked(model.release_), strict=True
    ):
        assert len(items) == 5
        assert {item[1] for item in items} == {letter}
        assert name == f"{items[0]}, {items[1]}"


@pytest.mark.parametrize(
    "delta, items", [(1e-6, "discover"), (0, ["<a0", "=s1"]), (0, [f"=s{n}" for n in range(20)])]
)
def test_shares_hold_for_each_segment_and_overall(delta, items):
    frame, held = patients(), []
    columns = AGE | {"codes": {"items": items, "role": "describe"}}
    for seed in range(8):
        model = fit(frame, columns, 2, delta=delta, epsilon=2, random_state=seed)
        assert marked(model.release_) == [[], []]
        for each in model.release_.description.of("share"):
            has = frame["codes"].list.contains(each.level).to_numpy()
            held.append(each.overall[0].low <= has.mean() <= each.overall[0].high)
            for at in filter(each.is_measured, range(2)):
                held.append(each[at].low <= has[model.labels_ == at].mean() <= each[at].high)
                assert each.margins[at] < 0.1
    assert np.mean(held) > 0.9


@pytest.mark.parametrize("kind", [PrivateKMeans, PrivateAgglomerativeClustering])
def test_items_count_beside_numbers(kind):
    frame = patients(15_000)
    labels = fit(frame, FOUND | AGE, 6, kind).labels_
    assert adjusted_rand_score(frame["group"] * 2 + frame["old"], labels) > 0.9


def test_items_are_an_outcome_of_a_mixture():
    frame = patients().with_columns(age=20 + 30 * pl.col("group") + pl.col("age") % 7 / 3)
    columns = AGE | {"codes": {"items": "discover", "role": "describe"}}
    release = fit(frame, columns, 3, PrivateMixture, epsilon=2).release_
    assert [{item[1] for item in items} for items in marked(release)] == [{"a"}, {"b"}, {"c"}]
    with pytest.raises(ParameterError, match='role = "describe"'):
        fit(frame, FOUND, 3, PrivateMixture)


def test_a_sparse_matrix_is_a_column_of_its_column_numbers():
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=4000)
    matrix = sparse.csr_matrix(
        3.0 * (rng.random((4000, 40)) < np.repeat(np.eye(2), 20, 1)[group] / 3)
    )
    model = PrivateKMeans(2, random_state=0).fit(matrix)
    assert adjusted_rand_score(group, model.labels_) > 0.98
    assert (model.predict(matrix.tocoo()) == model.labels_).all()
    assert {int(item) // 20 for item in marked(model.release_)[0]} in ({0}, {1})


def test_vectors_count_by_their_direction_and_can_be_followed():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=6000)
    vectors = (np.eye(8)[group] + rng.normal(0, 0.1, (6000, 8))) * rng.lognormal(0, 3, (6000, 1))
    frame, columns = pl.DataFrame({"v": vectors}), {"v": {"vector": 8}}
    model = fit(frame, columns)
    assert adjusted_rand_score(group, model.labels_) > 0.98
    assert model.release_.to_polars()["statistic"].unique().to_list() == ["size"]
    later = fit(frame, columns, random_state=1, follow=model.release_.reordered([2, 0, 1]))
    assert (later.labels_ == np.array([1, 2, 0])[model.labels_]).mean() > 0.98


def test_a_saved_release_predicts_describes_and_is_followed(fitted, tmp_path):
    model, frame = fitted
    model.release_.reordered([1, 2, 0]).save(tmp_path / "release.json")
    release, later = Release.load(tmp_path), patients(seed=1)
    assert (release.predict(frame) == np.array([2, 0, 1])[model.labels_]).all()
    described = release.describe(later, epsilon=3, random_state=0)
    assert described.sizes == pytest.approx(np.bincount(release.predict(later)), abs=40)
    assert [items[0][1] for items in marked(described)] == ["b", "c", "a"]
    again = fit(later, FOUND, follow=release)
    assert (again.labels_ == release.predict(later)).mean() > 0.98
    assert again.release_.changes().filter(statistic="share").height


def test_items_stay_text_in_every_output(done, tmp_path):
    patients().select(pl.col("codes").list.join("|"), "age").write_csv("t.csv")
    assert 'split = "|"' in done("schema t.csv").out
    (tmp_path / "s.toml").write_text(
        'person = false\ncolumns.codes = { items = "discover", split = "|" }'
    )
    assert "9,000" in done("check t.csv --schema s.toml").out
    assert 'items = "discover"' in done("schema t.csv --schema s.toml").out
    assert "▲<a" in done("cluster t.csv --schema s.toml -k 3 --epsilon 1 --seed 0 --out out").out
    page = (tmp_path / "out/confidential/report.html").read_text()
    assert ("&lt;a" in page, "<a0" in page, 'id="items"' in page) == (True, False, True)
    assert ",=s" not in (tmp_path / "out/confidential/segments.csv").read_text()
    assert "&lt;a" in Release.load("out")._repr_html_()


@pytest.mark.parametrize("unit", [{}, {"rows_per_person": 20}])
def test_an_item_of_one_person_never_appears_and_no_cell_fails_a_run(unit):
    frame = patients(3000).select("codes", who=pl.row_index().cast(pl.Int64))
    lone = pl.DataFrame({"codes": [["secret"]] * 500 + [[]], "who": [-1] * 500 + [-2]})
    huge = pl.DataFrame({"codes": [[*map(str, range(10**5)), "x" * 10**6]], "who": [-3]})
    schema = {"person": "who", "columns": FOUND, **unit}
    model = PrivateKMeans(3, epsilon=1e6, schema=schema, random_state=0).fit(
        pl.concat([frame, lone, huge])
    )
    assert len(model.release_.schema_.columns["codes"].items) == 50
    assert set(model.labels_[3000:]) == {-1}


@pytest.mark.parametrize("count", [1, 3, 100, 5000])
def test_a_unit_gives_a_bounded_weight_to_a_bounded_number_of_items(count):
    weights = weigh_items(pl.Series([list(map(str, range(count)))]), np.zeros(1, int), 1)["units"]
    assert (weights > 0).sum() == min(count, MOST_COUNTED)
    assert 0.95 * WEIGHT**2 < (weights**2).sum() <= WEIGHT**2


def test_the_thresholds_of_several_columns_share_one_delta():
    budget = Budget(1, 1e-6, ExactNoise(), selects=2)
    budget.settle(budget.allowances[1])
    for _ in range(2):
        budget.select("Items", np.full(1, 2), MOST_COUNTED, 0.1, 1, WEIGHT)
    slips = [norm.sf((draw.threshold - 2 * WEIGHT - 1) / draw.scale) for draw in budget.draws]
    assert 4e-7 < MOST_COUNTED * sum(slips) <= 5e-7


def test_a_small_table_costs_only_its_count(tmp_path):
    ledger = Ledger.create(tmp_path / "ledger", 5, 1e-5)
    with pytest.raises(TooFewRowsError, match="too small to discover any item"):
        fit(patients(20), FOUND, ledger=ledger, random_state=None)
    assert float(ledger.account().spent.epsilon) == pytest.approx(0.03)
    with pytest.raises(TooFewRowsError, match="too small to discover any item"):
        fit(pl.DataFrame({"codes": map(str, range(5000))}), FOUND)


def test_a_column_with_no_common_item_takes_no_part():
    frame = patients().with_columns(codes=pl.row_index())
    model = fit(frame, FOUND | AGE, 2)
    assert adjusted_rand_score(frame["old"], model.labels_) > 0.98
    assert "too small to discover" in " ".join(model.release_.notes)


@pytest.mark.parametrize(
    "settings, cause", [({"person": None}, "unit is stated"), ({"delta": 0}, "δ above 0")]
)
def test_discovery_needs_a_unit_and_a_delta(settings, cause):
    with pytest.raises(ParameterError, match=cause):
        fit(patients(500), FOUND, **settings)


def test_other_routes_leave_items_out_with_a_notice():
    frame, schema = (
        patients(2000),
        Schema(person=False, columns=FOUND | AGE | {"old": {"categories": "discover"}}),
    )
    with pytest.warns(PrivclustWarning, match="only a private clustering uses items"):
        assert PrivateSynthesizer(schema=schema).fit(frame).sample().columns == ["age", "old"]
    assert "only a private clustering uses items" in MDAV().fit(as_table(frame, schema)).notes_[0]


def test_a_release_runs_no_model_that_the_user_did_not_name():
    topics = np.array(["my card never came", "the exchange rate is wrong"])
    frame = pl.DataFrame({"text": topics[np.arange(3000) % 2]})
    columns = {"text": {"items": "words", "embed": "Xenova/all-MiniLM-L6-v2"}}
    model = fit(frame, columns, 2, epsilon=3)
    other = pl.DataFrame({"text": ["still no debit card in the post", "bad conversion to euros"]})
    assert model.predict(other).tolist() == model.labels_[:2].tolist()
    assert sorted(marked(model.release_)[model.labels_[0]]) == ["came", "card"]
    with pytest.raises(SchemaError, match="If you trust it"):
        model.release_.predict(other)
    assert len(set(model.release_.predict(other, schema=Schema(columns=columns)))) == 2


def test_levels_and_items_are_discovered_in_one_run():
    rows = pl.DataFrame(
        {"codes": [["a", "b"], ["c\x1f", "d"], ["c"]] * 1000, "sex": ["F", "M"] * 1500}
    )
    columns = {"codes": {"items": "discover"}, "sex": {"categories": "discover"}}
    model = PrivateKMeans(
        2, epsilon=3, schema={"person": False, "columns": columns}, random_state=0
    )
    found = model.publish(rows).schema_.columns
    assert (set(found["codes"].items), set(found["sex"].categories)) == (
        {*"abcd"},
        {*"FM", "other"},
    )


def test_a_listed_word_counts_though_it_is_a_stop_word():
    rows = pl.DataFrame({"text": ["my bill and card", "the bill for a loan"] * 1500})
    columns = {"text": {"items": ["bill", "card", "loan"], "words": True}}
    release = PrivateKMeans(2, epsilon=5, schema={"columns": columns}, random_state=0).publish(rows)
    assert release.overall().filter(level="bill")["estimate"][0] > 0.95


@pytest.mark.parametrize("column", [{"items": ["1e-05", "0.00001"]}, {"vector": 3}])
def test_one_blank_cell_changes_no_other_rows_floats(column):
    lists = [[np.float32(1e-5), *row] for row in np.random.default_rng(0).random((2000, 2), "f")]

    def read(cells):
        table = as_table(pd.DataFrame({"x": cells}), Schema(columns={"x": column}))
        return np.concatenate(list(table.blocks.run(np.asarray, "Reading")))[:2000]

    np.testing.assert_array_equal(read(lists), read([*lists, None]))
