import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import zscore
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import minmax_scale

from privclust.errors import FormatError, OutputError, ParameterError, PrivclustWarning, TableError
from privclust.protect import RBT, RPPP, DensityKMeans
from privclust.protect.ranking import symmetric_uncertainty
from privclust.tables.frames import as_table

X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 6)), columns=list("abcdef"))
reusing = pytest.mark.filterwarnings("ignore:The key was used before")


@pytest.fixture
def key(tmp_path):
    RPPP().fit(X).save_key(tmp_path / "key.json")
    return tmp_path / "key.json"


@pytest.mark.parametrize("strength", range(1, 6))
def test_the_template_follows_the_paper(strength):
    model = RPPP(strength=strength, random_state=0).fit(X)
    x = np.column_stack([minmax_scale(X[model.selected_]), np.zeros(400)])
    r1, r2 = np.hsplit(np.array(model.key_.matrix), 2)
    copy = model.transform(X)
    assert model.extract(copy) == pytest.approx(x @ r1)
    assert 0.09 * strength < np.abs(copy @ r1 - x @ r2).max() <= 0.1 * strength
    assert (copy != model.transform(X)).all()


def test_equal_rows_differ_even_far_apart():
    copy = RPPP().fit(X).transform(X.iloc[[0] * 5000])
    assert len(np.unique(copy, axis=0)) == 5000


def test_selection_follows_the_label_and_drops_a_redundant_column():
    table, label = X.assign(a=np.exp(X.e)), X.e + 0.7 * X.c > 0
    scores = dict(zip(table, symmetric_uncertainty(table, label), strict=True))
    assert set(RPPP().fit(table, label).selected_) == {"c", max("ae", key=scores.get)}


@pytest.mark.parametrize("name", ["moderate", "strict", "none", "moderate-any", "strict-any"])
def test_filters(name):
    model = RPPP(filter=name).fit(X)
    z = np.abs(zscore(X[model.selected_].to_numpy()))
    distance = z.max(axis=1) if "any" in name else np.sqrt((z**2).mean(axis=1))
    limit = {"moderate": 2, "strict": 1, "none": np.inf}[name.removesuffix("-any")]
    assert (model.kept(X) == (distance < limit)).all()


def test_a_filter_that_leaves_too_few_rows():
    wide = np.random.default_rng(0).normal(size=(100, 80))
    with pytest.raises(TableError, match="leaves 0 of 100 rows"):
        RPPP(filter="strict-any").fit(wide).kept(wide)


def test_the_copy_clusters_like_the_table():
    rows, classes = make_blobs(900, 12, centers=3, cluster_std=2, random_state=0)
    labels = make_pipeline(RPPP(random_state=0), DensityKMeans(3)).fit_predict(rows)
    assert adjusted_rand_score(classes, labels) > 0.95


@pytest.mark.parametrize("width", [1, 2, 5, 6])
def test_rbt_keeps_distances_and_known_rows_undo_it(width):
    rows = X.to_numpy()[:, :width]
    copy = RBT(random_state=0).fit_transform(rows)
    assert pdist(copy) == pytest.approx(pdist(minmax_scale(rows)))
    assert not np.allclose(copy[:, :width], minmax_scale(rows), atol=0.1)
    copy = np.column_stack([copy, np.ones(400)])
    assert copy @ np.linalg.lstsq(copy[: width + 1], rows[: width + 1])[0] == pytest.approx(rows)


@pytest.mark.filterwarnings("ignore::privclust.errors.PrivclustWarning")
@pytest.mark.parametrize("method", [RPPP, RBT])
class TestBoth:
    @pytest.mark.parametrize(
        "rows",
        [[[1], [2], [4]], [[1, 2, 3]], [[7, 7]] * 3, [[1, None, 5], [None, None, 5], [3, None, 5]]],
    )
    def test_awkward_tables(self, method, rows):
        model = method()
        copy = model.fit_transform(rows)
        assert copy.shape == (len(rows), len(model.get_feature_names_out()))
        assert np.isfinite(copy).all()

    def test_every_kind_of_input_gives_one_copy(self, method):
        model = method(random_state=0)
        expected = model.fit_transform(X)
        for table in (X.to_numpy(), pl.DataFrame(X.to_dict("list")), as_table(X)):
            assert clone(model).fit_transform(table) == pytest.approx(expected)

    def test_only_an_unseeded_key_is_secret(self, method):
        first, second = method().fit(X), method().fit(X)
        assert first.key_.matrix != second.key_.matrix
        assert first.guarantee_.kind == "obfuscation"
        assert "a few known rows undo it" in str(first.guarantee_)
        assert method(random_state=0).fit(X).guarantee_.kind == "none"

    def test_no_rows(self, method):
        with pytest.raises(TableError, match="no rows"):
            method().fit(X[:0])


def test_a_later_batch_gets_the_same_map(tmp_path):
    first, path = RPPP().fit(X), tmp_path / "key.json"
    first.save_key(path)
    batch = X[:50][list("fedcba")]
    with pytest.warns(PrivclustWarning, match="used before"):
        later = RPPP(key=path).fit(batch)
    assert later.extract(later.transform(batch)) == pytest.approx(
        first.extract(first.transform(X))[:50]
    )
    assert "used before" in str(later.guarantee_)


@reusing
def test_a_later_batch_is_told_what_the_key_clips(key):
    column = RPPP(key=key).fit(X).selected_[0]
    with pytest.warns(PrivclustWarning, match=f"Values of '{column}' lie outside"):
        RPPP(key=key).fit(X.assign(**{column: X[column] + 1000}))


def test_a_default_key_has_format_1_and_no_newer_field(key):
    fields = json.loads(key.read_text())
    assert fields["format"] == 1
    assert list(fields) == ["format", "method", "seeded", "columns", "scale", "selected", "matrix"]


def test_a_key_is_private_and_never_replaced(key):
    before = key.read_bytes()
    with pytest.raises(OutputError, match="never replaces"):
        RPPP().fit(X).save_key(key)
    assert (key.read_bytes(), key.stat().st_mode & 0o777) == (before, 0o600)


@reusing
def test_a_seeded_key_never_gains_a_guarantee(tmp_path):
    RPPP(random_state=1).fit(X).save_key(tmp_path / "key.json")
    assert RPPP(key=tmp_path / "key.json").fit(X).guarantee_.kind == "none"


def test_a_key_for_other_columns(key):
    with pytest.raises(TableError, match="made for other columns"):
        RPPP(key=key).fit(X.rename(columns={"a": "z"}))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 3}, "Upgrade"),
        ({"format": 2}, "damaged"),
        ({"matrix": None}, "damaged"),
        ({"format": None}, "damaged"),
        ({"matrix": [[0.5] * 4] * 4}, "damaged"),
        ({"matrix": [[1], [0, 1]]}, "damaged"),
        ({"columns": ["z"]}, "damaged"),
    ],
)
def test_a_damaged_or_newer_key(key, change, cause):
    key.write_text(json.dumps(json.loads(key.read_text()) | change))
    with pytest.raises(FormatError, match=cause):
        RPPP(key=key).fit(X)


@pytest.mark.parametrize(
    "bad", [{"strength": 0}, {"filter": "mild"}, {"keep": 2}, {"key": 3}, {"per_user": "yes"}]
)
def test_bad_parameters(bad):
    with pytest.raises(ParameterError, match=next(iter(bad))):
        RPPP(**bad).check()
