import polars as pl
import pytest

from privclust import PrivateKMeans, Schema
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table


def test_predict_reads_text_by_the_marks_of_the_fit():
    frame = pl.DataFrame({"x": ["0,5", "9,5"] * 2000})
    schema = Schema(layout={"decimal": ","}, columns={"x": {"bounds": (0, 10)}})
    labels = PrivateKMeans(2, bounds=schema, random_state=0).publish(frame).predict(frame)
    assert sorted(labels[:2]) == [0, 1]


@pytest.mark.parametrize("line_ends, end", [("cr", "\r"), ("lf", "\r\n")])
def test_a_schema_pins_all_of_a_file_with_no_header(tmp_path, line_ends, end):
    (tmp_path / "a.csv").write_bytes(f"1,2{end}3,4{end}".encode())
    layout = {"separator": ",", "header": 0, "width": 2, "decimal": ".", "thousands": ""}
    schema = Schema(layout={**layout, "line_ends": line_ends}, columns={"column_2": {}})
    table = open_table(tmp_path / "a.csv", ReadOptions(schema)).table()
    assert not table.inferred
    assert [b.tolist() for b in table.blocks.run(lambda b: b, "")] == [[[2], [4]]]
