import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import Release
from privclust.evaluate.compare import comparison
from privclust.evaluate.compare.methods import candidates

QUICK = "--rows 120 --repeats 1 --trials 0"


@pytest.mark.usefixtures("fixed_chance")
def test_a_sample_is_compared_labelled_and_kept_confidential(privclust, people):
    people.rename({"group": "<b>group"}).write_csv("people.csv")
    status, out, err = privclust(f"compare people.csv --label <b>group {QUICK}")
    assert status == 0
    assert "sample of 120 of 3,000" in err
    assert "outside the guarantee" in out
    assert "privclust cluster people.csv --exclude '<b>group' --method " in out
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
        (lambda frame: frame.select("group"), "", "no usable column"),
        (lambda frame: pl.concat([frame.head(500)] * 4), "", "--person"),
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


@pytest.mark.usefixtures("fixed_chance")
def test_the_printed_commands_give_the_job_and_the_advice_holds(privclust, monkeypatch):
    few = [m for m in candidates() if m.name in ("plain k-means", "kmeans", "synthetic", "mdav")]
    monkeypatch.setattr(comparison, "candidates", lambda: few)
    rng, who = np.random.default_rng(0), np.arange(6000) // 2
    cells = {
        "who": who,
        "paid": np.array([10, 300, 10_000])[who % 3] * rng.lognormal(0, 0.2, 6000),
        "age": np.array([20, 50, 80])[who % 3] + rng.normal(0, 3, 6000),
        "shop": rng.choice(["north", "south"], 3000)[who],
    }
    pl.DataFrame(cells).write_csv("my orders.csv")
    Path("s.toml").write_text(
        '[columns]\npaid = {aggregate = "sum", scale = "log", bounds = [0, 50000]}\nage = {}\n'
        'shop = {categories = "discover"}\n'
    )
    line = f"compare --schema s.toml --person who --bounds age=0:100 -k 3 {QUICK}"
    status, out, err = privclust(line, "my orders.csv")
    assert status == 0, err
    commands = [shlex.split(each) for each in out.splitlines() if each.startswith("    privclust")]
    assert len(commands) == 3
    for command in commands:
        assert privclust("", *command[1:], "--force").status == 0

    release = Release.load("segments")
    assert release.guarantee.epsilon <= 3
    assert release.guarantee.unit == "person"
    assert [(b.upper, bool(b.knee)) for b in release.bounds] == [(50_000, True), (100, False)]
    labels = pl.read_csv("segments/confidential/labels.csv")["cluster"]
    assert adjusted_rand_score(who % 3, labels) > 0.9
    assert np.mean([e is not None for f in release.description.figures for e in f.estimates]) > 0.75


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
