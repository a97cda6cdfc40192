import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from privclust.errors import TableError
from privclust.schema.schema import Schema
from privclust.tables.cells.numbers import Style, to_numbers

STYLES = [Style(".", ""), Style(".", ","), Style(",", ""), Style(",", ".")]


@pytest.mark.parametrize(
    ("cell", "readings"),
    [
        (" -12 ", [-12, -12, -12, -12]),
        ("1.5", [1.5, 1.5, None, None]),
        ("1,5", [None, None, 1.5, 1.5]),
        ("1,234", [None, 1234, 1.234, 1.234]),
        ("1.234", [1.234, 1.234, None, 1234]),
        ("0,234", [None, None, 0.234, 0.234]),
        ("1,234.5", [1234.5, 1234.5, None, None]),
        ("1.234,5", [None, None, 1234.5, 1234.5]),
        ("12,34,567", [1234567, 1234567, None, None]),
        ("1\xa0234", [1234] * 4),
        ("1'234", [1234] * 4),
        ("1,5E+03", [None, None, 1500, 1500]),
        ("1.5e3", [1500] * 4),
        ("１２", [12] * 4),
        *(
            (cell, [None] * 4)
            for cell in ("1,23,4", "12 34", "10²", "(-5)", "65-", "<5", "1.2.3", "1_0")
        ),
    ],
)
def test_a_cell_is_read_rightly_or_not_at_all(cell, readings):
    assert [to_numbers(pl.Series([cell]), style)[0] for style in STYLES] == readings


@pytest.mark.parametrize("mark", ".,")
def test_a_mark_before_three_digits_needs_the_option(read, mark):
    content = f"a;b\n1{mark}234;1\n12{mark}500;2\n"
    with pytest.raises(TableError, match=r"'a'.*--decimal"):
        read(content)
    assert read(content, decimal=mark)[1][:, 0].tolist() == [1.234, 12.5]
    assert read(content, thousands=mark)[1][:, 0].tolist() == [1234, 12500]


def test_other_columns_settle_the_marks(read):
    table, values = read("a;b\n1.234;0,5\n12.500;2,25\n")
    assert values.tolist() == [[1234, 0.5], [12500, 2.25]]
    assert "a point as the thousands mark" in table.notices[0]


def test_two_decimal_marks_in_one_column_need_the_option(read):
    with pytest.raises(TableError, match="points in 'a' and decimal commas in 'a'"):
        read("a;b\n" + "1.5;2\n1,5;2\n" * 3)


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("7;1", "2,5;1", 2.5),
        ("7;0.5", "1,234;1", 1234),
        ("1.234;1", "1.234;2,5", 1234),
    ],
)
def test_marks_that_show_only_late_in_the_file(read, small_blocks, early, late, expected):
    _, values = read("a;b\n" + f"{early}\n" * 1_500 + f"{late}\n" * 3)
    assert values[-1, 0] == expected


def test_a_doubt_that_shows_only_late_in_the_file(read):
    with pytest.raises(TableError, match="--decimal"):
        read("a;b\n" + "7;1\n" * 1_500 + "1.234;1\n" * 3)


@pytest.mark.parametrize("cell", ["2,5", "1,234"])
def test_one_cell_changes_no_mark(read, cell):
    rows = "a;b\n" + "1.5;1\n" * 9
    table, values = read(f"{rows}{cell};1\n")
    assert table.style == read(rows)[0].style
    assert np.isnan(values[-1, 0])
    assert "--decimal" in table.notices[-1]


def test_declared_markers_match_by_value_and_are_not_complained_of(read):
    schema = Schema(columns={"a": {"missing": ["0", "-99.9", "N.D."]}, "b": {}})
    table, values = read("a;b\n0,0;0\n-99,90;0\nn.d.;0\n1,5;0\n", schema=schema)
    assert_array_equal(values, [[np.nan, 0]] * 3 + [[1.5, 0]])
    assert len(table.notices) == 1
