"""The same cells give the same values, however they are held."""

import csv
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from privclust.schema.schema import Schema
from privclust.tables.frames import as_table
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table

NAN = np.nan
KNOWN = [" 1,234.5", "1.234,5", "1,234", "1.234", "$12", "−5", "1 234", "n/a", "-999", "1_0", "٣"]
TEXT = st.none() | st.sampled_from(KNOWN) | st.text("0129.,' -+e$xinf", max_size=7)
MARKS = st.sampled_from([(".", ","), (".", ""), (",", "."), (",", ""), (",", " ")])


def values(table):
    return np.vstack(list(table.blocks.run(np.asarray, "")))


@settings(max_examples=60, deadline=None)
@given(st.lists(TEXT, min_size=1, max_size=8), MARKS)
@example(KNOWN, (".", ","))
@example(KNOWN, (",", "."))
def test_files_frames_and_arrays_agree(tmp_path_factory, cells, marks):
    schema = Schema(
        layout={"decimal": marks[0], "thousands": marks[1], "separator": ";", "header": 1},
        columns={"n": {}, "x": {"missing": [-999]}, "c": {"categories": [1.234, "x", 2]}},
    )
    data = {"n": list(range(len(cells))), "x": cells, "c": cells}
    rows = list(zip(*data.values(), strict=True))
    frame = pl.DataFrame(data, schema_overrides={"x": pl.String, "c": pl.String})
    folder = tmp_path_factory.mktemp("cells")
    frame.write_parquet(folder / "t.parquet")
    with (folder / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows([list(data), *rows])

    expected, parquet = (
        values(open_table(folder / name, ReadOptions(schema=schema)).table())
        for name in ("t.csv", "t.parquet")
    )
    assert_array_equal(parquet, expected)
    objects = pd.DataFrame(data, dtype=object)
    frames = (frame, frame.to_pandas(), objects, objects.astype("category"))
    for held in (*frames, np.array(rows, object)):
        assert_array_equal(values(as_table(held, schema)), expected)


def test_with_no_marks_pinned_other_cells_settle_nothing_and_the_holder_is_told():
    cells = [" 1,234.5", "2,345.5", "$12", "n/a", "1,234", "refused"]
    table = as_table(pd.DataFrame({"x": cells}), Schema(columns={"x": {}}))
    assert_array_equal(values(table).ravel(), [1234.5, 2345.5, 12, NAN, NAN, NAN])
    assert table.notices[0] == "Cells that are not numbers count as missing: 2 in 'x'."
    assert "schema's layout" in table.notices[1]


@given(st.floats())
@example(1.234)
def test_a_number_among_text_keeps_its_value_under_any_marks(number):
    schema = Schema(layout={"thousands": "."}, columns={"x": {}})
    table = as_table([[number], ["1.234"], [Decimal("1.234")], [True], [b"7,5"]], schema)
    assert_array_equal(values(table).ravel(), [number, 1234, 1.234, 1, 7.5])


def test_bytes_are_not_read_as_their_hexadecimal_digits(tmp_path, read):
    pl.DataFrame({"x": [b"1", b"\x99"]}).write_parquet(tmp_path / "t.parquet")
    assert_array_equal(read(tmp_path / "t.parquet", columns=["x"])[1].ravel(), [1, NAN])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, ">f8"])
def test_markers_match_at_the_cells_precision(dtype):
    table = as_table(np.array([[99.9], [1]], dtype), Schema(columns={"x": {"missing": 99.9}}))
    assert_array_equal(values(table).ravel(), [NAN, 1])
