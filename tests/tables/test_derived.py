from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from privclust.errors import PrivclustError
from privclust.schema.schema import Schema
from privclust.tables.frames import as_table
from privclust.tables.options import ReadOptions
from privclust.tables.outcomes import leave_out_outcomes
from privclust.tables.read import open_table

AS_OF = pd.Timestamp("2026-06-30")
YEAR = {"from": date(2025, 7, 1), "to": date(2026, 6, 30)}
COST = {"table": "visits", "from": "cost"}
WARD = {"table": "visits", "from": "ward"}
SCHEMA = Schema(
    person="id",
    as_of=AS_OF.date(),
    tables={"visits": {"person": "who"}},
    columns={
        "number": {"from": "n"},
        "age": {"from": "Born", "since": "years", "date_format": "%d/%m/%Y"},
        "recency": {"table": "visits", "from": "start", "since": "days", "aggregate": "min"},
        "urgent": {"table": "visits", "where": {"ward": ["A", "b"]}, "aggregate": "count"},
        "lately": {"table": "visits", "where": {"start": YEAR}, "aggregate": "any"},
        "billed": {**COST, "aggregate": "count"},
        "spend": {**COST, "aggregate": "sum"},
        "usual": {**COST, "where": {"cost": {"from": 2, "to": 7.5}, "ward": "c"}},
        "dearest": {**COST, "aggregate": "max"},
        "latest": {**COST, "aggregate": "last", "order_by": "start"},
        "wards": {**WARD, "aggregate": "distinct"},
        "entry": {**WARD, "categories": list("abc"), "aggregate": "first", "order_by": "cost"},
    },
)


def values(table):
    rows = np.vstack(list(table.blocks.run(np.asarray, "")))
    return rows[np.argsort(rows[:, 0], kind="stable")]


def exports(seed=0, people=150, rows=700):
    rng = np.random.default_rng(seed)
    born = AS_OF - pd.to_timedelta(rng.integers(7_000, 30_000, people), "D")
    main = pd.DataFrame({"id": [f"p{n}" for n in range(people)], "n": range(people)})
    visits = pd.DataFrame(
        {
            "who": [f"p{n}" for n in rng.integers(10, people + 10, rows)],
            "start": AS_OF - pd.to_timedelta(rng.integers(-1, 12, rows) * 1820 - 9, "h"),
            "cost": rng.integers(-4, 40, rows) / 4,
            "ward": rng.choice(list("abc"), rows),
        }
    )
    visits = visits.mask(rng.random(visits.shape) < 0.1)
    return main.assign(born=born.strftime("%d/%m/%Y")), visits


def by_pandas(main, visits):
    def each(rows, column, how, nothing=np.nan):
        return main["id"].map(rows.groupby("who")[column].agg(how)).astype(float).fillna(nothing)

    day = visits["start"].dt.normalize()
    visits = visits.assign(
        ago=(AS_OF - day).dt.days, level=visits["ward"].map("abc".find, "ignore")
    )
    by_start = visits.dropna(subset=["start", "cost"]).sort_values(["start", "cost"])
    by_cost = visits.dropna(subset=["cost", "ward"]).sort_values(["cost", "ward"])
    return np.c_[
        main["n"],
        (AS_OF - pd.to_datetime(main["born"], dayfirst=True)).dt.days / 365.25,
        each(visits, "ago", "min"),
        each(visits[visits["ward"].isin(["a", "b"])], "ward", "size", 0),
        each(visits[day.between("2025-07-01", "2026-06-30")], "ward", "size", 0) > 0,
        each(visits, "cost", "count", 0),
        each(visits, "cost", "sum", 0),
        each(visits[visits["cost"].between(2, 7.5) & (visits["ward"] == "c")], "cost", "mean"),
        each(visits, "cost", "max"),
        each(by_start, "cost", "last"),
        each(visits, "ward", "nunique", 0),
        each(by_cost, "level", "first"),
    ]


