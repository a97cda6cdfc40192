from pathlib import Path

import fastexcel
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import LocalCluster

from privclust import Ledger, Schema
from privclust.engines import pieces
from privclust.tables.cells import selection
from privclust.tables.frames import as_table
from privclust.tables.people.labels import label_people
from privclust.tables.writing import xlsx as xlsx_output

FIT = "--columns x --bounds 0:100 -k 2 --epsilon 2 --seed 0"
LABELS = "out/confidential/labels.csv"


@pytest.fixture
def visits(tmp_path):
    """4,000 shuffled visits, as visits.csv and as the folder parts. Some name nobody."""
    rng = np.random.default_rng(0)
    people = rng.integers(0, 1200, 4000)
    who = [f"{n // 2:0{1 + 3 * (n % 2)}}" for n in people]  # 7 and 0007 are two people
    who[::9] = [f" {cell} " for cell in who[::9]]
    who[5::100], who[6::100] = [""] * 40, ["NA"] * 40
    ward = rng.choice(["", " ", "east", "west", "007"], 4000)
    frame = pl.DataFrame({"who": who, "x": rng.normal(20 + 60 * (people % 2), 3), "^w.*$": ward})
    frame.write_csv(tmp_path / "visits.csv")
    (tmp_path / "parts").mkdir()
    for at, (start, end) in enumerate([(0, 100), (100, 100), (100, 3000), (3000, 4000)]):
        frame[start:end].write_parquet(tmp_path / f"parts/{at}.parquet")
    return frame


def text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def people_of(path):
    """By pandas, from labels with a line for each row."""
    rows = text(path).drop(columns="row").set_index("who").drop(["", "NA"])
    return rows.mask(rows == "").groupby("who", sort=False).first().fillna("").reset_index()


@pytest.mark.parametrize("table", ["visits.csv", "parts"])
def test_each_person_has_one_line_in_order_of_first_appearance(done, visits, monkeypatch, table):
    done(f"cluster visits.csv --person who {FIT} --keep who,^w.*$ --out rows")
    expected = people_of("rows/confidential/labels.csv")
    assert set(expected["cluster"]) == {"0", "1"}
    # Many blocks and groups, which all go through the disk.
    monkeypatch.setattr(selection, "BLOCK_CELLS", 900)
    monkeypatch.setattr(pieces, "ROOM_BYTES", 0)
    for line, labels in (
        (f"cluster {table} --person who {FIT} --out out", LABELS),
        (f"describe rows {table} --epsilon 1 --out out --force", LABELS),
        (f"predict rows {table} --out people.csv", "people.csv"),
    ):
        said = done(f"{line} --per-person --keep who,^w.*$").err
        assert "no line in the labels: 80." in said
        assert "label -1" not in said
        pd.testing.assert_frame_equal(text(labels), expected)
    assert not list(Path().rglob(".privclust*"))


def test_a_perturbation_methods_people_have_their_fitted_labels(done, visits):
    visits[:150].write_csv("visits.csv")
    line = f"cluster visits.csv --person who {FIT} --method dp-sc"
    done(f"{line} --keep who --out rows")
    done(f"{line} --per-person --out out")
    pd.testing.assert_frame_equal(text(LABELS), people_of("rows/confidential/labels.csv"))


def test_a_shifted_row_names_nobody_and_our_column_keeps_its_name(done, visits):
    done(f"cluster visits.csv --person none {FIT} --out out")
    rows = "".join(f"p{at % 2},20,a\n" for at in range(300))
    Path("new.csv").write_text(f"cluster,x,input_cluster\n{rows}ghost,20,a,b\n")
    done("predict out new.csv --person cluster --per-person --keep input_cluster --out t.csv")
    assert list(text("t.csv")) == ["input_cluster", "cluster", "input_input_cluster"]
    assert list(text("t.csv")["input_cluster"]) == ["p0", "p1"]


def test_a_table_that_names_nobody_gives_a_header(done, visits):
    done(f"cluster visits.csv --person who {FIT} --out out")
    visits.with_columns(who=pl.lit("NA")).write_csv("visits.csv")
    done("predict out visits.csv --per-person --out t.parquet")
    assert pl.read_parquet("t.parquet").to_dict(as_series=False) == {"who": [], "cluster": []}


def test_a_sheet_need_only_hold_the_people(done, visits, monkeypatch):
    done(f"cluster visits.csv --person who {FIT} --per-person --out out")
    monkeypatch.setattr(xlsx_output, "MAX_ROWS", len(text(LABELS)))
    done("predict out visits.csv --per-person --out t.xlsx")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--person none", "Give --person"),
        ("--schema s.toml", "rows_per_person"),
        ("--person who --no-labels", "--no-labels"),
    ],
)
def test_a_refusal_costs_no_privacy(done, refused, visits, options, cause):
    Path("s.toml").write_text('format = 2\nperson = "who"\nrows_per_person = 2')
    Ledger.create("ledger", 9, 1e-4)
    line = f"cluster visits.csv --columns x --bounds 0:100 --epsilon 1 {options}"
    assert cause in refused(f"{line} --per-person --ledger ledger --out new")
    done(f"{line} --out out")
    line = "describe out visits.csv --epsilon 1 --ledger ledger --per-person --out new"
    if "--no-labels" in options:
        line += " --no-labels"
    else:
        assert cause in refused("predict out visits.csv --per-person --out t.csv")
    assert cause in refused(line)


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_pandas])
def test_the_people_of_a_frame(convert):
    frame = pl.DataFrame({"id": [30.0, None, 4, 30, 4], "x": [1, 5, 6, 3, 8]})
    table = as_table(convert(frame), Schema(person="id"))
    people = label_people(table, lambda means: means[:, 0].astype(np.int32))
    assert people.to_dict(as_series=False) == {"id": ["30", "4"], "cluster": [2, 7]}


@pytest.mark.xdist_group("dask")
def test_workers_give_the_same_people(done, visits):
    options = "--person who --per-person --keep ^w.*$"
    done(f"cluster visits.csv {FIT} {options} --out out")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        options += f" --scheduler {cluster.scheduler_address}"
        done(f"cluster parts {FIT} {options} --out there")
        for name in ("t.csv", "t.parquet", "t.xlsx"):
            done(f"predict out parts {options} --out {name}")
    assert Path("t.csv").read_text() == Path(LABELS).read_text()
    assert Path("t.parquet").is_dir()
    expected = pl.read_csv(LABELS, schema_overrides={"who": pl.String}).rows()
    assert fastexcel.read_excel("t.xlsx").load_sheet(0).to_polars().rows() == expected
    for folder in ("t.parquet", "there/confidential/labels"):
        assert pl.read_parquet(folder).rows() == expected
