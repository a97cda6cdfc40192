import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from privclust.errors import SchemaError
from privclust.schema.columns import CategoryColumn
from privclust.schema.schema import Schema
from privclust.support.names import category_key
from privclust.tables.cells.categories import to_places
from privclust.tables.frames import as_table

NAN = np.nan
SCHEMA = Schema(
    columns={
        "smoker": {"categories": ["Daily", "None"], "missing": "refused"},
        "stage": {"categories": [2, 1, 0.5]},
    }
)
CELLS = {
    "smoker": [" daily", "NONE", "n/a", "Refused", "pipe", None],
    "stage": [1.0, 2.0, 0.5, 3.0, 4.0, None],
}
PLACES = [[0, 1], [1, 0], [NAN, 2], [NAN, NAN], [NAN, NAN], [NAN, NAN]]
NOTICE = "Cells that match no declared category count as missing: 1 in 'smoker', 2 in 'stage'."


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame(CELLS),
        pd.DataFrame(CELLS).astype("category"),
        pd.DataFrame(CELLS).convert_dtypes(),
        pl.DataFrame(CELLS),
        pl.DataFrame(CELLS).cast({"smoker": pl.Categorical, "stage": pl.Float32}),
        list(zip(*CELLS.values(), strict=True)),
    ],
)
def test_frames_and_arrays_give_declared_places(data):
    table = as_table(data, SCHEMA)
    assert_array_equal(next(table.blocks.run(np.asarray, "")), PLACES)
    assert table.notices == (NOTICE,)


@pytest.mark.parametrize("decimal", ".,")
def test_files_give_declared_places(read, decimal):
    text = pd.DataFrame(CELLS).assign(other="a").to_csv(sep=";", decimal=decimal, index=False)
    table, values = read(text, schema=SCHEMA, decimal=decimal)
    assert_array_equal(values, PLACES)
    assert NOTICE in table.notices


@pytest.mark.parametrize(
    "column, message",
    [
        ({"categories": ["F", " f"]}, "are one category"),
        ({"categories": [1, "1.0"]}, "are one category"),
        ({"categories": ["F", " "]}, "blank"),
        ({"categories": ["F"], "bounds": (0, 1)}, "never both"),
        ({"categories": ["F"], "aggregate": "sum"}, "Remove the aggregate"),
        ({"categories": ["F"], "missing": "f"}, "both a category and missing"),
        ({"categories": list(range(1001))}, "limit is 1,000"),
        ({"categories": list(range(1000))}, "limit is 5,000"),
    ],
)
def test_contradictions_and_excess_are_refused(column, message):
    with pytest.raises(SchemaError, match=message):
        Schema(columns=dict.fromkeys("abcdef", column))


@pytest.mark.parametrize("decimal", [".", ","])
def test_cells_match_as_their_keys_do_in_any_alphabet_and_spelling(decimal):
    levels = ["Straße", "ΟΔΟΣ", "ﬁn", "é", "İz", "1", "0.5", "0", "a,b", "ǅ", "ᾳ", "1e3"]
    cells = ["STRASSE", "STRAẞE", "οδος", "οδοσ", "FIN", "e\u0301", "É", "i̇z", "+1", "1.", "01.00"]
    cells += [".5", "0,50", "-0", "A,B", "ǆ", "ΑΙ", "1E3", "1000", "\x1f1\u3000", "e", "2", "1 0"]
    keys = {category_key(level): at for at, level in enumerate(levels)}
    expected = [
        keys.get(category_key(cell), keys.get(category_key(cell.replace(decimal, ".")), np.nan))
        for cell in cells
    ]
    places, _ = to_places(pl.Series(cells), CategoryColumn(categories=levels), decimal)
    np.testing.assert_array_equal(places, expected)
