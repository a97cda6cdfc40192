"""RPPP with a matrix for each user. Statistical tests are seeded, so they raise no false alarm."""

import json
from hashlib import shake_256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cosine
from scipy.stats import norm
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

from privclust.errors import FormatError, ParameterError, PrivclustWarning, TableError
from privclust.evaluate.leakage import known_rows_recovery
from privclust.protect import RPPP, DensityKMeans

pytestmark = pytest.mark.filterwarnings("ignore:With a matrix for each user", "ignore:The key was")
X = np.random.default_rng(0).normal(size=(300, 6))


def per_user(**settings):
    return RPPP(per_user=True, **settings)


@pytest.fixture
def key(tmp_path):
    per_user().fit(X).save_key(tmp_path / "key.json")
    return tmp_path / "key.json"


def documented_matrix(secret, place, width):
    stream = shake_256(bytes.fromhex(secret) + place.to_bytes(8, "little")).digest(8 * width**2)
    words = [int.from_bytes(stream[at : at + 8], "little") for at in range(0, len(stream), 8)]
    matrix = norm.ppf([(word // 4096 + 0.5) / 2**52 for word in words]).reshape(width, width)
    for at, column in enumerate(matrix.T):  # Gram-Schmidt
        column -= matrix[:, :at] @ (column @ matrix[:, :at])
        column /= np.linalg.norm(column)
    return matrix


def test_each_row_follows_the_paper_under_the_matrix_of_its_place():
    rows = np.random.default_rng(0).normal(size=(4200, 3))  # more than are mapped at once
    model = per_user(keep=1, strength=2).fit(rows)
    copy, x = model.transform(rows), np.column_stack([minmax_scale(rows), np.zeros(4200)])
    extracted = model.extract(copy)
    for place in (0, 1, 4095, 4096, 4199):
        r1, r2 = np.hsplit(documented_matrix(model.key_.users.secret, place, 4), 2)
        assert copy[place] @ r2 == pytest.approx(x[place] @ r1)
        assert extracted[place] == pytest.approx(x[place] @ r1)
        assert 1e-9 < np.abs(copy[place] @ r1 - x[place] @ r2).max() <= 0.2


def test_the_copy_neither_clusters_nor_has_a_linear_inverse():
    rows, classes = make_blobs(600, 12, centers=3, cluster_std=2, random_state=0)
    with pytest.warns(PrivclustWarning, match="distances between rows are lost"):
        model = per_user(random_state=0).fit(rows)
    copy = model.transform(rows)
    assert adjusted_rand_score(classes, DensityKMeans(3).fit_predict(copy)) < 0.05
    assert known_rows_recovery(rows, copy, 100, np.random.default_rng(0)) < 0.05


def test_the_copy_gives_away_what_the_guarantee_says():
    model = per_user(keep=1, random_state=0).fit(X)
    x, copy = minmax_scale(X), model.transform(X)
    assert np.linalg.norm(copy, axis=1) == pytest.approx(np.linalg.norm(x, axis=1), abs=0.18)
    assert "keeps its row's length" in str(model.guarantee_)

    lines = model.transform(X[[0] * 300])  # one person under many matrices
    assert abs(1 - cosine(np.linalg.svd(lines)[2][0], x[0])) > 0.95
    assert "lie along its row" in str(model.guarantee_)
    assert "distances between rows" not in str(model.guarantee_)


def test_only_an_unseeded_key_is_secret():
    first, second = per_user().fit(X), per_user().fit(X)
    assert first.key_.users.secret != second.key_.users.secret
    assert first.key_.users.secret not in repr(first.key_) + first.guarantee_.model_dump_json()
    assert first.guarantee_.kind == "obfuscation"
    seeded = per_user(random_state=0)
    assert (seeded.fit_transform(X) == seeded.fit_transform(X)).all()
    assert seeded.guarantee_.kind == "none"


@pytest.mark.parametrize("rows", [[[1], [2], [4]], [[1, 2, 3]], [[7, 7]] * 3])
def test_awkward_tables(rows):
    assert np.isfinite(per_user().fit_transform(rows)).all()


def test_a_saved_key_gives_the_same_rows_the_same_matrices(tmp_path):
    first, path = per_user().fit(X), tmp_path / "key.json"
    first.save_key(path)
    assert json.loads(path.read_text())["format"] == 2
    with pytest.warns(PrivclustWarning, match="stood in its place"):
        later = per_user(key=path).fit(X)
    one, other = first.transform(X), later.transform(X)
    assert (one != other).all()
    assert later.extract(other) == pytest.approx(first.extract(one))
    assert "stood in its place" in str(later.guarantee_)


def test_another_number_of_rows_is_refused(key):
    model = per_user().fit(X)
    for use, rows in (
        (model.transform, X),
        (model.extract, model.transform(X)),
        (per_user(key=key).fit, X),
    ):
        with pytest.raises(TableError, match=r"each of 300 rows.*has 299"):
            use(rows[1:])


def test_a_key_of_the_other_kind_is_refused(key, tmp_path):
    with pytest.raises(ParameterError, match="Set per_user to true"):
        RPPP(key=key).fit(X)
    RPPP().fit(X).save_key(tmp_path / "shared.json")
    with pytest.raises(ParameterError, match="Set per_user to false"):
        per_user(key=tmp_path / "shared.json").fit(X)


@pytest.mark.parametrize(
    "change",
    [
        {"format": 1},
        {"users": None},
        {"users": {"count": 300, "secret": "abc"}},
        {"users": {"count": 0, "secret": "0" * 64}},
        {"matrix": np.eye(4).tolist()},
    ],
)
def test_a_damaged_key(key, change):
    key.write_text(json.dumps(json.loads(key.read_text()) | change))
    with pytest.raises(FormatError, match="damaged"):
        per_user(key=key).fit(X)


def test_the_command_line(done, refused, people):
    line = "protect people.csv --method rppp --set keep=1"
    assert "distances between rows are lost" in done(f"{line} --set per_user=true --out out").err
    assert "a secret map for each row" in Path("out/report.html").read_text()
    done("analyze out/protected.csv -k 2 --out labels.csv")
    done("rejoin out labels.csv")
    assert len(pd.read_csv("out/confidential/labels.csv")) == len(people)
    again = f"{line} --key out/confidential/key.json --out again"
    assert "Set per_user to true" in refused(again)
    assert "stood in its place" in done(f"{again} --set per_user=true").err
