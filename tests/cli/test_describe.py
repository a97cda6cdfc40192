"""A later description, from the command line and from Python."""

import hashlib
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from privclust import Ledger, PrivateDBSCAN, PrivateKMeans, Release, Schema
from privclust.errors import MissingExtraError, ParameterError, SchemaError, TableError
from privclust.perturb import DPSC

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

NUMBERS = {"age": {"bounds": (0, 100)}, "weight": {"bounds": (0, 150)}}
GROUP = {"group": {"categories": ["young", "old"], "role": "describe"}}
FORMAT_1 = Path(__file__).parents[1] / "formats" / "1"


def found(table, columns=NUMBERS, person=None, **settings):
    return PrivateKMeans(2, bounds=Schema(columns=columns, person=person), **settings).publish(
        table
    )


@pytest.mark.usefixtures("fixed_chance")
def test_the_command_charges_its_part_and_states_the_total(privclust, people):
    Ledger.create("l", 3, 1e-5)
    found(people, ledger="l").save("first.json")
    Path("s.toml").write_text(
        '[about]\ndataset = "<b>Ward 7</b>"\n[columns.group]\ncategories = ["young", "old"]\n'
        "[columns.AGE]\nquartiles = true\nbounds = [0, 50]\n"
    )
    status, out, err = privclust(
        "describe first.json people.csv --epsilon 0.5 --schema s.toml --ledger l --keep group",
        "--out=out",
    )
    assert status == 0
    assert "ε = 1.5," in out
    assert "own declaration of 'age'" in err
    first, later = Release.load("first.json"), Release.load("out/release.json")
    labels = pl.read_csv("out/confidential/labels.csv")["cluster"]
    assert labels.to_list() == first.predict(people).tolist() == later.predict(people).tolist()
    young, _ = later.description.of("share", "group")
    (median,) = later.description.of("median", "age")
    assert young.estimates[labels[0]] > 0.8
    assert median.estimates[labels[1]] > 60
    assert [float(entry.cost.epsilon) for entry in Ledger("l").account().entries] == [1, 0.5]

    page = Path("out/report.html").read_text(encoding="utf-8")
    digest = hashlib.sha256(Path("out/release.json").read_bytes()).hexdigest()
    assert digest == later.digest
    for text in (digest, "&lt;b&gt;Ward 7", "With this run, ε = 1.5 and", "at most 82%"):
        assert text in page


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("short.csv --out out", "no column 'weight'"),
        ("people.csv --exclude age --out out", "needs the column 'age'"),
        ("people.csv --person patient_id --out out", "do not add up"),
        ("people.csv --seed 1 --out out", "seeded run"),
        ("people.csv --out . --force", "would replace"),
    ],
)
def test_mistakes_cost_nothing(refused, people, arguments, message):
    found(people).save("release.json")
    people.drop("weight").write_csv("short.csv")
    Ledger.create("l", 3, 1e-5)
    assert message in refused(f"describe release.json {arguments} --epsilon 1 --ledger l")


def test_the_total_is_never_rounded_down(people):
    assert found(people, epsilon=0.7).describe(people, epsilon=0.1).guarantee.epsilon == 0.8
    guarantee = found(people, delta=0.001).describe(people, epsilon=1, delta=1e-30).guarantee
    assert guarantee.delta > 0.001


def test_the_releases_conditions_still_apply(people):
    first = found(people)
    later = first.describe(people.select("age", "weight").to_numpy(), epsilon=1)
    assert set(first.guarantee.public) < set(later.guarantee.public)


def test_no_guarantee_is_made_from_none(people, tmp_path):
    seeded = found(people, random_state=0)
    assert seeded.describe(people, epsilon=1).guarantee.kind == "none"
    assert found(people).describe(people, epsilon=1, random_state=0).guarantee.kind == "none"
    with pytest.raises(ParameterError, match="no ledger"):
        seeded.describe(people, epsilon=1, ledger=Ledger.create(tmp_path / "l", 3, 1e-5))
    with pytest.raises(ParameterError, match="exact"):
        DPSC(2).fit(people.head(100)).release_.describe(people, epsilon=1)


def test_outcomes_are_described_as_far_as_the_table_has_them(people):
    first = found(people, GROUP | NUMBERS, person="patient_id")
    again, fewer = (first.describe(t, epsilon=1) for t in (people, people.drop("group")))
    assert list(again.schema_.columns) == ["group", "age", "weight"]
    assert (list(fewer.schema_.columns), fewer.guarantee.unit) == (["age", "weight"], "person")


def test_notes_go_with_what_they_were_about(people):
    first = found(people.with_columns(pl.col("age") * 2), epsilon=5, random_state=0)
    assert any("clipped" in note for note in first.notes)
    for release in (first, PrivateKMeans(2).recluster(first)):
        notes = release.describe(people, epsilon=5, random_state=0).notes
        assert not any("clipped" in note or "microclusters" in note for note in notes)


def test_estimated_bounds_keep_the_partition_when_values_move(people):
    first = PrivateDBSCAN(random_state=0).publish(people)
    moved = people.with_columns(pl.col("age") + 2, cost=pl.col("weight") * 100)
    later = first.describe(moved, epsilon=2, schema=Schema(columns={"cost": {}}), random_state=0)
    labels = first.predict(moved)
    assert np.array_equal(later.predict(moved), labels)
    for name in ("age", "cost"):
        (means,) = later.description.of("mean", name)
        assert means.estimates[0] == pytest.approx(moved[name].filter(labels == 0).mean(), rel=0.05)


@pytest.mark.parametrize("name", ["kmeans.json", "dbscan.json"])
def test_format_1(privclust, name):
    line = "describe --epsilon 1 --out out"
    assert privclust(line, FORMAT_1 / name, FORMAT_1 / "table.csv").status == 0
    later = Release.load("out/release.json")
    assert later.description
    assert later.guarantee.epsilon == Release.load(FORMAT_1 / name).guarantee.epsilon + 1


def test_a_schema_that_would_misread_the_table_is_refused(people):
    first = found(people, NUMBERS | {"group": {"categories": ["young", "old"]}})
    with pytest.raises(SchemaError, match="both a category and missing"):
        marked = Schema(columns={"group": {"categories": ["young"], "missing": "old"}})
        first.describe(people, epsilon=1, schema=marked)
    with pytest.raises(TableError, match="Put the array's"):
        swapped = Schema(columns={"weight": {}, "age": {}})
        found(people).describe(np.ones((9, 2)), epsilon=1, schema=swapped)


def test_the_figures_as_frames(people, monkeypatch):
    release = found(people)
    assert release.to_pandas().query("statistic == 'size'").estimate.tolist() == release.sizes
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(MissingExtraError, match="pip install pandas"):
        release.to_pandas()
