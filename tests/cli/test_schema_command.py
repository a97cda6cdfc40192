import re
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table
from privclust.tables.schema import Schema

VALUES = [[1000.5 + row, 20.25 + row] for row in range(30)]


def lines(template):
    return "".join(template.format(*row) + "\n" for row in VALUES)


def read(file, draft):
    Path("draft.toml").write_text(draft, encoding="utf-8")
    table = open_table(file, ReadOptions(schema=Schema.load("draft.toml"))).table()
    return table, np.vstack(list(table.blocks.run(np.asarray, ""))).tolist()


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b\n" + lines("{},{}"), ""),
        ("Export\n\na;b;;\n" + lines("{};{};;").replace(".", ","), ""),
        ("a\tb\n" + lines("{:,}\t{}"), ""),
        ("a|b\n" + lines("{:_}|{}").replace(".", ",").replace("_", "."), ""),
        (lines("{}   {}"), ""),
        ("年龄,体重\n" + lines("{},{}"), "--encoding gbk"),
        ("a:b:c\n" + lines("{}:{}:7"), "--separator : --decimal . --exclude c"),
    ],
)
def test_the_draft_leaves_nothing_to_infer(privclust, text, options):
    Path("table.csv").write_text(text, encoding="gbk")
    table, values = read("table.csv", privclust(f"schema table.csv {options}").out)
    headerless = "column_1" in table.columns
    assert (values, table.inferred) == (VALUES, ("the line ends",) if headerless else ())


def test_parquet_needs_no_layout(privclust, people):
    people.write_parquet("people.parquet")
    settings = tomllib.loads(privclust("schema people.parquet").out)
    assert settings == {"format": 2, "columns": {"age": {}, "weight": {}}}


@pytest.mark.parametrize("top", ["2001,2002,2003\n", "Export\n"])
def test_an_unclear_header_is_not_pinned(privclust, top):
    Path("table.csv").write_text(top + lines("{},{},7.5"))
    draft = privclust("schema table.csv").out
    assert "--header" in draft
    assert "2001" not in draft
    assert read("table.csv", draft)[1] == [[*row, 7.5] for row in VALUES]


def test_the_draft_does_not_depend_on_the_values(privclust, people):
    people.head(50).with_columns(pl.col("age") * 3, group=pl.lit("rare")).write_csv("other.csv")
    assert privclust("schema people.csv").out == privclust("schema other.csv").out


def test_the_suggestions_work_once_uncommented(privclust, people):
    draft = privclust("schema people.csv").out
    assert list(read("people.csv", draft)[0].columns) == ["age", "weight"]
    edited = re.sub(r"^# (?=person =|\[columns|categories =)", "", draft, flags=re.MULTILINE)
    table, _ = read("people.csv", edited.replace("[]", '["young", "old"]'))
    assert (table.person, table.columns["group"].categories) == ("patient_id", ("young", "old"))


def test_a_table_of_text_alone_gets_a_draft(privclust):
    Path("table.csv").write_text("sex,ward\n" + "F,north\nM,south\n" * 20)
    draft = privclust("schema table.csv").out
    assert "# [columns.ward]\n# categories = []" in draft
    assert "north" not in draft


def test_declarations_are_carried_over(privclust, people):
    columns = {"age": {"bounds": [18, 100], "missing": ["0"]}, "visits": {"aggregate": "count"}}
    Path("own.toml").write_text(
        'person = "patient_id"\n[columns.age]\nbounds = [18, 100]\nmissing = ["0"]\n'
        '[columns.visits]\naggregate = "count"'
    )
    settings = tomllib.loads(privclust("schema people.csv --schema own.toml").out)
    assert (settings["person"], settings["columns"]) == ("patient_id", columns)


def test_any_name_is_valid_toml_and_harmless_on_a_terminal(privclust):
    names = ["年龄", "a.b", 'x"]\\', "[red]<script>", "=1+1", "\x1b[2J\x7f\u202e\U000e0001"]
    numbers = {name: [1.5, 2.5] for name in names}
    pl.DataFrame(numbers | {"\x1b]note": ["a", "b"], "\x07 id": [1, 2]}).write_parquet("t.parquet")
    draft = privclust("schema t.parquet").out
    assert list(read("t.parquet", draft)[0].columns) == names
    assert "年龄" in draft
    assert draft.replace("\n", "").isprintable()
