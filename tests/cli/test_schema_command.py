import re
import tomllib
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from privclust.schema.schema import Schema
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table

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
    group = {"categories": "discover", "role": "describe"}
    assert settings == {"format": 3, "columns": {"age": {}, "weight": {}, "group": group}}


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
    assert list(read("people.csv", draft)[0].columns) == ["age", "weight", "group"]
    edited = re.sub(r'^# (?=person = ")', "", draft, flags=re.MULTILINE)
    table, _ = read("people.csv", edited.replace('"discover"', '["young", "old"]'))
    assert (table.person, table.columns["group"].categories) == ("patient_id", ("young", "old"))


def test_a_table_of_text_alone_gets_a_draft(privclust):
    Path("table.csv").write_text("sex,ward\n" + "F,north\nM,south\n" * 20)
    draft = privclust("schema table.csv").out
    assert tomllib.loads(draft)["columns"]["ward"] == {"categories": "discover"}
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


def uncommented(draft):
    keys = r"\[columns|(person|table|from|since|date_format|aggregate|scale|as_of|categories) ="
    edited = re.sub(rf"^# (?={keys})(?!person = false)", "", draft, flags=re.MULTILINE)
    return tomllib.loads(edited.replace("YYYY-MM-DD", "2026-06-30"))


@pytest.mark.parametrize(
    ("written", "drafted"),
    [
        ("%Y-%m-%d", None),
        ("%Y-%m-%dT%H:%M:%SZ", None),
        ("%d/%m/%Y", "%d/%m/%Y"),
        ("%m/%d/%Y %H:%M", "%m/%d/%Y %H:%M"),
        ("%d-%b-%Y", "%d-%b-%Y"),
    ],
)
def test_dates_are_recognised(privclust, written, drafted):
    days = [date(1987, 3, day).strftime(written) for day in range(1, 29)]
    pl.DataFrame({"born": [*days, "never"], "x": 1.5}).write_csv("table.csv")
    draft = privclust("schema table.csv").out
    schema = Schema(**uncommented(draft))
    assert (schema.columns["born"].since, schema.columns["born"].date_format) == ("years", drafted)
    assert schema.as_of == date(2026, 6, 30)
    assert "1987" not in draft


def test_the_person_is_suggested_from_repeats(privclust):
    holders = [f"AB-{number // 2:04}" for number in range(100)]
    pl.DataFrame({"row_id": range(100), "holder": holders, "x": 1.5}).write_csv("table.csv")
    suggested = re.findall('# person = "(.*)"', privclust("schema table.csv").out)
    assert suggested == ["holder", "row_id"]


def test_a_further_table_is_joined_on_the_column_that_shares_identifiers(privclust, people):
    owners = people["patient_id"].gather_every(2)
    visits = {"visit_id": range(10, 1510), "of": owners, "day": "2025-03-04", "cost": 12.5}
    pl.DataFrame(visits).write_csv("visits.csv", separator=";")
    draft = privclust("schema people.csv --with stays=visits.csv").out
    schema = Schema(**uncommented(draft))
    stays, columns = schema.tables["stays"], schema.columns
    assert (schema.person, stays.person, stays.file) == ("patient_id", "of", "visits.csv")
    assert stays.layout.separator == ";"
    assert [(c.source, c.aggregate) for c in columns.values() if c.table == "stays"] == [
        (None, "count"),
        ("day", "min"),
        ("cost", "mean"),
    ]
    assert not re.search(r"2025|12\.5|young", draft)


def test_the_newer_keys_are_carried_over(privclust, people):
    own = (
        'person = "patient_id"\nas_of = 2026-06-30\n[columns]\ngroup.categories = "discover"\n'
        'age = { scale = "log", where = { group = ["old"], weight = { from = 50 } } }'
    )
    Path("own.toml").write_text(own)
    settings = tomllib.loads(privclust("schema people.csv --schema own.toml").out)
    assert {key: settings[key] for key in ("person", "as_of", "columns")} == tomllib.loads(own)
