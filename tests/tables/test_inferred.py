"""What the guarantee says was inferred follows from the options, the schema and the format."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from privclust import Release, Schema
from privclust.tables.frames import as_table

ROWS = [[20 + n, 60 + n % 7] for n in range(40)]
COLUMNS = {"age": {}, "kg": {}}
PINNED = {"separator": ",", "decimal": ".", "thousands": "", "header": 1, "width": 2, "sheet": "s"}
HOSTILE = [[1, 2, "moved away"], ["1,5", "2.000"], ["a\r" * 500, 1], ["x;y;z", None], [None, 3]]
STORED = "the columns' stored types"


def write(path, rows):
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet("s")
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    elif path.suffix == ".parquet":
        cells = [[str(row[0]), str(row[1]), 1] for row in rows[1:]]
        pl.DataFrame(cells, schema=[*rows[0], "n"], orient="row").write_parquet(path)
    else:
        text = "".join(",".join(f'"{cell or ""}"' for cell in row) + "\n" for row in rows).encode()
        path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


@pytest.mark.parametrize("suffix", ["csv", "gz", "xlsx", "parquet"])
@pytest.mark.parametrize("unpinned", [*PINNED, None, "all"])
def test_neighbours_get_the_same_words(read, tmp_path, suffix, unpinned):
    layout = {key: value for key, value in PINNED.items() if unpinned not in (key, "all")}
    schema = Schema(layout=layout, columns={} if unpinned == "all" else COLUMNS)
    said = set()
    for extra in ([], *([row] for row in HOSTILE)):
        path = write(tmp_path / f"t.{suffix}", [[*COLUMNS], *extra, *ROWS])
        said.add(read(path, schema=schema)[0].inferred)
    assert len(said) == 1
    if unpinned in (None, "thousands"):
        assert bool(set(said.pop()) - {STORED}) == bool(unpinned)


def store(path, cells):
    """As a program would, which picks the type that fits all the cells."""
    frame = pd.DataFrame({"who": range(len(cells)), "bmi": cells})
    if frame["bmi"].dtype == object:
        frame = frame.astype({"bmi": str})
    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as connection:
            frame.to_sql("t", connection, index=False, if_exists="replace")
    elif path.suffix == ".dta":
        frame.to_stata(path, write_index=False)
    else:
        frame.to_parquet(path)
    return frame


@pytest.mark.parametrize("suffix", ["parquet", "db", "dta", "frame"])
@pytest.mark.parametrize("table", [None, "more"])
def test_a_cell_that_changes_a_stored_type_changes_no_word(tmp_path, suffix, table):
    schema = Schema(person="who", tables={"more": {}}, columns={"bmi": {"table": table}})
    said = set()
    for extra in ([], [">50"]):
        path = tmp_path / f"t.{suffix}"
        frame = store(path, [21.5, 30.25, 27.0, *extra])
        source = frame if suffix == "frame" else path
        said.add(as_table(source, schema, tables={"more": source}).inferred)
    (words,) = said
    types = "the frame's dtypes" if suffix == "frame" else STORED
    assert types + (" in the table 'more'" if table else "") in words


def test_the_words_do_not_say_how_a_choice_came_out(read, tmp_path):
    forms = ["a,b\n1.5,2\n2.5,3\n", "Title\n\na;b\n1,5;2.000\n2,5;3.000\n", "1\r2\r3\r"]
    (tmp_path / "all").mkdir()
    for at, form in enumerate(forms[:2]):
        (tmp_path / "all" / f"{at}.csv").write_text(form.replace("1,5;2.000\n2,5;3.000", "1;2"))
    assert {read(form)[0].inferred for form in (*forms, tmp_path / "all")} == {
        (
            *("the line ends", "the separator", "the header", "the number of columns"),
            *("the decimal mark", "the thousands mark"),
            "which columns are numeric and not nearly empty",
        )
    }


def test_a_remark_beside_a_sheet_does_not_show_in_the_release(privclust):
    said = []
    for extra in ([], HOSTILE[:1]):
        write(Path("t.xlsx"), [[*COLUMNS], *ROWS, *extra])
        line = "cluster t.xlsx --header 1 --bounds 0:99 -k 2 --epsilon 1 --out out --force"
        assert privclust(line).status == 0
        said.append(Release.load("out/release.json").guarantee.public)
    assert said[0] == said[1]


@pytest.mark.parametrize("width", [None, 2, 3])
def test_a_remark_changes_no_other_row_of_a_sheet(read, tmp_path, width):
    schema = Schema(layout=PINNED | {"width": width}, columns=COLUMNS)
    for rows in (ROWS, [*ROWS, [None, None, "left"]]):
        before, after = (
            read(write(tmp_path / "t.xlsx", [[*COLUMNS], *rows, *extra]), schema=schema)[1]
            for extra in ([], HOSTILE[:1])
        )
        assert before[:40].tolist() == after[:40].tolist() == ROWS
        assert len(after) == len(before) + 1


def test_a_name_made_from_a_place_in_a_sheet_is_not_pinned(read, tmp_path):
    path = write(tmp_path / "t.xlsx", [["age", None], *ROWS])
    table, _ = read(path, schema=Schema(layout=PINNED, columns={"column_2": {}}))
    assert table.inferred == ("the first column in use",)


@pytest.mark.parametrize(
    ("end", "odd"), [("\n", "x\ry" * 99), ("\r\r\n", "x\ry" * 99), ("\r", '"' + "x\n" * 99 + '"')]
)
def test_no_row_decides_the_line_ends(read, end, odd):
    content = end.join(["age,kg", "1,2", f"3,{odd}", "5,6"])
    _, values = read(content, schema=Schema(layout=PINNED, columns=COLUMNS))
    assert values[:, 0].tolist() == [1, 3, 5]


@pytest.mark.parametrize(("header", "name"), [(0, "column_1"), (1, "age")])
def test_no_row_can_refuse_a_pinned_layout(read, header, name):
    schema = Schema(layout=PINNED | {"header": header}, columns={name: {}})
    assert len(read("age,kg\n" * header + "1," * 6_000 + "\n", schema=schema)[1]) == 1


def test_a_draft_pins_a_workbook(privclust, read):
    path = write(Path("t.xlsx"), [[*COLUMNS], *ROWS])
    Path("s.toml").write_text(privclust("schema t.xlsx").out)
    assert read(path, schema=Schema.load("s.toml"))[0].inferred == ()
