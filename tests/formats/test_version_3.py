"""The samples in 3/ still open, and mean the same. They are of generated data, and never change.

Their key guards nothing. Every second person is old, and has the shorter life.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import Release, Schema, cloud
from privclust.schema.constraints import constraints_of
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

SAMPLES = Path(__file__).with_name("3")
TABLE = pd.read_csv(SAMPLES / "table.csv", dtype={"code": str})
OLD, IN_COHORT = TABLE.age > 50, TABLE.discharge != 13


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def estimate(release, query):
    return release.to_pandas().query(f"segment == 0 and {query}").estimate.item()


def test_a_schema_keeps_its_cohort_groups_and_weights():
    table = open_table("table.csv", ReadOptions(Schema.load("cohort.toml"))).table()
    values = pd.DataFrame(np.vstack(list(table.blocks.run(np.asarray, ""))))
    kept = TABLE[IN_COHORT]
    assert (len(values), values[0].sum(), values.iloc[:, -1].sum()) == (
        len(kept),
        kept.age.sum(),
        kept.wt.sum(),
    )
    assert ((values[1] == 0) == (values[0] > 50)).all()


def test_a_schema_keeps_its_rules():
    order, gate = constraints_of(Schema.load("stays.toml").columns)
    lines = np.array([[30, 2000, 2001, 0, 0], [30, 2000, 1999, 0, 2]], float)  # in days before
    assert order.broken(lines).tolist() == gate.broken(lines).tolist() == [True, False]


def test_a_release_of_a_cohort_keeps_its_rules_and_weighted_figures():
    release, old = Release.load("cohort.json"), TABLE[OLD & IN_COHORT]
    assert (release.predict(TABLE) == np.where(IN_COHORT, ~OLD, -1)).all()
    insured = np.average(old.insured == "yes", weights=old.wt)
    assert estimate(release, "level == 'yes'") == pytest.approx(insured, abs=0.01)
    days = (pd.to_datetime(old.died) - pd.to_datetime(old.admitted)).dt.days
    alive = np.average(~(days <= 365.25), weights=old.wt)
    assert estimate(release, "level == '1'") == pytest.approx(alive, abs=0.02)
    for *_, low, high in release.contrasts().rows():
        assert low < 900 / 3000 < high


@pytest.mark.parametrize("name", ["items", "answers"])
def test_a_release_of_items_or_of_a_mixture_labels_its_table(name):
    release = Release.load(f"{name}.json")
    assert (release.predict(TABLE) == ~OLD).all()
    assert list(release.schema_.columns) == list(Schema.load(f"{name}.toml").columns)
    level = "level == 'I50'" if name == "items" else "column == 'tired' and level == 'yes'"
    truth = 1 if name == "items" else (TABLE.tired[OLD] == "yes").mean()
    assert estimate(release, level) == pytest.approx(truth, abs=0.01)


def test_a_copy_with_dates_is_analysed_and_rejoined(done):
    done("analyze synthetic -k 2 --columns age,admitted --out labels.csv")
    copy = pd.read_csv("synthetic/protected.csv")
    copy.assign(cluster=(copy.age > 50) * 1).to_csv("labels.csv", index=False)
    done("rejoin synthetic labels.csv")
    labels = pd.read_csv("synthetic/confidential/labels.csv")
    assert labels.patient.equals(TABLE.patient)
    assert adjusted_rand_score(labels.cluster, OLD) == 1


def test_a_key_with_a_log_scale():
    rows = TABLE[["age", "cost"]][:24]
    np.testing.assert_allclose(cloud.decrypt("ppcm.enc", "ppcm.key"), rows, rtol=1e-5)
    found = cloud.cluster("ppcm.enc", "ppcm.key", n_clusters=2)
    geometric = np.exp(np.log(rows.cost).groupby(OLD[:24]).mean())
    np.testing.assert_allclose(np.sort(found.centers[:, 1]), geometric, rtol=0.05)
