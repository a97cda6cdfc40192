import datetime
import gzip
import pickle
import re

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from privclust.errors import TableError
from privclust.schema.columns import NumberColumn
from privclust.schema.schema import Layout, Schema
from privclust.tables.read import open_table

NAN = np.nan
PEOPLE = "Patient ID,Age,Sex,Weight\n" + "".join(f"{n},{20 + n},F,{n}.5\n" for n in range(20))


def test_named_columns_are_used_whatever_their_kind(read):
    table, values = read(PEOPLE, columns=["sex", "patient_id"])
    assert list(table.columns) == ["Sex", "Patient ID"]
    assert_array_equal(values[3], [NAN, 3])
    assert "20 in 'Sex'" in table.notices[-2]
    assert "list its levels" in table.notices[-1]


def test_options_narrow_a_schema(read):
    schema = Schema(columns={"weight": {"bounds": (0, 9)}, "age": {}})
    assert read(PEOPLE, schema=schema, exclude=["AGE"])[0].columns == {
        "weight": NumberColumn(bounds=(0, 9))
    }
    assert list(read(PEOPLE, schema=schema, columns=["Age", "Weight"])[0].columns) == [
        "age",
        "weight",
    ]


@pytest.mark.parametrize("option", ["columns", "exclude"])
def test_an_unknown_column_gets_the_nearest_name(read, option):
    with pytest.raises(TableError, match="Did you mean 'Weight'"):
        read(PEOPLE, **{option: ["wieght"]})


def test_one_cell_decides_no_kind(read):
    rows = "a,word,rare\n" + "1,x,\n" * 30
    for extra in ("", "oops,x,\n", "1,5,\n", "1,x,7\n"):
        assert list(read(rows + extra)[0].columns) == ["a"]


def test_kinds_come_from_the_whole_file(read, small_blocks):
    table, _ = read("a,late,code\n" + "1,,5\n" * 1_200 + "1,2,x\n" * 1_200)
    assert list(table.columns) == ["a", "late"]


def test_what_is_published_holds_no_count_or_cell(read):
    table, _ = read(PEOPLE + "77,secret,F,1\n" * 3)
    assert not re.search("secret|[02-9]", " ".join(table.inferred))
    assert "3 in 'Age'" in table.notices[-1]


def test_a_schema_can_pin_everything_and_then_needs_no_rows(read):
    layout = Layout(separator=",", decimal=".", thousands="", header=1, width=4)
    schema = Schema(layout=layout, columns={"age": {}})
    assert read(PEOPLE, schema=schema)[0].inferred == ()
    assert read("age,sex\n", schema=schema)[1].shape == (0, 1)


def test_a_row_of_totals_is_pointed_out(read):
    assert "totals" in read(PEOPLE + "Total,590,,200\n")[0].notices[-1]
    assert "totals" not in " ".join(read(PEOPLE)[0].notices)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


def test_a_workbook_keeps_exact_numbers_beside_text(read, tmp_path):
    day = datetime.date(2020, 1, 2)
    rows = [[], ["Ward 7"], ["id", "dose", "mass", "seen"], [7, 1.25e-12, 1.234, day], []]
    rows += [[8, 1 / 3, "2,5", day], [9, 2, "3,5", day]]
    path = workbook(tmp_path / "a.xlsx", empty=[], data=rows)
    for header in (None, 3):
        table, values = read(path, header=header)
        assert list(table.columns) == ["dose", "mass"]
        assert values.tolist() == [[1.25e-12, 1.234], [1 / 3, 2.5], [2, 3.5]]
    (ids,) = open_table(path).text(["id"]).run(pl.DataFrame.to_series, "")
    assert ids.to_list() == ["7", "8", "9"]


