import io

import numpy as np
import polars as pl

from privclust.runs.labels import LabelSheet
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table


def labelled(source, keep=()):
    table_file = open_table(source, ReadOptions(columns=["x"]))
    file = io.BytesIO()
    parity = table_file.table().row_labels(lambda block: block[:, 0].astype(np.int32) % 2)
    LabelSheet(table_file, keep).write(file, parity, list(parity.run(len, "")))
    return pl.read_csv(file.getvalue())


def test_rows_stay_in_step_across_blocks(tmp_path):
    x = np.arange(1_200_000)
    pl.DataFrame({"x": x, "id": x + 7}).write_parquet(tmp_path / "t.parquet")
    assert len(list(open_table(tmp_path / "t.parquet").table().blocks.run(len, ""))) > 1
    expected = pl.DataFrame({"row": x + 1, "cluster": x % 2, "id": x + 7})
    assert labelled(tmp_path / "t.parquet", ["id"]).equals(expected)


def test_with_several_files_rows_are_numbered_in_each(tmp_path):
    first, second = tmp_path / "a.parquet", tmp_path / "b.parquet"
    pl.DataFrame({"x": [1, 2]}).write_parquet(first)
    pl.DataFrame({"x": [3]}).write_parquet(second)
    assert labelled(tmp_path).to_dict(as_series=False) == {
        "file": [str(first), str(first), str(second)],
        "row": [1, 2, 1],
        "cluster": [1, 0, 1],
    }


def test_a_kept_column_never_takes_the_place_of_ours(tmp_path):
    (tmp_path / "t.csv").write_text("x,cluster,file\n1,north,f\n2,south,g\n")
    frame = labelled(tmp_path / "t.csv", ["cluster", "file", "Cluster"])
    assert frame.columns == ["row", "cluster", "input_cluster", "file"]
    assert frame.rows() == [(1, 1, "north", "f"), (2, 0, "south", "g")]
