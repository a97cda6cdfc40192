"""Latent classes and Gaussian mixtures, against planted classes and SciPy's densities."""

import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score

from privclust import Ledger, PrivateKMeans, PrivateMixture, Release, preview
from privclust.errors import FormatError, ParameterError

pytestmark = pytest.mark.filterwarnings(
    "ignore::privclust.PrivclustWarning", "error::RuntimeWarning"
)

CHANCES = np.array(
    [[0.9] * 4 + [0.1] * 6, [0.1] * 6 + [0.9] * 4, [0.1] * 3 + [0.9] * 4 + [0.1] * 3]
)
WEIGHTS = [0.5, 0.3, 0.2]
FLAGS = {f"q{at}": {"bounds": (0, 1), "whole": True} for at in range(10)}


def flags(count=10_000, seed=0, chances=CHANCES):
    rng = np.random.default_rng(seed)
    classes = rng.choice(3, count, p=WEIGHTS)
    return 1.0 * (rng.random((count, 10)) < chances[classes]), classes


def cigars(count=10_000, seed=0):
    """Two long groups side by side, which k-means cuts across."""
    rng = np.random.default_rng(seed)
    classes, along = rng.integers(2, size=count), rng.normal(0, 10, count)
    across = rng.normal(6 * classes, 1)
    return np.column_stack([50 + along + across, 50 + along - across]), classes


def fit(rows, k=None, **settings):
    return PrivateMixture(k, **{"random_state": 0} | settings).fit(rows)


@pytest.fixture(scope="module")
def answered():
    rows, classes = flags()
    return fit(rows, schema={"columns": FLAGS}), rows, classes


@pytest.fixture(scope="module")
def mixed():
    rows, classes = cigars()
    rng = np.random.default_rng(1)
    frame = pl.DataFrame(rows, ["a", "b"]).with_columns(
        kind=np.where(rng.random(len(rows)) < 0.2 + 0.6 * classes, "x", "<y>")
    )
    gaps = rng.random((3, len(rows))) < 0.1
    frame = frame.select(
        pl.when(pl.Series(~gap)).then(pl.col(n)) for gap, n in zip(gaps, frame.columns, strict=True)
    )
    columns = {"a": {}, "b": {}, "kind": {"categories": ["x", "<y>"]}}
    return fit(frame, 2, schema={"columns": columns}), frame, classes


def test_it_counts_the_classes_and_finds_their_probabilities(answered):
    model, _, classes = answered
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(classes, model.labels_) > 0.93
    lines = model.release_.parameters()
    assert lines.filter(parameter="weight")["estimate"].to_list() == pytest.approx(
        WEIGHTS, abs=0.03
    )
    found = lines.filter(level="1")["estimate"].to_numpy().reshape(3, 10)
    assert abs(found - CHANCES).max() < 0.08


def test_the_sharpness_is_that_of_the_probabilities(answered):
    model, rows, _ = answered
    found, classing = model.predict_proba(rows), model.release_.classing
    entropy = 1 + (found * np.log(found)).sum(axis=1).mean() / np.log(3)
    assert classing.highest.low <= found.max(axis=1).mean() <= classing.highest.high
    assert classing.entropy.low <= entropy <= classing.entropy.high
    assert classing.entropy.high - classing.entropy.low < 0.05


def test_the_description_is_about_those_whom_predict_puts_in_each_class(answered):
    model, rows, _ = answered
    held = [
        each[at].low <= rows[model.labels_ == at, int(each.column[1:])].mean() <= each[at].high
        for each in model.release_.description.of("mean")
        for at in range(3)
    ]
    assert np.mean(held) > 0.85
    assert np.median([each.margins for each in model.release_.description.of("mean")]) < 0.04


@pytest.mark.parametrize("seed", range(3))
def test_independent_flags_are_one_class(seed):
    rows, _ = flags(seed=seed, chances=np.full((3, 10), 0.4))
    release = fit(rows, bounds=(0, 1), random_state=seed).release_
    assert (len(release.sizes), release.structure) == (1, "single")


def test_numbers_in_a_narrow_range_are_counted_as_numbers():
    rows, classes = cigars()
    assert adjusted_rand_score(classes, fit(rows / 100, bounds=(0, 1)).labels_) > 0.95


@pytest.mark.parametrize("covariance", ["auto", "tied", "full"])
def test_long_groups_are_found_where_kmeans_fails(covariance):
    rows, classes = cigars()
    assert adjusted_rand_score(classes, fit(rows, 2, covariance=covariance).labels_) > 0.95
    assert adjusted_rand_score(classes, PrivateKMeans(2, random_state=0).fit(rows).labels_) < 0.2


