"""Cells and rows that mean something other than they first seem to."""

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from privclust.engines.threads import Threads
from privclust.errors import SchemaError, TableError
from privclust.schema.schema import Schema
from privclust.tables.drafting.draft import draft_schema
from privclust.tables.frames import as_table
from privclust.tables.options import ReadOptions

NAN = np.nan
AGES = [20 + 7 * n % 53 for n in range(120)]
ANSWERS = "".join(f"{n % 5 + 1},{n % 4 + 1},{n % 3 + 1}\n" for n in range(40))
CODES = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(3)) + "\n"


def beside_ages(cells):
    return "age;x\n" + "".join(f"{age};{cells[n % len(cells)]}\n" for n, age in enumerate(AGES))


def said(table):
    return " ".join(table.notices)


def drafted(folder, content):
    (folder / "table.csv").write_text(content)
    text = draft_schema(folder / "table.csv", reading=ReadOptions(), engine=Threads(), notify=list)
    (folder / "draft.toml").write_text(text)
    return Schema.load(folder / "draft.toml")


def workbook(path, rows, **cells):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        for place, cell in cells.items():
            sheet.write(place, cell, book.add_format({"bold": True}))
    return path


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["($12.50)", "$(3)", "(1,200.5 €)", "7.25-", "4.5"], [-12.5, -3, -1200.5, -7.25, 4.5]),
        (["85%", "2.5 %", "(4%)"], [85, 2.5, -4]),
        (["TRUE", "false", " True"], [1, 0, 1]),
        (["#NULL!", "#DIV/0!", "#WERT!", ".a", "3"], [NAN, NAN, NAN, NAN, 3]),
    ],
)
def test_spellings(read, cells, expected):
    table, values = read(beside_ages(cells))
    assert_array_equal(values[: len(cells), 1], expected)
    assert len(table.notices) == 1


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [NAN, NAN, NAN, NAN, NAN, 7]),
        ({"censored": "limit"}, [5, 500, NAN, 0.5, NAN, 7]),
        ({"censored": "half"}, [2.5, 500, NAN, 0.25, NAN, 7]),
        ({"censored": "half", "decimal": ","}, [2.5, 500, 0.1, NAN, NAN, 7]),
        ({"censored": "limit", "missing": "<5"}, [NAN, 500, NAN, 0.5, NAN, 7]),
    ],
)
def test_limits_in_files_and_frames(read, settings, expected):
    cells = ["<5", ">= 500", "≤0,2", "<0.5", "<LOD", "7"]
    schema = Schema(layout={"decimal": "."}, columns={"x": settings})
    table, values = read(beside_ages(cells), schema=schema)
    assert_array_equal(values[:6, 0], expected)
    assert ("censored" in said(table)) == (not settings)
    (block,) = as_table(pl.DataFrame({"x": cells}), schema).blocks.run(np.asarray, "")
    assert_array_equal(block.ravel(), expected)


def test_a_column_left_out_for_its_limits_is_explained(read):
    table, _ = read(beside_ages(["<5", "7.5"]))
    assert list(table.columns) == ["age"]
    assert "'<5' in 'x'" in said(table)


def test_each_column_has_its_own_mark_and_a_draft_pins_it(read, tmp_path):
    content = "a;b\n" + "1.5;2,25\n7.125;1,234\n" * 3
    table, values = read(content)
    assert values[:2].tolist() == [[1.5, 2.25], [7.125, 1.234]]
    assert table.inferred == read("a;b\n1;2\n3;4\n")[0].inferred
    assert table.columns["b"].decimal is None  # which would be published
    assert_array_equal(read(content, schema=drafted(tmp_path, content))[1], values)


def test_between_two_marks_an_unclear_column_needs_its_own(read):
    content = "a;b;c\n" + "1.5;2,25;1,234\n" * 3
    with pytest.raises(TableError, match="which 'c' has"):
        read(content)
    schema = Schema(columns={"a": {}, "b": {}, "c": {"decimal": ","}})
    assert read(content, schema=schema)[1][0].tolist() == [1.5, 2.25, 1.234]


def test_a_declared_mark_holds_where_every_cell_would_parse_without_it(read):
    schema = Schema(columns={"x": {"decimal": ","}})
    assert read(beside_ages(["1.234"]), schema=schema, thousands=",")[1][0, 0] == 1234
    assert read(beside_ages(["1,234"]), schema=schema)[1][0, 0] == 1.234


@pytest.mark.parametrize(
    "cells", [["1", "3,4", "2,3", "4", "1,2"], ["1,2,5", "2", "2,5"], ["4,1", "1,2", "2,4"]]
)
def test_ticked_boxes_are_no_decimals(read, cells):
    table, _ = read(beside_ages(cells))
    assert list(table.columns) == ["age"]
    assert "ticked boxes in 'x'" in said(table)
    with pytest.raises(TableError, match="ticked boxes"):
        read(beside_ages(cells), columns=["x"])
    assert read(beside_ages(cells), columns=["x"], decimal=",")[0].style.decimal == ","


