import stat
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import polars as pl
import pytest

CLUSTER = "cluster visits.csv --schema schema.toml --person who -k 2 --epsilon 5 --out out"
PREDICT = "predict out/release.json visits.csv --out again.csv"
SCHEMA = """
[columns.visits]
aggregate = "count"
bounds = [1, 4]
[columns.cost]
aggregate = "sum"
bounds = [0, 40]
[columns.sex]
categories = ["F", "M"]
"""


@pytest.fixture(autouse=True)
def visits(privclust):
    """Every visit costs the same, and only odd people come four times. The last names nobody."""
    who = np.random.default_rng(0).permutation(np.repeat(range(2000), [1, 4] * 1000))
    frame = pl.DataFrame({"who": [*who.tolist(), None], "cost": 10, "sex": "f"})
    frame.write_csv("visits.csv")
    Path("schema.toml").write_text(SCHEMA)
    return frame


@pytest.fixture
def spilled(monkeypatch, tmp_path):
    """Make every shuffle spill, and record each file's folder with its mode."""
    seen = {}

    def recording(dir):
        folder = Path(dir).resolve().relative_to(tmp_path)
        seen[folder] = stat.S_IMODE(folder.stat().st_mode)
        return TemporaryFile(dir=dir)

    monkeypatch.setattr("privclust.engines.pieces.ROOM_BYTES", 0)
    monkeypatch.setattr("privclust.engines.pieces.TemporaryFile", recording)
    return seen


@pytest.mark.usefixtures("fixed_chance")
def test_rows_get_their_persons_label_and_predict_agrees(privclust, visits):
    assert "get the label -1: 1." in privclust(CLUSTER, "--keep", "who").err
    labels = pl.read_csv("out/confidential/labels.csv")
    pairs = set(labels.select(pl.col("who") % 2, "cluster").rows())
    assert pairs in ({(0, 0), (1, 1), (None, -1)}, {(0, 1), (1, 0), (None, -1)})

    visits.rename({"who": "client"}).write_csv("visits.csv")
    assert "--person" in privclust(PREDICT).err
    privclust(PREDICT, "--person", "client")
    assert pl.read_csv("again.csv").equals(labels.drop("who"))


def test_spilled_rows_are_private_and_removed(privclust, spilled):
    assert privclust(CLUSTER).status == 0
    assert {file.parts[:2] for file in spilled} == {("out", "confidential")}
    spilled.clear()
    assert privclust(PREDICT).status == 0
    assert spilled
    assert set(spilled.values()) == {0o700}
    assert not list(Path().rglob(".privclust-*"))


def test_a_refusal_leaves_nothing_spilled(refused, spilled):
    assert "is no number" in refused(CLUSTER, "--bounds", "sex=0:1")
    assert spilled


def test_a_few_repeats_without_a_person_are_warned_of(privclust, people):
    pl.concat([people, people[:100]]).write_csv("visits.csv")
    _, _, err = privclust("cluster visits.csv --bounds 0:120 -k 2 --epsilon 5 --out out")
    assert "Values repeat in 'patient_id'" in err
    assert "repeat" not in Path("out/release.json").read_text()