def test_probabilities_are_bayes_rule_over_the_recorded_cells(mixed):
    model, frame, classes = mixed
    assert adjusted_rand_score(classes, model.labels_) > 0.6
    rule = model.release_.rule_
    mixture, rows = rule.mixture[np.argsort(rule.labels)], frame[:200]
    points = rule.scaler.scale(rows["a", "b"].to_numpy())
    logs = np.tile(np.log(mixture.weights), (200, 1))
    for point, kind, own in zip(points, rows["kind"], logs, strict=True):
        known = ~np.isnan(point)
        for at in range(2):
            if known.any():
                spread = mixture.covariances[at][known][:, known]
                own[at] += multivariate_normal.logpdf(
                    point[known], mixture.means[at, known], spread
                )
            if kind:
                own[at] += np.log(mixture.probabilities[at, int(kind != "x")])
    np.testing.assert_allclose(model.predict_proba(rows), softmax(logs, axis=1), atol=1e-6)


def test_a_row_with_no_value_has_no_class(mixed):
    model, frame, _ = mixed
    assert model.predict(frame.clear(1)).tolist() == [-1]
    assert np.isnan(model.predict_proba(frame.clear(1))).all()


def test_the_model_is_stored_and_shown(mixed, tmp_path):
    model, frame, _ = mixed
    model.release_.save(tmp_path / "release.json")
    release = Release.load(tmp_path)
    np.testing.assert_array_equal(release.predict_proba(frame), model.predict_proba(frame))
    release.save_report(tmp_path / "report.html")
    release.save_workbook(tmp_path / "book.xlsx")
    page = (tmp_path / "report.html").read_text()
    assert all(part in page for part in ('id="model"', 'id="sharpness"', "&lt;y&gt;", "heat-8"))
    assert "<y>" not in page
    book = zipfile.ZipFile(io.BytesIO((tmp_path / "book.xlsx").read_bytes()))
    assert b'name="Model"' in book.read("xl/workbook.xml")


@pytest.mark.parametrize(
    "damage", [{"weights": [0.9, 0.9]}, {"covariances": [[[0, 0], [0, 0]]] * 2}, {"labels": [0, 0]}]
)
def test_a_damaged_model_is_refused(mixed, tmp_path, damage):
    fields = json.loads(mixed[0].release_.model_dump_json())
    fields["rule"] |= damage
    (tmp_path / "release.json").write_text(json.dumps(fields))
    with pytest.raises(FormatError, match="damaged"):
        Release.load(tmp_path)


@pytest.mark.parametrize("kind", [PrivateMixture, PrivateKMeans])
def test_a_later_run_follows_the_classes(answered, kind):
    model, rows, _ = answered
    earlier = model.release_.reordered([2, 0, 1])
    later = kind(3, schema={"columns": FLAGS}, random_state=1, follow=earlier).publish(
        flags(seed=1)[0]
    )
    assert (later.predict(rows) == earlier.predict(rows)).mean() > 0.95
    assert later.names == earlier.names


@pytest.mark.parametrize("columns", [10, 30])
def test_a_large_table_gives_the_weights_however_many_rows_are_equal(columns):
    rows, classes = flags(250_000)
    rows = np.hstack([rows, np.random.default_rng(0).integers(2, size=(len(rows), columns - 10))])
    model = fit(rows, 3, bounds=(0, 1))
    assert adjusted_rand_score(classes, model.labels_) > 0.93
    weights = model.release_.parameters().filter(parameter="weight")["estimate"]
    assert weights.to_list() == pytest.approx(WEIGHTS, abs=0.005)


def test_it_can_be_described_again(answered):
    model, _, _ = answered
    rows, _ = flags(5000, seed=2)
    later = model.release_.describe(rows, epsilon=5, random_state=0)
    assert later.sizes == pytest.approx(np.bincount(model.predict(rows)), abs=20)


