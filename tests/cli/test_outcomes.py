"""No route clusters on an outcome."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from privclust import PrivateKMeans, Release, Schema, cloud
from privclust.protect import MDAV

OUTCOME = '[columns.weight]\nrole = "describe"\nquartiles = true\nbounds = [0, 150]\n'
ROUTES = [
    "cluster --method dp-sc -k 2 --epsilon 9 --out out",
    "protect --method rppp --person patient_id --out out",
    "rank",
    "cloud encrypt --scheme ppcm --key key --out out",
]


@pytest.fixture(autouse=True)
def schemas(privclust, people):
    people.head(60).with_columns(height=pl.col("age") % 7).write_csv("few.csv")
    Path("only.toml").write_text(OUTCOME)
    Path("s.toml").write_text(f"{OUTCOME}[columns.age]\nbounds = [0, 100]\n[columns.height]\n")


@pytest.mark.parametrize("route", ROUTES)
def test_it_is_left_out_with_a_notice(privclust, route):
    status, out, err = privclust(f"{route} few.csv --schema s.toml")
    assert status == 0
    assert "Left out as outcomes" in out + err
    assert "weight" not in (out + err).replace("'weight'", "").split("Perturbation")[0]


@pytest.mark.parametrize(
    "route",
    [
        *ROUTES,
        "protect --method mdav --out out",
        "compare --out out",
        "cluster --epsilon 1 --out out",
    ],
)
def test_something_must_be_left(refused, route):
    assert "No column is left" in refused(f"{route} few.csv --schema only.toml")


def test_from_python_and_in_a_key():
    few, schema = pl.read_csv("few.csv"), Schema.load("s.toml")
    with pytest.warns(match="in the copy unchanged|sit in a group"):
        assert MDAV(schema=schema).fit_transform(few).shape == (60, 2)
    with pytest.warns(match="Left out as outcomes"):
        cloud.encrypt(few, "key", "out", scheme="ppcm", schema=schema)
    np.testing.assert_allclose(cloud.decrypt("out", "key"), few["age", "height"], atol=1e-6)
    assert cloud.Key.load("key").columns == ["age", "height"]
    stored = Path("key").read_bytes()
    assert b'"format":2' in stored
    assert int.from_bytes(stored[8:12]) == 2  # so a release that cannot read its schema says why


def test_a_copys_statement_keeps_to_its_format(privclust):
    privclust("protect few.csv --method mdav --out out")
    old = Path(__file__).parents[1] / "formats/1/copy/guarantee.json"
    now, then = (json.loads(p.read_bytes())["guarantee"] for p in (Path("out/guarantee.json"), old))
    assert now.keys() == then.keys()


@pytest.mark.usefixtures("fixed_chance")
def test_predict_does_without_it(privclust, people):
    Path("s.toml").write_text(f"{OUTCOME}[columns.age]\nbounds = [0, 100]\n")
    PrivateKMeans(2, bounds=Schema.load("s.toml")).publish(people).save("release.json")
    release, both = Release.load("release.json"), people["weight", "age"].to_numpy()
    labels = release.predict(people).tolist()
    assert set(labels) == {0, 1}
    for X in (people.drop("weight"), both, both[:, 1:], pd.DataFrame(both), both.tolist()):
        assert release.predict(X).tolist() == labels
    people.drop("weight").write_csv("new.csv")
    assert privclust("predict release.json new.csv --schema s.toml --out l.csv").status == 0
    assert pl.read_csv("l.csv")["cluster"].to_list() == labels


def test_a_draft_keeps_what_was_declared(privclust):
    Path("s.toml").write_text(f'[about]\nholder = "A \\"B\\""\n{OUTCOME}')
    Path("draft.toml").write_text(privclust("schema few.csv --schema s.toml").out)
    draft, given = Schema.load("draft.toml"), Schema.load("s.toml")
    assert (draft.about, draft.columns) == (given.about, given.columns)