@pytest.mark.parametrize("form", ["pandas", "polars", "csv", "parquet"])
def test_derived_values_are_those_of_pandas(form, tmp_path, small_blocks):
    main, visits = exports()
    if form == "pandas":
        table = as_table(main, SCHEMA, tables={"visits": visits})
    elif form == "polars":
        table = as_table(pl.from_pandas(main), SCHEMA, tables={"visits": pl.from_pandas(visits)})
    else:
        paths = [tmp_path / f"{name}.{form}" for name in ("main", "visits")]
        for frame, path in zip((main, visits), paths, strict=True):
            getattr(frame, f"to_{form}")(path, index=False)
        options = ReadOptions(SCHEMA, further={"visits": str(paths[1])})
        table = open_table(paths[0], options).table(tmp_path)
    assert_allclose(values(table), by_pandas(main, visits))
    labels = table.row_labels(lambda block: block[:, 0].astype(int)).run(np.asarray, "")
    assert_array_equal(np.concatenate(list(labels)), main["n"])


def test_order_and_partitioning_change_no_bit(monkeypatch):
    main, visits = exports()
    visits["cost"] *= np.pi
    whole = values(as_table(main, SCHEMA, tables={"visits": visits}))
    monkeypatch.setattr("privclust.tables.cells.selection.BLOCK_CELLS", 500)
    main, visits = (frame.sample(frac=1, random_state=1) for frame in (main, visits))
    assert values(as_table(main, SCHEMA, tables={"visits": visits})).tobytes() == whole.tobytes()


ODD = ["31/12/2020", "12/31/2020", "2020-02-30", "9999-12-31 99:99", "1e308", "-inf", "a", "1,5"]
CELLS = st.one_of(st.none(), st.floats(), st.text(max_size=12), st.sampled_from(ODD), st.dates())


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(CELLS, max_size=3), st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=6))
def test_one_person_changes_nobody_else(births, rows):
    main, visits = (frame.astype(object) for frame in exports(people=15, rows=60))
    alone = values(as_table(main, SCHEMA, tables={"visits": visits}))
    own = pd.DataFrame([("new", 99, born) for born in births], columns=main.columns, dtype=object)
    more = pd.DataFrame([("new", *row) for row in rows], columns=visits.columns, dtype=object)
    joined = as_table(pd.concat([own, main]), SCHEMA, tables={"visits": pd.concat([more, visits])})
    assert len(values(joined)) == 15 + bool(births)
    assert values(joined)[:15].tobytes() == alone.tobytes()


def days_ago(cells, **keys):
    schema = Schema(as_of="2020-03-14", columns={"day": {"since": "days", **keys}})
    table = as_table(pl.DataFrame({"day": cells}), schema)
    return np.concatenate(list(table.blocks.run(np.ravel, ""))).tolist(), table.notices


def test_dates_that_cannot_be_mistaken_need_no_format():
    cells = ["2020-03-04", " 2020/3/4", "2020-03-04T23:59:59Z", "20200304", "4.3.2020"]
    cells += ["4 March 2020", "04-MAR-2020", "Mar 4, 2020", "March 4, 2020, 3:05 PM"]
    assert days_ago(cells) == ([10] * len(cells), ())


def test_doubtful_dates_ask_for_a_format_unless_they_are_few():
    with pytest.raises(PrivclustError, match="date_format"):
        days_ago(["03/04/2020", "13/03/2020"])
    assert days_ago(["03/04/2020 10:30"], date_format="%m/%d/%Y")[0] == [10]
    assert days_ago(["0403 2020 1030"], date_format="%d%m %Y %H%M")[0] == [10]
    days, (notice,) = days_ago(["2020-03-04", "03/04/2020"])
    assert_array_equal(days, [10, np.nan])
    assert "1 in 'day'" in notice


def test_no_cells_stop_a_run_whose_date_format_is_declared():
    days, notices = days_ago(["04/03/2020", "03/13/2020", "03/14/2020"], date_format="%d/%m/%Y")
    assert_array_equal(days, [10, np.nan, np.nan])
    assert "2 in 'day'" in notices[0]
    assert "date_format" in notices[1]


