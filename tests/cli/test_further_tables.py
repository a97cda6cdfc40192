import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from privclust import Release

SCHEMA = """
person = "id"
as_of = 2026-06-30

[tables.visits]
file = "encounters.csv"
person = "patient"

[columns.age]
from = "born"
since = "years"
bounds = [0, 100]

[columns.dearest]
table = "visits"
from = "cost"
where = { day = { from = 2026-01-01 }, paid = true }
aggregate = "max"
bounds = [0, 100]

[columns.visits]
table = "visits"
aggregate = "count"
bounds = [0, 5]
role = "describe"
"""
OLD = np.arange(2000) % 2
TABLE = "in/patients.csv --schema in/schema.toml"
WITH = "--with visits=in/encounters.csv"


@pytest.fixture(autouse=True)
def exports(tmp_path):
    """The young are 30 and pay 20 at most, and the old are 70 and pay 80."""
    (folder := tmp_path / "in").mkdir()
    born = [date(1996 - 40 * old, 1, 1) + timedelta(at % 360) for at, old in enumerate(OLD)]
    pl.DataFrame({"id": range(2000), "born": born}).write_csv(folder / "patients.csv")
    visits = {
        "patient": np.tile(np.arange(2000), 3),
        "day": np.repeat(["2025-12-31", "2026-01-01", "2026-02-01"], 2000),
        "cost": np.r_[[99] * 2000, 20 + 60 * OLD, [5] * 2000],
    }
    pl.DataFrame(visits).with_columns(paid=True).write_csv(folder / "encounters.csv")
    (folder / "schema.toml").write_text(SCHEMA)


def clusters(path):
    return pl.read_csv(path)["cluster"].to_numpy()


def test_predict_and_describe_repeat_the_schema(privclust, refused, tmp_path):
    assert privclust(f"cluster {TABLE} -k 2 --epsilon 5 --seed 0 --out out").status == 0
    path = tmp_path / "out/confidential/release.json"
    release, labels = Release.load(path), clusters("out/confidential/labels.csv")
    assert "encounters" not in path.read_text()
    assert np.allclose(sorted(release.centers), [[30, 20], [70, 80]], atol=2)
    assert (labels == labels[:2][OLD]).all()

    assert "--with visits=" in refused("predict out in/patients.csv --out again.csv")
    for given in (WITH, "--schema in/schema.toml"):
        assert privclust(f"predict out in/patients.csv {given} --out a.csv --force").status == 0
        assert (clusters("a.csv") == labels).all()
    patients, tables = pl.read_csv("in/patients.csv"), {"visits": pl.read_csv("in/encounters.csv")}
    assert (release.predict(patients, tables=tables) == labels).all()

    later = f"describe out in/patients.csv {WITH} --epsilon 5 --seed 0 --out later"
    assert privclust(later).status == 0
    for described in (
        Release.load("later/confidential/release.json"),
        release.describe(patients, tables=tables, epsilon=5, random_state=0),
    ):
        (means,) = described.description.of("mean", "visits")
        assert np.allclose(means.estimates, 3, atol=0.2)

    for given in (WITH, "--schema in/schema.toml"):
        overwriting = f"predict out in/patients.csv {given} --out in/encounters.csv --force"
        assert "is an input" in refused(overwriting)


def test_force_spares_a_further_table(refused, tmp_path):
    (tmp_path / "in/encounters.csv").rename("in/segments.csv")
    line = f"cluster {TABLE} --with visits=in/segments.csv -k 2 --epsilon 1 --out in --force"
    assert "is an input" in refused(line)


def test_the_other_routes_take_derived_columns(privclust, tmp_path):
    assert "dearest" in privclust(f"rank {TABLE}").out
    assert privclust(f"protect {TABLE} --method rbt --out copy").status == 0
    index = json.loads((tmp_path / "copy/confidential/rejoin.json").read_text())
    assert list(index["columns"]) == ["age", "dearest"]

    assert privclust(f"cluster {TABLE} --method dp-sc -k 2 --epsilon 9 --out moved").status == 0
    assert privclust(f"cloud encrypt {TABLE} --scheme ppcm --key key --out sealed").status == 0
    assert privclust("cloud cluster sealed --key key -k 2 --out cloud").status == 0
    for result in ("moved", "cloud"):
        assert privclust(f"predict {result} in/patients.csv {WITH} --out {result}.csv").status == 0
    assert (clusters("cloud.csv") == clusters("cloud/confidential/labels.csv")).all()
