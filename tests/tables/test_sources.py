import bz2
import io
import pickle
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from privclust import PrivateKMeans
from privclust.errors import TableError
from privclust.schema.columns import NumberColumn
from privclust.schema.schema import Schema
from privclust.tables.cells import selection
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table

NAN = np.nan


def read(file, **columns):
    table = open_table(file, ReadOptions(schema=Schema(columns=columns))).table()
    return table, np.vstack(list(table.blocks.run(np.asarray, "")))


def text(file, name):
    return pl.concat(open_table(file).text([name]).run(pl.DataFrame, ""))[name].to_list()


@pytest.fixture(params=["sav", "zsav", "dta"])
def survey(request, tmp_path):
    file = tmp_path / f"survey.{request.param}"
    labels = {"variable_value_labels": {"sex": {1: "Female", 2: "Male", 3: "Unused"}}}
    if request.param == "dta":
        frame = pd.DataFrame({"age": [41.5, "a", 67.0], "sex": [2, 1, 7]})
        pyreadstat.write_dta(frame, file, missing_user_values={"age": ["a"]}, **labels)
    else:
        frame = pd.DataFrame({"age": [41.5, 998, 67], "sex": [2, 1, 7]})
        missing, compress = {"age": [{"lo": 997, "hi": 999}]}, request.param == "zsav"
        pyreadstat.write_sav(frame, file, missing_ranges=missing, compress=compress, **labels)
    return file


def test_missing_codes_are_missing_and_labels_declare_nothing(survey):
    table, values = read(survey, age={}, sex={})
    np.testing.assert_array_equal(values, [[41.5, 2], [NAN, 1], [67, 7]])
    assert all(c == NumberColumn() for c in table.columns.values())
    assert read(survey)[0].inferred[0] == "which columns are numeric, from their stored types"


def test_declared_categories_match_labels_or_else_codes(survey):
    _, values = read(survey, sex={"categories": ["female", "male", "7"]})
    assert values.ravel().tolist() == [1, 0, 2]


@pytest.mark.parametrize("kind", ["sav", "dta", "xport", "por"])
@pytest.mark.parametrize("rows", [20, 23])
def test_batches_and_dates(tmp_path, monkeypatch, kind, rows):
    monkeypatch.setattr(selection, "BLOCK_CELLS", 40)
    file = tmp_path / f"table.{kind.replace('xport', 'xpt')}"
    frame = pd.DataFrame({"X": np.arange(rows) / 2, "BORN": date(1931, 2, 3), "WORD": "1,5"})
    frame["SEEN"] = datetime(2020, 5, 6, 7, 8, 9)
    getattr(pyreadstat, f"write_{kind}")(frame, file)
    table, values = read(file)
    assert (list(table.columns), values.ravel().tolist()) == (["X"], frame.X.tolist())
    assert text(file, "BORN") == ["1931-02-03"] * rows
    assert text(file, "SEEN") == ["2020-05-06 07:08:09"] * rows
    assert read(file, WORD={})[0].inferred == (
        "the columns' stored types",
        "the decimal mark",
        "the thousands mark",
    )


def test_a_far_date_is_missing(tmp_path):
    frame = pd.DataFrame({"day": [1.0, 1e30]})
    pyreadstat.write_dta(frame, tmp_path / "t.dta", variable_format={"day": "%td"})
    assert text(tmp_path / "t.dta", "day") == ["1960-01-02", None]


def test_an_encoding_has_the_names_that_python_gives_it(tmp_path):
    file = tmp_path / "t.dta"
    pd.DataFrame({"town": ["Orléans"]}).to_stata(file, write_index=False, version=114)
    opened = open_table(file, ReadOptions(encoding="latin_1"))
    assert pl.concat(opened.text(["town"]).run(pl.DataFrame, "")).item() == "Orléans"


def test_arff(tmp_path):
    (file := tmp_path / "t.arff").write_text(
        "% a, comment\n@RELATION r\n@attribute 'body mass' NUMERIC\n@attribute kind{a,'b, c'}\n"
        "@attribute y integer % note\n\n@DATA\n1.5, 'b, c', 2 % note\n% more\n?,a,3,{9}\n"
        "{0 4}\n{1 'b, c', 2 5}\n1,'open,2,3\n{7 1}\nhigh,a,6\n7\ta\t8\n"
    )
    table, values = read(file)
    assert list(table.columns) == ["body mass", "y"]
    assert table.inferred[0] == "which columns are numeric, from their stored types"
    expected = [[1.5, 2], [NAN, 3], [4, 0], [0, 5], [NAN, NAN], [NAN, NAN], [NAN, 6], [7, 8]]
    np.testing.assert_array_equal(values, expected)
    assert text(file, "kind") == ["b, c", "a", "a", "b, c", None, None, "a", "a"]


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t", pickle.dumps([1]), "is a Python pickle"),
        ("t", bz2.compress(b"a,b"), "is a bzip2 archive"),
        ("t", saved(lambda file: np.save(file, [1])), "is a NumPy file"),
        ("t", saved(pl.DataFrame({"a": [1]}).write_ipc), "is an Arrow or Feather file"),
        ("t", saved(pl.DataFrame({"a": [1]}).write_json), "is a JSON file"),
        ("t.rds", b"\x1f\x8b", "is an R data file"),
        ("t.sav", b"$FL2@(#) cut short", "not a readable .sav file"),
        ("t.sas7bdat", b"", "not a readable .sas7bdat file"),
        ("t.arff", b"a,b\n1,2\n", "needs @attribute"),
        ("t", b"SQLite format 3\0 cut short", "Cannot read the database"),
    ],
)
def test_what_is_not_read_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TableError, match=cause):
        open_table(tmp_path / name)


@pytest.mark.filterwarnings("ignore:Left out")
def test_an_arrow_stream_is_read_once_and_by_name(people):
    def stream(frame):
        return frame.to_arrow().to_reader(500)

    model = PrivateKMeans(2, epsilon=1, random_state=0)
    expected = model.fit(people).labels_
    assert (model.fit(stream(people)).labels_ == expected).all()
    assert (model.predict(stream(people["weight", "group", "age"])) == expected).all()
