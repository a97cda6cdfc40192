import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from privclust.engines.threads import ThreadBlocks
from privclust.errors import SchemaError, TableError
from privclust.schema.schema import Schema
from privclust.tables.frames import as_table
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table

NAN = np.nan
SCHEMA = Schema(
    person="who",
    columns={
        "visits": {"aggregate": "count"},
        "x": {},
        "cost": {"aggregate": "sum"},
        "ward": {"categories": ["c", "a", "b"]},
    },
)


def values(table):
    return np.vstack(list(table.blocks.run(np.asarray, "")))


def by_x(rows):
    return rows[np.lexsort((rows[:, 2], rows[:, 1]))]


def visit_count(block):
    return block[:, 0].astype(int)


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "who": rng.integers(0, 300, 1500).astype(float),
            "x": rng.normal(size=1500) * 10.0 ** rng.integers(-3, 4, 1500),
            "cost": rng.random(1500),
            "ward": rng.choice(list("abc"), 1500),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.1)


@pytest.fixture(params=["pandas", "polars", "csv", "parquet", "spilled"])
def load(request, tmp_path, monkeypatch):
    def load(frame, schema=SCHEMA):
        if request.param in ("pandas", "polars"):
            return as_table(frame if request.param == "pandas" else pl.from_pandas(frame), schema)
        path = tmp_path / ("t.csv" if request.param == "csv" else "t.parquet")
        frame.to_csv(path, index=False) if request.param == "csv" else frame.to_parquet(path)
        if request.param == "spilled":
            monkeypatch.setattr("privclust.engines.pieces.ROOM_BYTES", 0)
        return open_table(path, ReadOptions(schema)).table(tmp_path)

    return load


def test_people_are_combined_as_pandas_would(load, visits, small_blocks):
    groups = visits.groupby("who")
    wards = groups["ward"].agg(lambda w: min(map("cab".index, w.mode()), default=NAN))
    expected = np.c_[groups.size(), groups["x"].mean(), groups["cost"].sum(min_count=1), wards]
    table = load(visits)
    assert table.person == "who"
    assert_allclose(by_x(values(table)), by_x(expected))
    assert f"label -1: {visits['who'].isna().sum()}." in table.notices[-1]

    labels = list(table.row_labels(visit_count).run(np.asarray, ""))
    assert len(labels) > 1
    assert_array_equal(np.concatenate(labels), visits["who"].map(groups.size()).fillna(-1))


def test_order_and_partitioning_change_no_bit(visits, monkeypatch):
    whole = by_x(values(as_table(visits, SCHEMA)))
    monkeypatch.setattr("privclust.tables.cells.selection.BLOCK_CELLS", 500)
    cut = by_x(values(as_table(visits.sample(frac=1, random_state=0), SCHEMA)))
    assert whole.tobytes() == cut.tobytes()


def test_absurd_values_touch_only_their_person(load, visits):
    wild = pd.DataFrame({"who": 999.0, "x": [np.inf, -np.inf] * 30, "cost": 1e308, "ward": "a"})
    rows = values(load(pd.concat([wild, visits], ignore_index=True)))
    assert_array_equal(rows[rows[:, 0] == 60], [[60, NAN, np.inf, 1]])
    assert_array_equal(rows[rows[:, 0] != 60], values(load(visits)))


@pytest.mark.parametrize("rows", [0, 2])
def test_a_table_may_name_nobody(load, visits, rows):
    schema = Schema(person="who", layout={"header": 1}, columns=SCHEMA.columns)
    table = load(visits[visits["who"].isna()].head(rows), schema)
    assert values(table).shape == (0, 4)
    assert np.concatenate(list(table.row_labels(visit_count).run(list, ""))).tolist() == [-1] * rows


def test_identifiers_are_trimmed_text():
    who = [7, 7.0, " 7", "07", "a", "A", None, NAN, " ", "NA", pd.NA, "\ud800"]
    frame = pd.DataFrame({"who": pd.Series(who, dtype=object)})
    table = as_table(frame, Schema(person="who", columns={"n": {"aggregate": "count"}}))
    (labels,) = table.row_labels(visit_count).run(list, "")
    assert labels == [3, 3, 3, 1, 1, 1, -1, -1, -1, -1, -1, 1]


def test_files_of_different_types_share_their_people(tmp_path):
    pl.DataFrame({"who": [7, 10**17], "x": [1, 10]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"who": [7.0, 1e17], "x": [2, 20]}).write_parquet(tmp_path / "b.parquet")
    (tmp_path / "c.csv").write_text(f"who,x\n 7 ,6\n{10**17 + 1},5\n")
    table = open_table(tmp_path, ReadOptions(person="WHO")).table()
    assert list(table.columns) == ["x"]
    assert sorted(values(table)[:, 0]) == [3, 5, 15]


def test_a_shifted_row_names_nobody(read):
    text = "x,who\n" + "1,a\n" * 9 + "1,5,a\n"
    _, rows = read(text, person="who", columns=["x", "who"])
    assert rows.tolist() == [[1]]


def test_mistakes_are_explained(read):
    with pytest.raises(SchemaError, match=r"'x' is a sum .* --person"):
        read("who,x\n1,2\n", schema=Schema(columns={"x": {"aggregate": "sum"}}))
    with pytest.raises(TableError, match=r"no column 'whom'.*--person"):
        read("who,x\n1,2\n", person="whom")
    with pytest.raises(TableError, match="Pass a data frame"):
        as_table(np.ones((3, 4)), SCHEMA)


@pytest.mark.parametrize(
    "name, cells, warned",
    [("patient_id", "aba", True), ("patient_id", "ab??", False), ("zip_code", "aba", False)],
)
def test_repeating_identifiers_are_pointed_out(tmp_path, name, cells, warned):
    frame = pl.DataFrame({name: list(cells), "x": range(len(cells))})
    frame.write_csv(tmp_path / "t.csv")
    assert bool(open_table(tmp_path / "t.csv").unit_notices()) == warned
    assert not open_table(tmp_path / "t.csv", ReadOptions(person=name)).unit_notices()
    assert bool(as_table(frame).repeats.found) == warned


def test_steps_can_be_sent_to_a_worker(load, visits, monkeypatch):
    mapped = ThreadBlocks.map
    monkeypatch.setattr(ThreadBlocks, "map", lambda b, step: pickle.dumps(step) and mapped(b, step))
    assert sum(load(visits).row_labels(visit_count).run(len, "")) == len(visits)
