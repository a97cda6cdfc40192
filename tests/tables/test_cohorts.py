"""Cohorts, groups of codes and times to an event, on a table that can be read by eye."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from privclust import Schema
from privclust.errors import TableError
from privclust.support.follow_up import unpacked
from privclust.tables.frames import as_table

STAYS = pl.DataFrame(
    [
        ("a", "2026-01-01", "428.1", "1", "2026-01-11", 1),
        ("a", "2025-01-01", "250.02", "11", "2026-01-11", 2),
        ("b", "2026-06-20", "785", None, None, 4),
        ("b", "2026-06-25", "V57", "1", None, 8),
        ("c", "2026-03-01", "250", "1", "2026-02-01", 16),
        ("d", "2026-06-01", "410", "13", "2026-07-15", 32),
    ],
    ["who", "day", "code", "exit", "died", "bit"],
    orient="row",
)
GROUPS = {"Heart": [{"from": 390, "to": 459}, 785], "Sugar": {"starts": "250"}, "Late": 785}


def values(columns, rows=STAYS, **settings):
    table = as_table(rows, Schema(as_of="2026-06-30", columns=columns, **settings))
    return np.concatenate(list(table.blocks.run(np.asarray, "Reading")))


@pytest.mark.parametrize(
    "cohort, sums",
    [
        ({"where": {"exit": {"not": [11, 13]}}}, [1, 12, 16]),
        ({"where": {"code": {"starts": ["25", "v"]}}}, [2, 8, 16]),
        ({"where": {"day": {"last_days": 10}}}, [8]),
        ({"where": {"day": {"last_days": 11}}}, [12]),
        ({"keep": "first", "order_by": "day"}, [2, 4, 16, 32]),
        ({"where": {"exit": 1}, "keep": "first", "order_by": "day"}, [1, 8, 16]),
        ({"keep": "last", "order_by": "day"}, [1, 8, 16, 32]),
    ],
)
def test_a_cohort_keeps_these_rows_in_any_order(cohort, sums):
    for rows in STAYS, STAYS.reverse():
        found = values({"bit": {"aggregate": "sum"}}, rows, person="who", cohort=cohort)
        assert sorted(found.ravel()) == sums


def test_a_code_goes_to_its_first_group():
    found = values({"code": {"groups": GROUPS, "other": True}})
    assert found.ravel().tolist() == [0, 1, 0, 3, 1, 0]


def test_follow_up_ends_at_the_event_or_at_as_of():
    column = {"from": "day", "since": "days", "event": "died", "bounds": (0, 99)}
    times, events = unpacked(values({"t": {**column, "role": "describe"}}).ravel())
    np.testing.assert_array_equal(times, [10, 375, 10, 5, np.nan, 29])
    assert events.tolist() == [True, True, False, False, False, False]


def test_check_counts_each_step_and_group(done):
    STAYS.write_csv("stays.csv")
    Path("s.toml").write_text(
        'person = "who"\ncohort = { where = { exit = 1 } }\n[columns.code]\nitems = "groups"\n'
        'groups = { Sugar = { starts = "250" }, Care = { starts = "V" } }\n'
    )
    words = " ".join(done("check stays.csv --schema s.toml").out.split())
    assert "the table 6 4 exit 3 3" in words
    assert "code = Care: 1, such as V57" in words


def test_an_event_whose_date_is_in_doubt_stops_the_run():
    rows = pl.DataFrame({"day": ["2015-01-01"] * 4, "died": ["03/04/2016", None] * 2})
    column = {
        "from": "day",
        "since": "years",
        "event": "died",
        "bounds": (0, 9),
        "role": "describe",
    }
    with pytest.raises(TableError, match="date_format"):
        values({"t": column}, rows)


def test_outcomes_have_no_say_in_which_tied_row_is_kept():
    rows = pl.DataFrame(np.random.default_rng(0).random((200, 2)), ["x", "y"])
    rows = rows.with_columns(who=np.arange(200) // 2, day=1)
    study = {"person": "who", "cohort": {"keep": "first", "order_by": "day"}}
    alone, beside = (
        values({"x": {}, **more}, rows, **study) for more in ({}, {"y": {"role": "describe"}})
    )
    assert sorted(alone[:, 0]) == sorted(beside[:, 0])


def test_a_code_keeps_its_point_among_decimal_commas(done):
    Path("t.csv").write_text("code;cost\n428.1;1,5\n428,1;2,5\n250.02;3,5\n")
    Path("s.toml").write_text("[columns]\ncost = {}\ncode = { groups = { H = { from = 390 } } }\n")
    assert "code = H: 2" in done("check t.csv --schema s.toml").out
