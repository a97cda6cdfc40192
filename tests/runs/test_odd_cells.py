"""No one cell fails a run, and a release that was paid for is kept."""

import errno
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import LocalCluster
from numpy.testing import assert_array_equal

from privclust import Release, Schema
from privclust.runs.labels import LabelSheet
from privclust.tables.frames import as_table
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table

CLUSTER = "-k 2 --epsilon 1 --bounds 0:120 --out out"


def far(kind, last=2**63 - 1):
    return pa.array([1, last], pa.int32() if kind.bit_width == 32 else pa.int64()).view(kind)


DATES = far(pa.date32(), 2**31 - 1)
NOT_UTF8 = pa.array([b"a", b"\xff"]).view(pa.string())
ODD = {
    "date": DATES,
    "early": far(pa.date32(), -(2**31)),
    "instant": far(pa.timestamp("ms")),
    "zoned": far(pa.timestamp("us", "Europe/Paris")),
    "offset": far(pa.timestamp("us", "+05:30")),
    "time": far(pa.time64("us")),
    "duration": far(pa.duration("ms")),
    "text": NOT_UTF8,
    "view": pa.array([b"a", b"\xff"], pa.binary_view()).view(pa.string_view()),
    "json": pa.ExtensionArray.from_storage(pa.json_(), NOT_UTF8),
    "dictionary": DATES.dictionary_encode(),
    "dates": pa.ListArray.from_arrays([0, 1, 2], DATES),
    "texts": pa.ListArray.from_arrays([0, 1, 2], NOT_UTF8),
    "struct": pa.StructArray.from_arrays([DATES], ["a"]),
    "map": pa.MapArray.from_arrays([0, 1, 2], pa.array(["a", "b"]), DATES),
}
"""In each, the first cell is ordinary and the second cannot be read."""
RARE = {"bytes": pa.array([b"a", b"\xff"]), "wide": pa.array([1, 10**60], pa.decimal256(70, 2))}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", threads_per_worker=1
    ) as cluster:
        yield cluster


@pytest.mark.parametrize("remote", [False, True])
def test_an_unreadable_kept_cell_is_blank(privclust, request, remote):
    pq.write_table(pa.table({"age": [30, 40], **ODD, **RARE}), "t.parquet")
    at = f"--scheduler {request.getfixturevalue('cluster').scheduler_address}" if remote else ""
    keep = ",".join([*ODD, *RARE])
    assert privclust(f"cluster t.parquet {CLUSTER} --columns age --keep {keep} {at}").status == 0
    folder = Path("out/confidential")
    labels = pl.read_parquet(folder / "labels") if remote else pl.read_csv(folder / "labels.csv")
    assert labels["date"][0] == "1970-01-02"
    assert labels["bytes"].to_list() == ["61", "ff"]
    assert all(labels[name].is_null().to_list() == [False, True] for name in ODD)


@pytest.mark.parametrize(
    ("name", "held"),
    [(name, held) for name in ODD for held in ("parquet", "pandas")]
    + [(name, "polars") for name in ODD if name not in ("offset", "text", "view", "texts", "json")],
)
def test_an_unreadable_cell_names_nobody_and_is_no_number_or_category(tmp_path, name, held):
    rows = pa.table({"age": [30, 40], "odd": ODD[name]})
    pq.write_table(rows, tmp_path / "t.parquet")

    def values(**settings):
        schema = Schema(**settings)
        if held == "parquet":
            table = open_table(tmp_path / "t.parquet", ReadOptions(schema=schema)).table()
        elif held == "pandas":
            table = as_table(rows.to_pandas(types_mapper=pd.ArrowDtype), schema)
        else:
            table = as_table(pl.DataFrame(rows), schema)
        return np.vstack(list(table.blocks.run(np.asarray, "")))

    assert_array_equal(values(person="odd", columns={"age": {}}), [[30]])
    for column in ({}, {"categories": ["b"]}):
        assert_array_equal(values(columns={"age": {}, "odd": column})[1], [40, np.nan])


def test_a_far_date_in_a_pandas_frame_names_nobody():
    frame = pd.DataFrame({"who": np.array([1, 2**62], "M8[ms]"), "age": [30, 40]})
    table = as_table(frame, Schema(person="who"))
    assert_array_equal(next(table.blocks.run(np.asarray, "")), [[30]])


def test_a_file_name_need_not_be_utf8(privclust, people):
    Path("people.csv").rename(name := os.fsdecode(b"caf\xe9.csv"))
    assert privclust(f"cluster {CLUSTER}", name).status == 0


def test_a_damaged_kept_column_is_refused_before_the_charge(privclust, refused, people):
    pq.write_table(people.to_arrow(), "t.parquet", use_dictionary=False)
    with Path("t.parquet").open("r+b") as file:
        file.seek(pq.read_metadata("t.parquet").row_group(0).column(1).data_page_offset)
        file.write(b"\xff" * 40)
    privclust("ledger create book --epsilon 3 --delta 1e-6")
    assert "not a readable" in refused(f"cluster t.parquet {CLUSTER} --keep group --ledger book")


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (OSError(errno.ENOSPC, "Disk full"), 1),
        (pl.exceptions.PanicException("bug"), 1),
        (KeyboardInterrupt(), 130),
    ],
)
@pytest.mark.parametrize("remote", [False, True])
def test_the_release_outlives_its_labels(
    privclust, people, monkeypatch, request, remote, error, status
):
    def fail(*_):
        raise error

    at = f"--scheduler {request.getfixturevalue('cluster').scheduler_address}" if remote else ""
    with monkeypatch.context() as patch:
        patch.setattr(LabelSheet, "frames", fail)
        outcome = privclust(f"cluster people.csv {CLUSTER} {at}")
    assert outcome.status == status
    assert "The release is saved in out" in outcome.err
    assert {path.name for path in Path("out").glob("*.*")} == {
        "overall.csv",
        "release.json",
        "report.html",
        "segments.csv",
        "segments.xlsx",
    }
    assert [path.name for path in Path("out/confidential").iterdir()] == ["unfinished"]
    assert Release.load("out/release.json").guarantee.shareable
    assert privclust("predict out people.csv --out labels.csv").status == 0
    assert privclust(f"cluster people.csv {CLUSTER} {at}").status == 0
