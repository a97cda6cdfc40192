"""Stored numbers and dates mean what they did in the program that stored them."""

from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

from privclust.schema.schema import Schema
from privclust.tables.frames import as_table
from privclust.tables.read import open_table

NAN = np.nan
ROUTES = ["pandas", "objects", "polars", "arrow", "parquet"]


def values(frame, route, folder, **schema):
    file = folder / f"table.{route}"
    if route == "parquet":
        frame.to_parquet(file)
    elif route == "dta":
        frame.to_stata(file, write_index=False)
    convert = {
        "pandas": lambda: frame,
        "objects": lambda: pd.DataFrame(
            {n: pd.Series([*frame[n].array], dtype="O") for n in frame}
        ),
        "polars": lambda: pl.from_pandas(frame),
        "arrow": lambda: pa.table(frame),
    }
    table = as_table(convert.get(route, lambda: file)(), Schema(**schema))
    return np.vstack(list(table.blocks.run(np.asarray, "")))


@pytest.mark.parametrize("route", [*ROUTES, "dta"])
def test_single_precision_matches_what_was_typed(tmp_path, route):
    frame = pd.DataFrame({"x": np.float32([0.7, 88.8, NAN]), "n": [1.0, 2.0, 3.0]})
    columns = {
        "x": {"missing": ["88.8"]},
        "level": {"from": "x", "categories": ["88.8", "0.7"]},
        "equal": {"from": "n", "where": {"x": 88.8}},
        "within": {"from": "n", "where": {"x": {"from": 0.7, "to": 88.8}}},
    }
    expected = [[0.7, 1, NAN, 1], [NAN, 0, 2, 2], [NAN] * 4]
    np.testing.assert_allclose(values(frame, route, tmp_path, columns=columns), expected, 1e-7)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "zone",
    [
        timezone(timedelta(hours=-5)),
        timezone(timedelta(hours=9)),
        timezone(-timedelta(hours=3, minutes=30)),
        ZoneInfo("America/New_York"),
    ],
    ids=str,
)
def test_a_moment_counts_on_the_day_of_its_own_zone(tmp_path, route, zone):
    if route == "polars" and zone.utcoffset(None) == -timedelta(hours=3, minutes=30):
        zone = ZoneInfo("America/St_Johns")  # Polars has no such offset
    moments = [datetime(2024, 1, 10, *time, tzinfo=zone) for time in ((0, 10), (23, 50))]
    frame = pd.DataFrame({"seen": [*moments, None]})
    found = values(frame, route, tmp_path, as_of="2024-01-20", columns={"seen": {"since": "days"}})
    np.testing.assert_array_equal(found.ravel(), [10, 10, NAN])


DAYS = (date(1999, 8, 17) - date(1960, 1, 1)).days
SECONDS = (date(1999, 8, 17) - date(1582, 10, 14)).days * 86_400
TO_2017 = (date(2017, 1, 1) - date(1960, 1, 1)).days * 86_400_000
SAS_DAYS = "YYQ6 YYQRD8 YEAR4 MMYY7 MMYYS7 JULIAN7 EURDFDE9 DEUDFWKX30 MONNAME3 QTR1 WEEKV9 DATE9"
SAS_MOMENTS = "DATETIME20 DTYEAR4 DTMONYY7 EURDFDT20 E8601DX25 NLDATM30"


@pytest.mark.parametrize(
    ("kind", "formats", "number", "expected"),
    [
        ("dta", "%tm %-tm %tmCCYY-NN", 39 * 12 + 7, "1999-08-01"),
        ("dta", "%tm", -1, "1959-12-01"),
        ("dta", "%tq", 39 * 4 + 2, "1999-07-01"),
        ("dta", "%th", -3, "1958-07-01"),
        ("dta", "%tw", 39 * 52 + 51, "1999-12-24"),
        ("dta", "%ty", 1999, "1999-01-01"),
        ("dta", "%td %d %tdDD/NN/CCYY", DAYS, "1999-08-17"),
        ("dta", "%tC", TO_2017 + 25_000, "2016-12-31 23:59:59"),
        ("dta", "%tC", TO_2017 + 27_000, "2017-01-01"),
        ("dta", "%tw %tm %tq %th %ty %tC", 1e30, None),
        ("dta", "%tm %ty", 1e9, None),
        ("dta", "%tg %9.0g", 7, "7"),
        ("xport", SAS_DAYS, DAYS, "1999-08-17"),
        ("xport", SAS_MOMENTS, DAYS * 86_400 + 60, "1999-08-17 00:01:00"),
        ("xport", "YEARGRP DATEFMT TIME8 BEST12", 7, "7"),
        ("sav", "QYR8 MOYR8 WKYR10 JDATE7 EDATE10 SDATE10 DATETIME20", SECONDS, "1999-08-17"),
        ("sav", "WKDAY9 MONTH9 TIME8", 7, "7"),
    ],
)
def test_dates_in_every_format(tmp_path, kind, formats, number, expected):
    shown = {f"V{at}": each for at, each in enumerate(formats.split())}
    frame = pd.DataFrame({name: [number, NAN] for name in shown}).assign(N=1.0)
    file = tmp_path / f"t.{kind.replace('xport', 'xpt')}"
    getattr(pyreadstat, f"write_{kind}")(frame, file, variable_format=shown)
    opened = open_table(file)
    cells = pl.concat(opened.text(list(shown)).run(pl.DataFrame, ""))
    assert cells.to_dict(as_series=False) == {name: [expected, None] for name in shown}
    assert list(opened.table().columns) == [*(shown if expected == "7" else ()), "N"]
