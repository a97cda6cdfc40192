import re
from pathlib import Path

import pytest

SCHEMA = """
person = "id"
[tables.visits]
file = "visits.csv"
[columns.age]
bounds = [18, 100]
[columns.urgent]
table = "visits"
where = { kind = ["urgent", "emergncy"] }
aggregate = "count"
[columns.sex]
"""


@pytest.fixture(autouse=True)
def _exports(tmp_path):
    (tmp_path / "people.csv").write_text("id,age,sex\na,30,F\nb,,M\nc,130,F\nd,50,M\n")
    (tmp_path / "visits.csv").write_text("id,kind\na,Urgent\na,emergency\nb,routine\n")
    (tmp_path / "schema.toml").write_text(SCHEMA)


def test_it_counts_what_a_run_would_read_and_writes_nothing(done, tmp_path):
    out = done("check people.csv --schema schema.toml").out
    assert "People: 4" in out
    assert re.findall(r"^(\w+) +(\d+) +(\S+)$", out, re.M) == [
        ("age", "3", "1"),
        ("urgent", "4", "-"),
        ("sex", "0", "-"),
    ]
    assert re.search(r"^visits +3 +3 +2$", out, re.M)
    assert "CONFIDENTIAL" in out
    assert len(list(tmp_path.iterdir())) == 3


def test_a_misspelt_condition_and_a_column_of_words_are_noticed(done):
    err = done("check people.csv --schema schema.toml").err
    assert "No row has 'kind = emergncy', which" in err
    assert "No cell of 'sex' is a number" in err


def test_last_years_further_table_is_noticed(done):
    Path("next").mkdir()
    Path("next/people.csv").write_bytes(Path("people.csv").read_bytes())
    notice = "another folder"
    assert notice in done("check next/people.csv --schema schema.toml").err
    assert notice not in done("check people.csv --schema schema.toml").err
    assert (
        notice
        not in done("check next/people.csv --schema schema.toml --with visits=visits.csv").err
    )


def test_a_day_in_another_form_is_explained(refused):
    Path("schema.toml").write_text('as_of = "30/06/2026"')
    assert "2026-06-30" in refused("check people.csv --schema schema.toml")
