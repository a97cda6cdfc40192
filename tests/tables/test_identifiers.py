"""Columns that name people: under a header of two rows, by their names, and by their values."""

from hashlib import sha256
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from privclust import Schema
from privclust.support.names import is_identifier
from privclust.tables.read import open_table


def body(width):
    rows = np.random.default_rng(0).integers(2, 99, (30, width))
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("top", "used"),
    [
        ("Ref ID,Phone,Rate,,,,,\n,,a,b,c,d,e,f\n", [*"abcdef"]),
        ("Survey\n\nAge,Phone,Kg,Rate,\n,,,a,b\n", ["Age", "Kg", "a", "b"]),
        ("Age,Kg,Cm,Contact,\n,,,Floor,Phone\n", ["Age", "Kg", "Cm", "Floor"]),
        ("Age,Phone,,Rate,\n,Home,Work,a,b\n", ["Age", "a", "b"]),
        ("Phone,Age,Rate,\nResponse,Response,a,b\n", ["Response", "a", "b"]),
        ("ID,Phone,Rate,\n,,a,b\n", ["a", "b"]),
        ("Ward seven,,\n,a,b\n", ["a", "b"]),
        ("Study ID,North,\na,b,c\n", ["a", "b", "c"]),
    ],
)
def test_names_come_from_both_rows_of_a_header_and_not_from_titles(read, top, used):
    width = top.splitlines()[-1].count(",") + 1
    for layout in ({}, {"header": top.count("\n"), "width": width}):
        table, values = read(top + body(width), schema=Schema(layout=layout))
        assert (list(table.columns), len(values)) == (used, 30)


def test_a_person_does_not_fill_the_gap_in_a_header(read):
    table, values = read("a,b,c,,d\n,,refused,refused,\n" + body(5) + "1,2,refused,4,5\n")
    assert (list(table.columns), len(values)) == (["a", "b", "c", "column_4", "d"], 32)


@pytest.mark.parametrize(
    "name",
    ["patient_nbr", "PatNo", "client_num", "person_nr", "encounter_key", "Patient #", "mrn_hash"],
)
def test_a_numbered_person_stays_out_of_a_copy(privclust, name):
    rows = np.arange(90)
    pl.DataFrame({name: 70 + rows // 3, "x": rows * 3, "y": rows % 7}).write_csv("t.csv")
    line = "protect t.csv --method mdav --out out"
    assert f"Error: Values repeat in {name!r}" in privclust(line).err
    privclust(f"{line} --person none")
    assert Path("out/protected.csv").read_text().splitlines()[0] == "token,x,y"


@pytest.mark.parametrize("name", ["education_num", "num_patients", "nbr_visits", "# visits", "pt"])
def test_a_count_is_no_identifier(name):
    assert not is_identifier(name)


@pytest.mark.parametrize(
    ("name", "value", "warned"),
    [
        ("x", lambda n: f"p-{n:03}", True),
        ("x", lambda n: sha256(bytes(n)).hexdigest(), True),
        ("x", lambda n: f"a{n}@example.org", True),
        ("x", lambda n: 4_000_001 + 7_919 * n, True),
        ("x", lambda n: f"{n:06}", True),
        ("Subject", lambda n: n, True),
        ("full name", lambda n: f"Ann {'x' * n}", True),
        ("patient", lambda n: n % 2, False),
        ("x", lambda n: f"W{n % 5:03}", False),
        ("x", lambda n: n, False),
        ("x", lambda n: n / 7, False),
        ("x", lambda n: f"town {'x' * n}", False),
        ("x", lambda n: f"E{n:02}.9", False),
        ("x", lambda n: f"{1970 + n}-01-31", False),
        ("x", lambda n: f"{1970 + n}0131", False),
        ("x", lambda n: f"FY{1970 + n}", False),
        ("x", lambda n: 100_000 + 5_000 * n, False),
        ("postcode", lambda n: f"AB{n:03}", False),
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_repeats_are_judged_by_the_values_too(tmp_path, suffix, name, value, warned):
    frame = pl.DataFrame({name: [value(n % 50) for n in range(400)], "y": range(400)})
    getattr(frame, f"write_{suffix}")(tmp_path / f"t.{suffix}")
    assert bool(open_table(tmp_path / f"t.{suffix}").unit_notices()) == warned


def test_large_measurements_that_repeat_by_chance_are_not_people(tmp_path):
    cells = np.random.default_rng(0).normal(250_000, 30_000, 50_000).astype(int)
    pl.DataFrame({"platelets": cells}).write_csv(tmp_path / "t.csv")
    assert not open_table(tmp_path / "t.csv").unit_notices()
