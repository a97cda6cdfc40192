"""Under a pinned layout, one more row in a text file changes no other unit, and no guarantee."""

import gzip
import random
from datetime import date

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from privclust import PrivateKMeans, Schema
from privclust.errors import TableError
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table

COLUMNS = {
    "column_1": {"bounds": [0, 100]},
    "column_2": {"categories": ["a", "a b", "x^"]},
    "column_3": {"bounds": [0, 100], "missing": [-9], "censored": "half"},
    "column_4": {"since": "days", "date_format": "%d/%m/%Y", "bounds": [0, 9_000]},
}
NAMES = list(COLUMNS)
NUMBERS = ["1", "2.5", " 3", "+.5", "6.", "1e2", "-9", "-0", "nan", "inf", "1e999", "", '"7"', '""']
WORDS = [
    *("a", "x^", "4 ", "1_0", "0x1", "1e", "<5", "(3)", "TRUE", "$4", "é", "\xa0", "\0", "\x1a"),
    *("5'11\"", 'a""b', "01/02/2020", "2020-02-01 10:30", "\ufeff1", "\x0b", "\x85", "\u2028"),
]
PIECES = ["a", "b", "1", " ", "\t", ",", ";", '"', "\n", "\r\n", "\r", "\0", "\ufeff", "\\", "#"]
WHOLE_ROWS = ["\0" * 2_000, "%PDF-1", '{"a":1}', "@relation a", "x^", "\ufeff", "a" * 5_000]
BAD_BYTE = "\udce9"


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


def hostile_cell(rng, separator, end):
    """Any text, but a quote that opens the cell is closed, and line ends are within quotes."""
    text = "".join(rng.choices(PIECES, k=rng.randrange(5)))
    kind = rng.randrange(6)
    if kind == 0:
        return quoted(text)
    if kind == 1:
        return rng.choice(["", " ", "\ufeff"]) + quoted(text) + rng.choice(["", " ", "\ufeff"])
    if kind == 2:
        breaks = "\n" + separator + "\r" * (end == "\r") + "\t\r" * (separator == " ")
        return "z" + "".join(char for char in text if char not in breaks)
    return rng.choice(NUMBERS if kind == 3 else [*WORDS, BAD_BYTE])


def hostile_row(rng, separator, end):
    if rng.random() < 0.15:
        return rng.choice(WHOLE_ROWS)
    width = rng.choice([1, 3, 4, 4, 4, 5, 7])
    return separator.join(hostile_cell(rng, separator, end) for _ in range(width))


def tidy_row(rng, separator, end):
    """A row that the quick ways of reading can take, unless a neighbour stops them."""
    note = quoted(rng.choice(["a", "a\r\nb", "a\rb", "\na", f"{separator}a", 'a"', "a\r\r\nb"]))
    return separator.join([rng.choice(NUMBERS), note, rng.choice(NUMBERS), "01/02/2020"])


class Files:
    """Writes rows in one layout, and reads them back."""

    def __init__(self, folder, separator=",", end="\n", header=1, pack=bytes, encoding="utf-8"):
        self.path, self.pack, self.encoding = folder / "table.csv", pack, encoding
        self.top, self.end = [separator.join(NAMES)] * header, end
        layout = {"separator": separator, "header": header, "width": 4, "encoding": encoding}
        layout |= {"decimal": ".", "thousands": "none", "line_ends": "cr" if end == "\r" else "lf"}
        self.schema = Schema(layout=layout, columns=COLUMNS, as_of=date(2030, 1, 1))

    def write(self, rows, closed=True):
        text = self.end.join([*self.top, *rows]) + self.end * closed
        errors = "surrogateescape" if self.encoding == "utf-8" else "surrogatepass"
        self.path.write_bytes(self.pack(text.encode(self.encoding, errors)))

    def read(self, rows, closed=True):
        self.write(rows, closed)
        file = open_table(self.path, ReadOptions(schema=self.schema))
        table = file.table()
        assert table.inferred == ()
        values = np.vstack(list(table.blocks.run(np.asarray, "")))
        cells = pl.concat(file.text(NAMES).run(pl.DataFrame.clone, "")).fill_null("").rows()
        # As text, so that NaN equals itself.
        return list(zip(map(str, values.tolist()), cells, strict=True))


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr("privclust.tables.sources.delimited.block_rows", lambda width: 6)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("separator", "end", "header", "encoding"),
    [
        (",", "\n", 0, "utf-8"),
        (",", "\r\n", 1, "utf-8"),
        (";", "\r", 1, "utf-8"),
        ("\t", "\r\r\n", 0, "utf-16"),
        (" ", "\r\n", 0, "utf-8"),
    ],
)
def test_one_more_row_changes_no_other(
    tmp_path, tiny_blocks, pack, separator, end, header, encoding
):
    files = Files(tmp_path, separator, end, header, pack, encoding)
    for seed in range(4):
        rng = random.Random(f"{seed}{separator}{end}{pack.__name__}")
        other = hostile_row if seed % 2 else tidy_row
        rows = [other(rng, separator, end) for _ in range(12)]
        before = files.read(rows, closed=False)
        for at in (0, rng.randrange(1, len(rows)), len(rows)):
            row = hostile_row(rng, separator, end)
            after = files.read([*rows[:at], row, *rows[at:]])
            # The row is one unit, or none if it is blank.
            without_one = (after[:unit] + after[unit + 1 :] for unit in range(len(after)))
            assert before in (after, *without_one), (rows, at, row)