@pytest.mark.parametrize(
    "numbers", [np.arange(2, 11) / 2, np.arange(10, 70) / 10, np.arange(155, 195) / 100]
)
def test_decimals_are_no_ticked_boxes(read, numbers):
    cells = [f"{number:g}".replace(".", ",") for number in numbers]
    assert_array_equal(read(beside_ages(cells))[1][: len(cells), 1], numbers)


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        ([61, 75, 90, -999], "-999"),
        ([1, 2, 5, 99], "99"),
        ([20_000, 90_000, -9], "-9"),
        ([40, 70, 95, 99], None),
        ([-1, 0, 1, 2], None),
        ([-150, -99, 30], None),
    ],
)
def test_codes_for_missing_are_pointed_out(read, cells, code):
    table, values = read(beside_ages(cells))
    assert values[: len(cells), 1].tolist() == cells
    assert [f"{code} in 'x'" in notice for notice in table.notices[1:]] == [True] * bool(code)
    schema = Schema(columns={"x": {"missing": code or ()}})
    assert "codes" not in said(read(beside_ages(cells), schema=schema)[0])


@pytest.mark.parametrize(
    "stack",
    [
        "How fast?,How cheap?,How kind?\n",
        "How fast?,How cheap?,How kind?\n" + CODES,
        "Speed,Price,Manner\n\nResponse,Response,Response\n",
        "Rate,Rate,2020\n" + CODES,
    ],
)
def test_a_stack_of_headers(read, tmp_path, stack):
    content = "Q1,Q2,Q3\n" + stack + ANSWERS
    table, values = read(content)
    assert list(table.columns) == ["Q1", "Q2", "Q3"]
    assert_array_equal(values, read("Q1,Q2,Q3\n" + ANSWERS)[1])
    pinned, same = read(content, schema=drafted(tmp_path, content))
    assert_array_equal(same, values)
    assert pinned.inferred == ()
    table, values = read(content, header=1)
    assert len(values) > 40
    assert "first_row" in said(table)


def test_an_identifier_named_lower_in_the_stack_is_left_out(read):
    table, _ = read("Q1,Q2,Q3\nHow fast?,Your phone number?,How kind?\n" + CODES + ANSWERS)
    assert list(table.columns) == ["Q1", "Q3"]


def test_a_person_who_would_not_say_is_no_header(read):
    assert len(read("Q1,Q2,Q3\nnot sure,not sure,not sure\n" + ANSWERS)[1]) == 41


def test_the_first_row_lies_under_a_header():
    with pytest.raises(SchemaError, match="first_row"):
        Schema(layout={"first_row": 3})


@pytest.mark.parametrize("means", ["", "3,2.5,1.98\n"])
def test_totals_above_a_footer(read, small_blocks, means):
    footer = "\nSource: our survey,,\nPrinted in May,,\n"
    table, _ = read(f"a,b,c\n{ANSWERS}{means}120,100,79\n{footer}")
    assert "Row 3 from the end looks like the totals" in said(table)
    assert "totals" not in said(read(f"a,b,c\n{ANSWERS}{means}{footer}")[0])


def test_words_alone_get_advice_on_categories(read):
    with pytest.raises(TableError, match="--all-columns"):
        read("smokes,runs\n" + "Yes,No\nNo,Yes\n" * 10)


def test_text_in_a_workbook_follows_the_marks(read, tmp_path):
    rows = [["grams", "smoker"], ["3.300", True], [3.125, False], ["2,5", "TRUE"]]
    _, values = read(workbook(tmp_path / "a.xlsx", rows), decimal=",", thousands=".")
    assert values.tolist() == [[3300, 1], [3.125, 0], [2.5, 1]]


def test_a_far_cell_is_named_unless_it_is_only_formatted(read, tmp_path):
    rows = [["a", "b"], [1, 2], [3, 4]]
    with pytest.raises(TableError, match="reaches to Z1048576 and AB9"):
        read(workbook(tmp_path / "a.xlsx", rows, Z1048576="x", AB9=1))
    assert read(workbook(tmp_path / "b.xlsx", rows, AB1048576=None))[1].tolist() == rows[1:]


def test_a_sheet_of_notes_logs_nothing(read, tmp_path, caplog):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column("A1", ["age", 30, 40])
        notes = book.add_worksheet()
        notes.write("A1", "About")
        notes.write("D2", "Draft")
    with pytest.raises(TableError, match="--sheet"):
        read(tmp_path / "a.xlsx")
    assert not caplog.records