def test_no_dates_stop_a_range_of_numbers():
    frame = pl.DataFrame({"id": [1, 2, 2], "cost": ["5", "03/04/2020", "03/04/2020"]})
    dear = {"aggregate": "count", "where": {"cost": {"from": 1}}}
    table = as_table(frame, Schema(person="id", columns={"dear": dear}))
    assert values(table).ravel().tolist() == [0, 1]


def test_unread_dates_are_counted_when_another_column_skips_their_rows():
    day = {"from": "day", "since": "days"}
    schema = Schema(as_of="2020-03-14", columns={"all": day, "a": {**day, "where": {"ward": "a"}}})
    frame = pl.DataFrame({"day": ["2020-03-04", "soon"], "ward": ["a", "b"]})
    (notice,) = as_table(frame, schema).notices
    assert "1 in 'day'" in notice


@pytest.mark.parametrize("mark", [",", "."])
def test_a_range_follows_the_declared_thousands_mark(read, mark):
    dear = {"aggregate": "count", "where": {"cost": {"from": 1000}}}
    schema = Schema(person="id", layout={"thousands": mark}, columns={"dear": dear})
    _, counts = read(f"id;cost\na;1{mark}200\na;900\n", schema=schema, separator=";")
    assert counts.tolist() == [[1]]


@pytest.mark.parametrize("form", ["file", "frame"])
def test_notices_name_the_column_of_the_schema(form, read):
    frame = pl.DataFrame({"VALUE": ["1", "2", "high"], "CODE": ["a", "b", "b"]})
    schema = Schema(
        columns={
            "weight": {"from": "VALUE", "where": {"CODE": "a"}},
            "sugar": {"from": "VALUE", "where": {"CODE": "b"}},
            "kind": {"from": "CODE", "categories": ["a"]},
        }
    )
    table = read(frame.write_csv(), schema=schema)[0] if form == "file" else as_table(frame, schema)
    counts = [notice.partition(": ")[2] for notice in table.notices if "as missing" in notice]
    assert counts == ["1 in 'sugar'.", "2 in 'kind'."]


@pytest.mark.parametrize("outcome", [{}, {"d": {"role": "describe", "scale": "log"}}])
def test_other_routes_say_that_they_ignore_log_scales_and_weights(outcome):
    frame = pl.DataFrame(dict.fromkeys("abcd", (1.0, 2.0)))
    plain = {"c": {"scale": "linear", "weight": 1}}
    schema = Schema(columns={"a": {"scale": "log"}, "b": {"weight": 2}, **plain, **outcome})
    assert leave_out_outcomes(as_table(frame, schema))[1][-1].endswith("weight: 'a', 'b'.")
    assert leave_out_outcomes(as_table(frame, Schema(columns=plain)))[1] == ()


def test_the_time_of_day_orders_rows():
    times = ["1/2/2020 12:30 AM", "1/2/2020 1:00 PM", "1/2/2020 11:00 AM"]
    last = {"aggregate": "last", "order_by": "at", "date_format": "%d/%m/%Y"}
    frame = pl.DataFrame({"id": [1, 1, 1], "at": times, "x": [3, 1, 2]})
    assert values(as_table(frame, Schema(person="id", columns={"x": last}))).tolist() == [[1]]


def test_any_reads_a_column_of_flags():
    frame = pl.DataFrame({"id": [1, 1, 2, 2, 3], "ill": ["no", "Yes", "0", "false", None]})
    schema = Schema(person="id", columns={"ill": {"aggregate": "any"}})
    assert values(as_table(frame, schema)).ravel().tolist() == [0, 0, 1]


def test_dates_taken_for_numbers_get_advice(read):
    table, _ = read("born,x\n1966-01-14,1\n1950-05-03,2\n", columns=["born", "x"])
    assert any("dates in 'born'" in notice and "since" in notice for notice in table.notices)


