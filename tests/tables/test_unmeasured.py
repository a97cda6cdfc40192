"""Numbers that measure nothing are not clustered on, unless they are asked for."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from privclust.schema.schema import Schema
from privclust.tables.frames import as_table

DAYS = [date(2023, 11, 1) + timedelta(3 * row) for row in range(60)]
AMOUNTS = np.linspace(20.5, 90.5, 60)


def written(form):
    return [int(day.strftime(form)) for day in DAYS]


@pytest.fixture(params=["csv", "parquet", "polars", "pandas"])
def read(request, tmp_path):
    def table(columns, schema=None):
        frame, kind = pl.DataFrame(columns), request.param
        if kind in ("polars", "pandas"):
            return as_table(frame if kind == "polars" else pd.DataFrame(columns), schema)
        getattr(frame, f"write_{kind}")(path := tmp_path / f"table.{kind}")
        return as_table(path, schema)

    return table


def test_names_tell_what_is_no_measurement(read):
    reasons = {
        "codes": ["dx2", "ICD9_CODE", "primary_diagnosis"],
        "a survey's weights or design": ["WTINT2YR", "sampling_weight", "PWGTP12", "SDMVPSU"],
        "coordinates": ["home_lat", "home_lng"],
        "row counters": ["redcap_repeat_instance"],
    }
    measured = ["weight", "wt", "birthwt", "final_weight", "WTKG3", "Sample weight (g)", "dx"]
    measured += ["number_diagnoses", "age_at_diagnosis", "lines_of_code", "salinity_psu"]
    others = [name for names in reasons.values() for name in names]
    table = read(dict.fromkeys(others + measured, AMOUNTS))
    assert list(table.columns) == measured
    for why, names in reasons.items():
        assert f"named like {why}: {', '.join(map(repr, names))}." in " ".join(table.notices)


@pytest.mark.parametrize("names", [["lat", "age"], ["long", "wide"], ["latitude", "longitude"]])
def test_half_a_pair_and_places_alone_are_kept(read, names):
    assert list(read(dict.fromkeys(names, AMOUNTS)).columns) == names


def test_dates_that_are_written_as_numbers_are_left_out(read):
    dates = {
        "ordered": written("%Y%m%d"),
        "closed": [0] * 50 + written("%Y%m%d")[:10],
        "period": written("%Y%m"),
        "seen": written("%Y%m%d0930"),
        "visit_date": range(45_000, 45_060),
    }
    numbers = {
        "revenue": np.linspace(19_000_000, 21_000_000, 60).round(),
        "spend_to_date": range(45_000, 45_060),
        "year": written("%Y"),
        "price": [20_250_131, *range(59)],
    }
    table = read(dates | numbers, Schema(person=False))
    assert list(table.columns) == list(numbers)
    assert f"Left out as dates: {', '.join(map(repr, dates))}. To use" in " ".join(table.notices)
    assert {
        "which columns of numbers are dates",
        "which columns are numeric and not nearly empty",
    } & set(table.inferred)


def test_a_schema_can_ask_for_any(read):
    columns = {"day": written("%Y%m%d"), "dx1": AMOUNTS, "age": AMOUNTS}
    assert list(read(columns, Schema(columns={"day": {}, "dx1": {}})).columns) == ["day", "dx1"]
