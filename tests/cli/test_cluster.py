import json
import runpy
import stat
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

pytestmark = pytest.mark.usefixtures("people")

CLUSTER = "cluster people.csv -k 2 --epsilon 5 --out out"
SHAREABLE = {
    "out/release.json",
    "out/report.html",
    "out/segments.csv",
    "out/overall.csv",
    "out/segments.xlsx",
}
BOUNDED = f"{CLUSTER} --bounds 0:120"


def files():
    return {path.as_posix() for path in Path("out").rglob("*") if path.is_file()}


def release(path="out/release.json"):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def labels():
    return pl.read_csv("out/confidential/labels.csv", infer_schema=False)


@pytest.mark.usefixtures("fixed_chance")
def test_the_example_gives_its_planted_segments(privclust, pytestconfig):
    examples = pytestconfig.rootpath / "examples"
    table, schema = examples / "synthetic-patients.csv", examples / "synthetic-patients.toml"
    assert privclust("cluster -k 4 --epsilon 5 --out out", table, "--schema", schema).status == 0
    patients = runpy.run_path(examples / "make_patients.py")["draw_patients"]()
    assert adjusted_rand_score([segment for segment, _ in patients], labels()["cluster"]) > 0.9


@pytest.mark.usefixtures("fixed_chance")
def test_with_no_schema_the_numeric_columns_are_clustered(privclust, people):
    assert privclust(CLUSTER).status == 0
    assert release()["columns"] == ["age", "weight"]
    np.testing.assert_allclose(sorted(release()["centers"]), [[30, 60], [70, 90]], atol=3)
    assert labels().columns == ["row", "cluster"]
    assert labels()["row"].to_list() == [str(row) for row in range(1, 3001)]
    assert adjusted_rand_score(people["group"], labels()["cluster"]) == 1


@pytest.mark.usefixtures("fixed_chance")
def test_the_terminal_shows_segments_guarantee_and_files(privclust):
    out = privclust(BOUNDED, "--delta", "1e-7").out
    rows = [line.split() for line in out.splitlines()]
    assert out.startswith("Separate groups.")
    assert ["segment", "0", "1"] in rows
    shown = [[float(cell) for cell in row[1:]] for row in rows if row[:1] in (["age"], ["weight"])]
    means = [
        f["estimates"] for f in release()["description"]["figures"] if f["statistic"] == "mean"
    ]
    np.testing.assert_allclose(shown, means, atol=0.5)
    assert "Differential privacy for each row: ε = 5, δ = 1e-07" in out
    for sentence in release()["guarantee"]["protects"] + release()["guarantee"]["discloses"]:
        assert f"- {sentence}\n" in out
    shareable, confidential = out.split("May be shared")[1].split("Do not share")
    assert {word for word in shareable.split() if "/" in word} == SHAREABLE
    assert "out/confidential/labels.csv" in confidential


def test_notices_reach_the_holder_alone(privclust):
    _, out, err = privclust(BOUNDED)
    for left_out in ("patient_id", "'group'"):
        assert left_out in err
        assert left_out in Path("out/confidential/notes.txt").read_text(encoding="utf-8")
        assert left_out not in out
    assert {file for file in files() if "confidential" not in file} == SHAREABLE
    assert stat.S_IMODE(Path("out/confidential").stat().st_mode) == 0o700


def test_a_seeded_run_repeats_and_is_wholly_confidential(privclust):
    privclust(BOUNDED)
    seeded = f"{BOUNDED} --seed 987654321 --force"
    out = privclust(seeded).out
    first = release("out/confidential/release.json")
    assert first["guarantee"]["kind"] == "none"
    assert "987654321" not in json.dumps(first)
    assert "No privacy guarantee" in out
    assert "May be shared" not in out
    assert all(file.startswith("out/confidential/") for file in files())
    privclust(seeded)
    assert release("out/confidential/release.json") == first


def test_no_labels_leaves_none_behind(privclust):
    privclust(BOUNDED)
    assert privclust(BOUNDED, "--no-labels", "--force").status == 0
    assert files() == {*SHAREABLE, "out/confidential/notes.txt"}


def test_kept_columns_are_copied_as_written(privclust, people):
    privclust(BOUNDED, "--keep", "Patient_ID,group")
    assert labels().drop("row", "cluster").equals(people.select("patient_id", "group"))


def test_k_is_chosen_when_absent(privclust):
    privclust("cluster people.csv --epsilon 5 --bounds 0:120 --seed 0 --out out")
    assert len(release("out/confidential/release.json")["centers"]) == 2


@pytest.mark.usefixtures("fixed_chance")
def test_declared_bounds_clip(privclust):
    privclust(BOUNDED, "--bounds", "age=40:50")
    np.testing.assert_allclose(sorted(release()["centers"]), [[40, 60], [50, 90]], atol=3)


@pytest.mark.usefixtures("fixed_chance")
def test_reading_options_reach_the_reader(privclust, people):
    text = people.rename({"age": "âge"}).write_csv(separator=";", decimal_comma=True)
    Path("people.csv").write_text(f"Export;of;the;ward\n{text}", encoding="cp1252")
    layout = "--encoding cp1252 --separator semicolon --decimal , --thousands none --header 2"
    privclust(f"{BOUNDED} {layout} --columns âge")
    assert release()["columns"] == ["âge"]
    np.testing.assert_allclose(sorted(release()["centers"]), [[30], [70]], atol=3)


def test_parquet_gives_the_same_result_as_csv(privclust, people):
    people.write_parquet("people.parquet")
    results = []
    for table in ("people.csv", "people.parquet"):
        privclust(f"cluster {table} -k 2 --epsilon 1 --seed 1 --out out --force")
        results.append((release("out/confidential/release.json")["centers"], labels().rows()))
    assert results[0] == results[1]


def test_users_text_stays_text(privclust, people):
    names = {"age": "[red]a[/b]:smile:", "weight": "\x1b[2Jw", "group": "=1+1"}
    people.rename(names).write_csv("people.csv")
    status, out, err = privclust(BOUNDED, "--keep", "=1+1")
    assert status == 0
    assert "[red]a[/b]:smile:" in out
    assert r"\x1b[2Jw" in out
    assert "\x1b" not in out + err
    assert labels().columns[-1] == "'=1+1"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        pytest.param("a,b\n" + "1,2\n3,4\n" * 500, "-k 2 --bounds a=1:1", id="equal bounds"),
        pytest.param("a,b\n" + "7,2\n7,4\n" * 1500, "-k 2", id="constant column"),
        pytest.param("a,b\n" + "1,2\n" * 3000, "-k 3", id="duplicate rows"),
        pytest.param("a,b\n1,2\n3,4\n", "-k 5 --bounds 0:5", id="k above the rows"),
    ],
)
@pytest.mark.usefixtures("fixed_chance")
def test_awkward_tables_work(privclust, text, options):
    Path("table.csv").write_text(text)
    assert privclust(f"cluster table.csv --epsilon 5 --out out {options}").status == 0
    assert len(release()["centers"]) == int(options.split()[1])
    assert np.isfinite(release()["centers"]).all()
    assert len(labels()) == text.count("\n") - 1


@pytest.mark.usefixtures("fixed_chance")
def test_the_result_says_when_the_noise_cannot_support_k(privclust):
    out = privclust("cluster people.csv -k 20 --epsilon 0.01 --bounds 0:120 --out out").out
    assert any("noise" in note and f"Note: {note}" in out for note in release()["notes"])
