import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

QUICK = "--rows 120 --repeats 1 --trials 0"


@pytest.mark.usefixtures("fixed_chance")
def test_a_sample_is_compared_labelled_and_kept_confidential(privclust, people):
    people.rename({"group": "<b>group"}).write_csv("people.csv")
    status, out, err = privclust(f"compare people.csv --label <b>group {QUICK}")
    assert status == 0
    assert "sample of 120 of 3,000" in err
    assert "outside the guarantee" in out
    assert "Not run, synthetic ε = 0.1: " in out
    assert "Not run, ckks: " in out

    files = sorted(path for path in Path("comparison").rglob("*") if path.is_file())
    assert [path.parts[1:] for path in files] == [
        ("confidential", "compare.csv"),
        ("confidential", "compare.html"),
    ]
    assert os.name == "nt" or all(path.stat().st_mode & 0o077 == 0 for path in files)
    page = files[1].read_text(encoding="utf-8")
    for words in ("NOT PRIVATE", "outside the guarantee", "sample of 120", "flatters", "--ckks"):
        assert words in page
    assert "<b>group" not in page
    assert "&lt;b&gt;group" in page

    rows = {row["method"]: row for row in pl.read_csv(files[0]).iter_rows(named=True)}
    assert [name for name, row in rows.items() if not row["runs"]] == ["ckks"]
    assert rows["plain k-means"]["ari"] == rows["rbt"]["ari"] == 1
    assert rows["mdav"]["ari"] > 0.9
    for name in ("rbt", "ppcm", "dp-ap", "dp-disap"):
        assert rows[name]["leakage"] > 0.99
    assert rows["ppcm"]["leakage_measure"] == "R² from 3 known rows"
    assert rows["kmeans"]["guarantee"].startswith("Differential privacy for each row: ε = 10,")
    assert "no per-person guarantee" in rows["dp-sc"]["guarantee"]


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda frame: frame.select("group"), "", "numeric"),
        (lambda frame: frame.with_columns(group=1), "--label group", "fewer than two values"),
        (lambda frame: frame.head(20), "", "too few"),
        (lambda frame: frame.with_columns(age=1, weight=2), "", "1 distinct row"),
        (lambda frame: frame, "--label age", "must take 2 to 50"),
        (lambda frame: frame, "-k 1", "-k 2 or more"),
        (lambda frame: frame, "--trials 5", "could detect nothing"),
        (lambda frame: frame, "--repeats 0", "--repeats must be"),
    ],
)
def test_bad_input_is_refused(refused, people, change, options, cause):
    change(people).write_csv("people.csv")
    assert cause in refused(f"compare people.csv {options}")


def test_without_the_cloud_extra_the_rest_still_runs(people, tmp_path):
    program = (
        "import sys; sys.modules.update(flint=None, tenseal=None);"
        "from privclust.cli import main; main()"
    )
    arguments = f"compare people.csv --ckks {QUICK}".split()
    subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, check=True)
    sheet = pl.read_csv(tmp_path / "comparison/confidential/compare.csv").filter(runs=0)
    sheet = sheet.remove(pl.col("reason").str.contains("too small for a copy"), method="synthetic")
    assert sheet["method"].to_list() == ["ppcm", "ckks"]
    assert all("'cloud' extra" in reason for reason in sheet["reason"])