def test_a_table_of_strangers_gets_a_notice():
    main, visits = exports()
    assert not as_table(main, SCHEMA, tables={"visits": visits}).notices
    table = as_table(main, SCHEMA, tables={"visits": visits.assign(who="x" + visits["who"])})
    assert "'visits' shares no identifier" in table.notices[0]


@pytest.mark.parametrize(
    "column, message",
    [
        ({"since": "days"}, "as_of"),
        ({"from": "nn"}, "no column 'nn'.*'x' needs it"),
        ({"from": "n", "where": {"kind": 1}}, "no column 'kind'"),
        ({"table": "visits"}, "table 'visits': .*no column 'x'"),
        ({"table": "visit"}, "Did you mean 'visits'"),
        ({"aggregate": "last"}, "order_by"),
        ({"where": {"n": {"from": 2, "to": 1}}}, "reversed"),
        ({"where": {"n": []}}, "Give a cell"),
        ({"date_format": "dd/mm/yyyy"}, "does not describe a date"),
    ],
)
def test_mistakes_are_explained(column, message):
    main, visits = exports()
    with pytest.raises(PrivclustError, match=message):
        schema = Schema(person="id", tables=SCHEMA.tables, columns={"x": column})
        as_table(main, schema, tables={"visits": visits})


def test_a_few_rows_of_each_person_are_kept_without_bias(monkeypatch):
    frame = pl.DataFrame({"id": np.arange(10_000) // 10, "x": ([0] * 8 + [1, 2]) * 1000})
    schema = Schema(person="id", rows_per_person=3, columns={"n": {"from": "id"}, "x": {}})
    table = as_table(frame, schema)
    kept = values(table)
    assert_array_equal(np.bincount(kept[:, 0].astype(int)), [3] * 1000)
    assert_allclose(np.bincount(kept[:, 1].astype(int)), [2400, 300, 300], atol=60)
    assert_array_equal(*table.row_labels(lambda rows: rows[:, 1]).run(np.asarray, ""), frame["x"])

    monkeypatch.setattr("privclust.tables.cells.selection.BLOCK_CELLS", 3000)
    fewer = frame[10:].sample(fraction=1, shuffle=True, seed=0)
    assert_array_equal(values(as_table(fewer, schema)), kept[3:])
    with pytest.raises(PrivclustError, match="private method"):
        leave_out_outcomes(table)


@pytest.mark.parametrize(
    "unit, keys, levels, places",
    [
        ({}, {}, ["b", "a", "c", "c", "b", None], [0, 1, 1, 1, 0, np.nan]),
        (
            {},
            {"where": {"x": 1}},
            ["b", None, "c", None, None, None],
            [0, np.nan, 1] + [np.nan] * 3,
        ),
        ({"person": "id"}, {"commonest": True}, ["b", "c", None], [0, 1, np.nan]),
        (
            {"person": "id"},
            {"aggregate": "last", "order_by": "x"},
            ["a", "b", None],
            [1, 0, np.nan],
        ),
    ],
)
def test_levels_wait_to_be_discovered(unit, keys, levels, places):
    cells = [" b", "a", "c", "c", "b", "NA"]
    frame = pl.DataFrame({"id": [1, 1, 2, 2, 2, 3], "x": [1, 2, 1, 2, 3, 1], "kind": cells})
    columns = {"kind": {"categories": "discover", **keys}, "x": {}}
    table = as_table(frame, Schema(**unit, columns=columns))
    (counted,) = table.undiscovered.levels.run(dict, "")
    assert dict(counted["kind"].select("level", "units").rows()) == Counter(filter(None, levels))

    found = {"categories": ("b", "other"), "discover": False}
    known = table.undiscovered.declared({"kind": table.columns["kind"].model_copy(update=found)})
    for each in (known, as_table(frame, Schema(**unit, columns=known.columns))):
        assert_array_equal(next(each.blocks.run(np.asarray, ""))[:, 0], places)
    narrow, (notice,) = leave_out_outcomes(table)
    assert list(narrow.columns) == ["x"]
    assert "discover" in notice
