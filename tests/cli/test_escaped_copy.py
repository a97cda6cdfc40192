"""A copy's names and levels are escaped for spreadsheets, and still read back as they were."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from privclust import Schema
from privclust.evaluate.preview.rows import like_file
from privclust.tables.options import ReadOptions

SCHEMA = """
person = "who"
[columns]
"=cost" = {bounds = [0, 100], aggregate = "sum"}
"@age" = {bounds = [0, 100]}
"+test" = {categories = ["+ve", "-ve"]}
"""


@pytest.fixture
def copy(done):
    ill = np.arange(2000) % 4 == 0
    cells = {"=cost": 20 + 60 * ill, "@age": 40, "+test": np.where(ill, "+ve", "-ve")}
    pl.DataFrame({"who": np.arange(2000), **cells}).write_csv("t.csv")
    Path("s.toml").write_text(SCHEMA)
    done("protect t.csv --schema s.toml --method synthetic --epsilon 10 --out copy")
    assert Path("copy/protected.csv").read_text().startswith("'=cost,'@age,'+test\n")


def test_a_preview_reads_the_names_and_the_levels(copy):
    stand_in = like_file("copy", ReadOptions(Schema.load("s.toml")), {}, None, 2, lambda _: None)
    assert list(stand_in.known) == ["=cost", "@age", "+test"]
    np.testing.assert_allclose(stand_in.rows.mean(axis=0), [35, 40, 0.75], rtol=0.1)


def test_an_analyst_can_name_such_a_column(copy, done):
    done("analyze copy -k 2 --columns =cost --out labelled.csv")
    assert Path("labelled.csv").read_text().startswith("'=cost,'@age,'+test,cluster\n")
    done("rejoin copy labelled.csv")
    sizes = pl.read_csv("copy/confidential/segments.csv")["size"]
    assert sorted(sizes) == [500, 1500]