def test_what_it_cannot_do_is_refused_with_the_reason(answered):
    model, rows, _ = answered
    with pytest.raises(ParameterError, match="holds no private summary"):
        PrivateKMeans(2).recluster(model.release_)
    other = PrivateKMeans(2, bounds=(0, 1), random_state=0).publish(rows)
    with pytest.raises(ParameterError, match="does not work from a release's summary"):
        PrivateMixture(2).recluster(other)
    with pytest.raises(ParameterError, match="has no probabilities"):
        other.predict_proba(rows)


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"delta": 0}, "needs Gaussian noise"),
        ({"n_clusters": 51}, "at most 50"),
        (
            {"schema": {"columns": {name: {"categories": [*range(200)]} for name in FLAGS}}},
            "1,500 levels",
        ),
    ],
)
def test_bad_input_is_refused_before_the_charge(tmp_path, settings, cause):
    ledger = Ledger.create(tmp_path / "ledger", 5, 1e-5)
    with pytest.raises(ParameterError, match=cause):
        PrivateMixture(ledger=ledger, **settings).fit(flags(500)[0])
    assert not ledger.account().entries


def test_a_small_table_gets_fewer_classes_and_a_note():
    release = fit(flags(300)[0], 8, bounds=(0, 1)).release_
    assert len(release.sizes) < 8
    assert any("supports only" in note for note in release.notes)


@pytest.mark.parametrize("bounds", [None, (0, 100)])
@pytest.mark.parametrize("epsilon", [1, 1e5])
@pytest.mark.parametrize("k", [None, 3])
def test_constant_and_repeated_values_fail_no_run(bounds, epsilon, k):
    rng = np.random.default_rng(0)
    spike = rng.choice([20.5, 70.25], 3000)
    rows = np.column_stack([np.full(3000, 7.5), spike, spike, np.full(3000, np.nan)])
    labels = fit(rows, k, bounds=bounds, epsilon=epsilon).labels_
    assert adjusted_rand_score(spike > 50, labels) > 0.95


@pytest.mark.parametrize(
    "columns, options, method",
    [
        ("{ categories = [0, 1] }", "", "mixture"),
        ("{ bounds = [0, 1], whole = true }", "", "mixture"),
        ("{ bounds = [0, 1] }", "", "mixture"),
        ("{}", "", "mixture"),
        ("{ categories = [0, 1] }", "--delta 0", "kmeans"),
        ("{ categories = [0, 1] }", "--method kmeans", "kmeans"),
    ],
)
def test_it_is_the_default_for_categories_and_flags(done, tmp_path, columns, options, method):
    pl.DataFrame(flags()[0].astype(int), list(FLAGS)).write_csv(tmp_path / "t.csv")
    (tmp_path / "t.toml").write_text("".join(f"columns.{name} = {columns}\n" for name in FLAGS))
    done(f"cluster t.csv --schema t.toml -k 3 --epsilon 1 --seed 0 --out out {options}")
    assert Release.load("out").method == method


def test_shares_between_0_and_1_are_no_flags(done, tmp_path):
    pl.DataFrame(np.random.default_rng(0).random((5000, 10))).write_csv(tmp_path / "t.csv")
    done("cluster t.csv --bounds 0:1 -k 2 --epsilon 1 --seed 0 --out out")
    assert Release.load("out").method == "kmeans"


@pytest.mark.parametrize("option", ["", "--per-person"])
def test_predict_writes_probabilities_and_names(done, tmp_path, option):
    rows = pl.DataFrame(flags(6000)[0], list(FLAGS)).with_columns(who=pl.row_index().cast(str))
    rows = pl.concat([rows, rows.clear(1).with_columns(who=pl.lit("9999"))])
    rows.write_csv(tmp_path / "t.csv")
    done("cluster t.csv --person who --bounds 0:1 -k 3 --epsilon 1 --seed 0 --out out")
    done(f"predict out t.csv --probabilities --names --out p.csv {option}")
    release, found = Release.load("out"), pl.read_csv("p.csv")
    assert found.columns[1:] == ["cluster", "name", "p0", "p1", "p2"]
    np.testing.assert_allclose(found[:, 3:].to_numpy(), release.predict_proba(rows))
    assert found["cluster"].to_list() == release.predict(rows).tolist()
    assert found["name"].to_list() == [[*release.names, None][n] for n in found["cluster"]]


def test_a_preview_names_the_method_that_a_run_would_take():
    schema = {"columns": {name: {"categories": ["no", "yes"]} for name in "abcd"}}
    assert "mixture" in preview(schema, 5000, n_clusters=2, epsilons=[1], runs=10).title


def test_estimated_bounds_seldom_add_an_answer_to_a_scale():
    rng = np.random.default_rng(0)
    table = pl.from_numpy(rng.integers(1, 5, (2800, 5)) + 2 * rng.integers(2, size=(2800, 1)))
    releases = (PrivateMixture(2, random_state=seed).publish(table) for seed in range(8))
    answers = [set(each.parameters()["level"].drop_nulls()) for each in releases]
    assert answers.count(set("123456")) >= 7