def test_several_sheets_need_the_option(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", first=[["a"], [1], [2]], second=[["b"], [3], [4]])
    with pytest.raises(TableError, match="--sheet"):
        read(path)
    with pytest.raises(TableError, match="Did you mean 'second'"):
        read(path, sheet="secnd")
    assert read(path, sheet="Second")[1].tolist() == [[3], [4]]


@pytest.mark.parametrize("group", [70, 2_000])
def test_parquet_blocks_stay_small_and_in_order(read, tmp_path, small_blocks, group):
    path = tmp_path / "a.parquet"
    frame = pl.DataFrame({"id": range(2_000), "x": np.arange(2_000) / 7, "code": "1,5"})
    frame.write_parquet(path, row_group_size=group)
    table, values = read(path)
    assert_array_equal(values[:, 0], frame["x"])
    assert list(table.columns) == ["x"]
    assert table.inferred[0] == "which columns are numeric, from their stored types"
    lengths = list(table.blocks.run(len, ""))
    assert max(lengths) <= 400
    assert list(open_table(path).text(["id"]).run(len, "")) == lengths
    assert (read(path, columns=["code"])[1] == 1.5).all()


def test_parquet_of_any_type_or_no_rows(read, tmp_path):
    path = tmp_path / "a.parquet"
    frame = pl.DataFrame(
        {"x": pl.Series([99.9, 1], dtype=pl.Float32), "ok": [True, None], "list": [[1], [2]]}
    )
    schema = Schema(columns={"x": {"missing": [99.9]}, "ok": {}, "list": {}})
    frame.write_parquet(path)
    assert_array_equal(read(path, schema=schema)[1], [[NAN, 1, NAN], [1, NAN, NAN]])
    frame.clear().write_parquet(path)
    assert read(path)[1].shape == (0, 2)


def test_a_folder_is_read_in_natural_order_and_by_name(read, tmp_path):
    pl.DataFrame({"a": [1], "b": [2]}).write_parquet(tmp_path / "part-2.parquet")
    pl.DataFrame({"b": [4.0], "a": [3.0]}).write_parquet(tmp_path / "part-10.parquet")
    (tmp_path / "_SUCCESS").touch()
    for source in (tmp_path, tmp_path / "part-*"):
        assert read(source)[1].tolist() == [[1, 2], [3, 4]]
    files = open_table(tmp_path).block_files().run(lambda file: file.name, "")
    assert list(files) == ["part-2.parquet", "part-10.parquet"]


def test_files_that_differ_or_are_absent(tmp_path):
    for source, message in (("", "holds no"), ("*.csv", "No file matches"), ("a.csv", "no file")):
        with pytest.raises(TableError, match=message):
            open_table(tmp_path / source)
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    (tmp_path / "b.csv").write_text("a,c\n1,2\n")
    with pytest.raises(TableError, match="differ: only one has 'b', 'c'"):
        open_table(tmp_path)


@pytest.mark.parametrize(
    ("content", "kind"), [(b"PAR1\x15\x00cut", "Parquet"), (b"PK\x03\x04cut", "workbook")]
)
def test_damaged_files(read, content, kind):
    with pytest.raises(TableError, match=f"not a readable {kind}"):
        read(content)


def test_parts_and_steps_can_be_sent_to_workers(tmp_path):
    class Sending:
        engine = None

        remote = False

        def __init__(self, items=()):
            self.items = items

        def blocks(self, parts):
            return Sending(list(parts))

        def map(self, step):
            assert pickle.dumps((step, self.items))
            return Sending([step(item) for item in self.items])

        def keep(self, max_bytes):
            return self

        def shuffle(self, split, count, scratch):
            pieces = self.map(split).items
            return Sending([[each[at] for each in pieces] for at in range(count)])

        def run(self, step, activity):
            return iter(self.map(step).items)

    (tmp_path / "a.csv").write_text("a,b\n1,x\n")
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(b"a,b\n2,x\n"))
    pl.DataFrame({"a": [3], "b": ["x"]}).write_parquet(tmp_path / "c.parquet")
    workbook(tmp_path / "d.xlsx", data=[["a", "b"], [4, "x"]])
    source = open_table(tmp_path, engine=Sending())
    assert list(source.table().blocks.run(np.sum, "")) == [1, 2, 3, 4]
    assert list(source.text(["b"]).run(len, "")) == [1] * 4


def test_a_row_of_units_is_pointed_out(read):
    table, _ = read("age,kg\n-,-\n" + "30,60\n41,75\n" * 10)
    assert any("such as a row of units" in notice for notice in table.notices)


def test_a_name_is_never_taken_for_a_pattern(read):
    table, values = read("^a.*$,*,ab\n1,2,3\n4,5,6\n", header=1)
    assert list(table.columns) == ["^a.*$_", "*", "ab"]
    assert values.tolist() == [[1, 2, 3], [4, 5, 6]]
