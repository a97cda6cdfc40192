import csv
import gzip
import io

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from privclust import Schema
from privclust.errors import TableError
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table

NAN = np.nan
CLEAN = "age,name,weight\n34,Ann,61.5\n51,Bob,80.25\n29,Cy,NA\n47,Di,-7\n"
VALUES = [[34, 61.5], [51, 80.25], [29, NAN], [47, -7]]
FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "runs of spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \r\n "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("61.5", '"61,5"').replace("80.25", '"80,25"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n \n"),
    "titles": '\ufeffWard 7\n"Exported,\nby hand",,\n\n' + CLEAN,
    "title of two cells": "Source,Registry\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "question mark": CLEAN.replace("NA", " ? "),
    "short row": CLEAN.replace(",NA", ""),
    "padding": CLEAN.replace(",", " , "),
    "quoted line end": CLEAN.replace("Bob", '"B,\n""ob"""'),
    "padded quotes": CLEAN.replace("Bob", ' "B,ob" '),
    "stray quotes": CLEAN.replace("Ann", "5'4\" tall").replace("Cy", "6'1\""),
    "unclosed quote": CLEAN.replace("Ann", '"Ann'),
    "typographic minus": CLEAN.replace("-", "−"),
    "currency": CLEAN.replace("61.5", "$61.5").replace("-7", "-$7"),
    "pandas index": "".join(
        f"{at - 1 if at else ''},{row}\n" for at, row in enumerate(CLEAN.split())
    ),
    "R row names": "".join(
        f'"{at}",{row}\n' if at else f"{row}\n" for at, row in enumerate(CLEAN.split())
    ),
    "gzip": gzip.compress(("\ufeffTitle\r\n" + CLEAN).encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(read, form):
    table, values = read(FORMS[form])
    assert list(table.columns) == ["age", "weight"]
    assert_array_equal(values, VALUES)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_other_encodings_must_be_named(read, encoding):
    content = CLEAN.replace("age", "年龄").encode(encoding)
    with pytest.raises(TableError, match="--encoding"):
        read(content)
    table, values = read(content, encoding=encoding)
    assert list(table.columns) == ["年龄", "weight"]
    assert_array_equal(values, VALUES)


def test_a_late_byte_of_another_encoding_is_found_before_the_table_is_given(tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(b"a,b\n" + (b"1," + b"x" * 100 + b"\n") * 30_000 + b"1,caf\xe9\n")
    with pytest.raises(TableError, match="--encoding"):
        open_table(path).table()


def test_a_shifted_row_is_missing_and_not_misread(read):
    table, values = read("a,b\n1,2\n1,234,5\n3,4\n5,6\n")
    assert_array_equal(values, [[1, 2], [NAN, NAN], [3, 4], [5, 6]])
    assert "do not line up" in table.notices[-1]


def test_a_short_row_between_spaces_is_missing_and_not_misread(read):
    _, values = read("a b c\n1 2 3\n4   6\n7 8 9\n1 5 3\n")
    assert_array_equal(values, [[1, 2, 3], [NAN] * 3, [7, 8, 9], [1, 5, 3]])


def test_one_column_of_decimal_commas_is_not_taken_for_two(read):
    content = "weight\n61,5\n80,25\n70,1\n"
    with pytest.raises(TableError, match="--separator semicolon"):
        read(content)
    assert_array_equal(read(content, separator="semicolon")[1], [[61.5], [80.25], [70.1]])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parts_are_cut_between_rows(tmp_path, read, small_blocks, pack):
    notes = ['"two\nlines, ""quoted"""', "5'4\"", "plain", '"\n"', "é"]
    rows = "".join(f"{n},{notes[n % 5]},00{n}\n" + "\n" * (n % 7 == 0) for n in range(3_000))
    _, values = read(pack(f"n,note,id\n{rows}".encode()))
    assert_array_equal(values[:, 0], np.arange(3_000))

    source = open_table(tmp_path / "table.csv")
    texts = list(source.text(["ID"]).run(pl.DataFrame.to_series, ""))
    assert len(texts) > 5
    assert [len(text) for text in texts] == list(source.table().blocks.run(len, ""))
    assert pl.concat(texts).to_list() == [f"00{n}" for n in range(3_000)]


PINNED = {"separator": ",", "header": 1, "decimal": ".", "thousands": "", "columns": ["a", "b"]}
with_files = settings(
    max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@with_files
@given(st.text('1.,"\n\r x^-e\0é', max_size=12))
@example('"\r1')
def test_under_a_fixed_layout_no_line_fails_the_file_or_changes_the_others(read, junk):
    _, values = read("a,b\n" + "1,2\n" * 20 + junk + "\n" + "3,4\n" * 20, **PINNED)
    assert_array_equal(values[:20], [[1, 2]] * 20)
    assert_array_equal(values[-20:], [[3, 4]] * 20)


@with_files
@given(st.lists(st.text('a,"\n ', max_size=6), min_size=1, max_size=6))
def test_text_written_by_the_csv_module_comes_back(tmp_path, notes):
    stream = io.StringIO()
    csv.writer(stream).writerows([("a", "b"), *enumerate(notes)])
    path = tmp_path / "table.csv"
    path.write_bytes(stream.getvalue().encode())
    (text,) = open_table(path, ReadOptions(**PINNED)).text(["b"]).run(pl.DataFrame.to_series, "")
    assert text.fill_null("").to_list() == [note.strip() for note in notes]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("", "empty", id="empty"),
        pytest.param("\ufeff\n \n", "empty", id="blank"),
        pytest.param("a,b\n", "names but no rows", id="header only"),
        pytest.param("id,name\n1,Ann\n2,Bob\n", "no usable column", id="no numbers"),
        pytest.param("a,b\n1,5,2,5\n3,5,4,5\n", "2 names.*4 cells", id="unquoted commas"),
        pytest.param("body mass age\n1 2\n3 4\n", "quotes around names", id="spaced names"),
        pytest.param("1," * 5_001, "limit is 5,000", id="wide"),
        pytest.param("a,b\n1," + "x" * 2**21, "limit of 1 MB", id="long"),
        pytest.param(gzip.compress(CLEAN.encode())[:-12], "Cannot read", id="cut gzip"),
    ],
)
def test_unusable_files(read, content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_two_stray_quotes_cannot_hide_the_rows_between_them(read):
    rows = '30,60,"feels fine\n' + "40,70,ok\n" * 50 + "50,80,height 5'11\"\n"
    with pytest.raises(TableError, match="'feels fine"):
        read("age,kg,note\n" + rows)


def test_a_width_that_the_rows_decided_is_listed_unless_pinned(read):
    layout = {"separator": ",", "decimal": ".", "thousands": "none", "header": 0}
    columns = {"column_1": {}, "column_2": {}}
    table, _ = read("1,2\n3,4\n", schema=Schema(layout=layout, columns=columns))
    assert table.inferred == ("the line ends", "the number of columns")
    pinned = Schema(layout=layout | {"width": 2}, columns=columns)
    table, values = read("1,2\n3,4,5\n6,7,8\n", schema=pinned)
    assert table.inferred == ("the line ends",)
    assert values[0].tolist() == [1, 2]
