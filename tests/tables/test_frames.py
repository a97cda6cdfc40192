import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from privclust.errors import TableError
from privclust.schema.schema import Schema
from privclust.tables.frames import as_table

NAN = np.nan
either_library = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


def values(table):
    return np.vstack(list(table.blocks.run(np.asarray, "")))


def test_float_arrays_are_sliced_without_a_copy():
    array = np.zeros((250_000, 10))
    table = as_table(array)
    blocks = list(table.blocks.run(np.asarray, ""))
    assert [len(block) for block in blocks] == [100_000, 100_000, 50_000]
    assert all(np.shares_memory(block, array) for block in blocks)
    assert as_table(table) is table


def test_arrays_need_no_pandas():
    code = (
        "import sys; from privclust.tables.frames import as_table; as_table([[1.0]]);"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_no_cell_is_refused():
    table = as_table([[1, "2.5", {"a": 1}], [None, "1_0", np.inf], [10**400, 1j, True]])
    assert_array_equal(values(table), [[1, 2.5, NAN], [NAN, NAN, np.inf], [np.inf, NAN, 1]])


def test_zero_rows_work():
    assert values(as_table(np.empty((0, 3)))).shape == (0, 3)


def test_masked_cells_are_missing():
    assert_array_equal(values(as_table(np.ma.array([[1, 2]], mask=[[0, 1]]))), [[1, NAN]])


def test_markers_match_by_value_and_leave_the_input_alone():
    array = np.array([[0.0, 0.0], [99.9, 1.0]], np.float32)
    schema = Schema(columns={"a": {"missing": ["0", "99.9", "x"]}, "b": {}})
    assert_array_equal(values(as_table(array, schema)), [[NAN, 0], [NAN, 1]])
    assert not np.isnan(array).any()


@either_library
def test_a_frame_gives_its_numeric_columns(frame):
    table = as_table(frame({"id": [1, 2], "sex": ["F", "M"], "age": [30, None], "ill": [True] * 2}))
    assert list(table.columns) == ["age", "ill"]
    assert_array_equal(values(table), [[30, 1], [NAN, 1]])
    assert "'id'" in table.notices[0]
    assert "'sex'" in table.notices[1]
    assert table.inferred


@either_library
def test_a_schema_selects_by_name_in_its_own_order(frame):
    data = frame({"ID": [1, 2], "other": [0, 0], "Age": ["30", "refused"]})
    table = as_table(data, Schema(columns={"age": {}, "id": {}}))
    assert list(table.columns) == ["age", "id"]
    assert_array_equal(values(table), [[30, 1], [NAN, 2]])
    assert table.inferred == ("the frame's dtypes",)


def test_a_frame_without_names_also_leaves_its_dtypes_open():
    table = as_table(pd.DataFrame([[True], [False]]), Schema(columns={"smokes": {}}))
    assert table.inferred == ("the frame's dtypes",)


def test_pandas_rows_go_by_position_and_nullable_cells_are_missing():
    frame = pd.DataFrame({0: pd.array([1, None], "Int64"), 1: [2.0, 3.0]}, index=[7, 3])
    table = as_table(frame)
    assert list(table.columns) == ["column_1", "column_2"]
    assert_array_equal(values(table), [[1, 2], [NAN, 3]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (sparse.eye(3), "Sparse"),
        (np.ones((2, 2), complex), "Complex data not supported"),
        (pd.DataFrame({"a": [1j]}), "Complex data not supported"),
        (np.ones(3), "Reshape your data"),
        ([[1, 2], [3]], "rows of one length"),
        (np.ones((3, 0)), r"0 feature\(s\) \(shape=\(3, 0\)\) while a minimum of 1 is required."),
        (np.ones((1, 5_001)), "limit is 5,000"),
        (pl.DataFrame({"name": ["Ann"]}), "no usable column"),
    ],
)
def test_unsuitable_input(data, message):
    with pytest.raises(TableError, match=message):
        as_table(data)


def test_an_array_must_have_the_schemas_width():
    with pytest.raises(TableError, match="X has 2 features"):
        as_table(np.ones((1, 2)), Schema(columns={"a": {}}))
