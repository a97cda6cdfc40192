import errno
import tempfile
from xml.etree import ElementTree
from zipfile import ZipFile

import fastexcel
import pandas as pd
import polars as pl
import pytest

from privclust.errors import OutputError
from privclust.tables.writing import xlsx as xlsx_output
from privclust.tables.writing.formats import write_table

TEXTS = [
    *("00123", "1e5", "=1+1", "{=A1}", "-x", "http://example.org", "TRUE", "#N/A", " é😀 "),
    *("<r><t>x</t></r>", "<r></r>", "a<b&c", "two\nlines", "_x0041_", "bell\a", None),
]
FRAME = pl.DataFrame({"<r>*</r>": TEXTS}).with_columns(
    pl.int_range(pl.len()).alias("2024"), (pl.int_range(pl.len()) / 8).alias("=share")
)


def write(path, frame, step=3):
    with write_table(path, overwrite=False) as writer:
        writer.write(frame.columns, frame.iter_slices(step))


def read(path):
    if path.suffix.lower() == ".xlsx":
        return fastexcel.read_excel(path).load_sheet(0).to_polars()
    return pl.from_pandas(pd.read_parquet(path))


@pytest.mark.parametrize("name", ["t.parquet", "t.PARQUET", "t.xlsx", "t.Xlsx"])
@pytest.mark.parametrize("frame", [FRAME, FRAME.clear()], ids=["full", "empty"])
def test_text_and_numbers_come_back_as_they_were(tmp_path, name, frame):
    write(path := tmp_path / name, frame)
    assert (read(path).columns, read(path).rows()) == (frame.columns, frame.rows())
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [path]


def test_no_cell_is_a_formula_or_a_link(tmp_path):
    write(tmp_path / "t.xlsx", FRAME)
    with ZipFile(tmp_path / "t.xlsx") as book:
        sheet = ElementTree.fromstring(book.read("xl/worksheets/sheet1.xml"))
    assert sheet.findall(".//{*}c")
    assert not sheet.findall(".//{*}f") + sheet.findall(".//{*}hyperlink")


def test_a_workbooks_rows_wait_only_in_a_private_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))

    def frames():
        yield FRAME
        assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o700}

    with write_table(tmp_path / "t.xlsx", overwrite=False) as writer:
        writer.write(FRAME.columns, frames())


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"x": [1.0, float("nan")]}, "NaN"),
        ({"x": [None, float("-inf")]}, "infinity"),
        ({"x": ["a" * 32_768]}, "32,767"),
        ({"x": ["😀" * 16_384]}, "32,767"),
        ({"a" * 32_768: [1]}, "the header"),
        ({str(at): [1] for at in range(16_385)}, "16,384 columns"),
        ({"x": range(1_048_576)}, "1,048,575 rows"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, cells, cause):
    with pytest.raises(OutputError, match=rf"{cause}.*\.csv or \.parquet"):
        write(tmp_path / "t.xlsx", pl.DataFrame(cells), step=2**21)
    assert not list(tmp_path.iterdir())


def test_a_sheet_is_filled_to_its_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx_output, "MAX_ROWS", 4)
    frame = pl.DataFrame({"x": ["a" * 32_767] * 5})
    write(tmp_path / "t.xlsx", frame[:4])
    assert read(tmp_path / "t.xlsx").equals(frame[:4])
    with pytest.raises(OutputError, match="needs 5"):
        write(tmp_path / "more.xlsx", frame)


def test_a_full_disk_while_packing_is_explained(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "Disk full")

    monkeypatch.setattr(ZipFile, "write", full)
    with pytest.raises(OutputError, match="Disk full"):
        write(tmp_path / "t.xlsx", FRAME)
    assert not list(tmp_path.iterdir())