def test_a_stray_quote_does_not_change_how_line_ends_in_other_cells_are_read(tmp_path):
    files, rows = Files(tmp_path, end="\r\n"), ['1,"Ward 7\r\nNorth",2,'] * 3
    assert files.read([*rows, "1,5'11\",2,"])[:3] == files.read(rows)


@pytest.mark.parametrize("at", range(0, 21, 4))
def test_a_quote_that_nothing_closes_is_an_ordinary_character(tmp_path, tiny_blocks, at):
    files = Files(tmp_path)
    rows = [f"{n},{note},2," for n, note in enumerate(["a", '""', '"a\nb"', '"a, b"'] * 5)]
    after = files.read([*rows[:at], '1,"open,2,', *rows[at:]])
    assert after.pop(at)[1] == ("1", '"open', "2", "")
    assert after == files.read(rows)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_quote_that_a_later_row_closes_is_refused_across_blocks(tmp_path, tiny_blocks, pack):
    rows = ['1,"open,2,', *["1,a,2,"] * 30, "1,5'11\",2,"]
    with pytest.raises(TableError, match="look like rows"):
        Files(tmp_path, pack=pack).read(rows)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize(("line_ends", "ages"), [("lf", [4]), (None, [4]), ("cr", [4, 9])])
def test_line_ends_hold_however_the_file_is_saved(read, pack, encoding, line_ends, ages):
    layout = {"separator": ",", "header": 1, "width": 3, "line_ends": line_ends}
    content = pack("age,note,more\n4,a\r9,b\n".encode(encoding))
    _, values = read(content, schema=Schema(layout=layout, columns={"age": {}}), encoding=encoding)
    assert values.ravel().tolist() == ages


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_under_a_pinned_layout_a_bad_byte_spoils_only_its_cell(read, pack):
    schema = Schema(layout={"separator": ",", "header": 1, "width": 2}, columns={"a": {}, "b": {}})
    table, values = read(pack(b"a,b\n1,2\xff\n3,4\n"), schema=schema)
    assert_array_equal(values, [[1, np.nan], [3, 4]])
    assert "--encoding" in " ".join(table.notices)
    with pytest.raises(TableError, match="--encoding"):
        read(pack("a,b\n1,2\n".encode("utf-16")), schema=schema)


@pytest.mark.filterwarnings("ignore::privclust.errors.PrivclustWarning")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_one_more_row_changes_no_sentence_of_the_guarantee(tmp_path, pack):
    files, rng = Files(tmp_path, end="\r\n", pack=pack), random.Random(0)
    rows = [tidy_row(rng, ",", "\r\n") for _ in range(300)]

    def guarantee(rows):
        files.write(rows)
        model = PrivateKMeans(2, epsilon=5, delta=1e-6, schema=files.schema).fit(files.path)
        # Draws and biases follow noisy answers, so they vary from run to run.
        return model.release_.guarantee.model_dump(exclude={"draws", "biases"})

    expected = guarantee(rows)
    for at in (0, 150, 300):
        assert guarantee([*rows[:at], hostile_row(rng, ",", "\r\n"), *rows[at:]]) == expected
