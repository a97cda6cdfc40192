import json
import stat
from pathlib import Path

import polars as pl
import pytest

PREDICT = "predict out/release.json new.csv --out new-labels.csv"


@pytest.fixture(autouse=True)
def segment(privclust, people, fixed_chance):
    """Cluster people.csv, and give the numbers of its two segments."""
    Path("schema.toml").write_text(
        "[columns.age]\nbounds = [0, 120]\nmissing = ['999']\n[columns.weight]\nbounds = [0, 120]"
    )
    privclust("cluster people.csv --schema schema.toml -k 2 --epsilon 5 --out out")
    Path("new.csv").write_text("name,weight,height,age\nAda,61,170,29\nBo,88,180,72\n")
    ages = [age for age, _ in json.loads(Path("out/release.json").read_bytes())["centers"]]
    return {"young": ages.index(min(ages)), "old": ages.index(max(ages))}


def predicted():
    return pl.read_csv("new-labels.csv")


def test_the_fitted_table_gets_the_same_labels(privclust):
    privclust("predict out/release.json people.csv --out again.csv")
    assert Path("again.csv").read_bytes() == Path("out/confidential/labels.csv").read_bytes()


def test_columns_are_found_by_name(privclust, segment):
    assert privclust(PREDICT, "--keep", "name").status == 0
    assert predicted().rows() == [(1, segment["young"], "Ada"), (2, segment["old"], "Bo")]


def test_the_labels_are_confidential(privclust):
    assert "Do not share" in privclust(PREDICT).out
    assert stat.S_IMODE(Path("new-labels.csv").stat().st_mode) == 0o600


def test_missing_markers_come_from_the_release_and_from_a_schema(privclust, segment):
    Path("new.csv").write_text("age,weight,height\n999,60,170\n888,60,170\n70,90,170\n")
    Path("more.toml").write_text("[columns.Age]\nmissing = ['888']\n[columns.height]")
    privclust(PREDICT, "--schema", "more.toml")
    assert predicted()["cluster"].to_list() == [segment["young"], segment["young"], segment["old"]]


def test_an_absent_column_is_named(refused):
    Path("new.csv").write_text("age,wieght\n30,60\n")
    assert "'weight'" in refused(PREDICT)


@pytest.mark.parametrize("options", ["--exclude age", "--columns weight"])
def test_the_release_s_columns_cannot_be_left_out(refused, options):
    assert "needs the column 'age'" in refused(f"{PREDICT} {options}")


@pytest.mark.parametrize("content", ["", "{}", '{"format": 99}', "age,weight"])
def test_a_damaged_release_is_named(refused, content):
    Path("out/release.json").write_text(content)
    assert "release.json" in refused(PREDICT)


def test_a_file_is_replaced_only_by_force(privclust, refused):
    Path("new-labels.csv").write_text("mine")
    assert "--force" in refused(PREDICT)
    privclust(PREDICT, "--force")
    assert len(predicted()) == 2


@pytest.mark.parametrize("source", ["new.csv", "out/release.json"])
def test_not_even_force_replaces_an_input(refused, source):
    assert "input" in refused(f"{PREDICT} --force --out {source}")
