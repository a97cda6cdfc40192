"""Every way of writing sets gives the same sets."""

import io
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from privclust import Schema
from privclust.errors import SchemaError
from privclust.schema.columns import ItemsColumn
from privclust.support.units import parts_of
from privclust.tables.cells.items import items_in, texts_in
from privclust.tables.frames import as_table

ITEMS = ["a", "B c", "7"]
SETS = [["a", "b C"], [], ["7", "a", "a", "rare"], None]
EXPECTED = [{"a", "B c"}, set(), {"7", "a"}, set()]


def blocks_of(data, column, tables=None, **more):
    table = as_table(data, Schema(columns={"x": column}, **more), tables=tables)
    return list(table.blocks.run(lambda block: block, "Reading"))


def sets_of(data, column, **more):
    items, found = column["items"], []
    for block in blocks_of(data, column, **more):
        rows = parts_of(block)[0][0].toarray()
        assert (np.isnan(block[:, 0]) == ~rows.any(axis=1)).all()
        found += [{items[at] for at in np.flatnonzero(row)} for row in rows]
    return found


@pytest.mark.parametrize(
    "data",
    [
        pl.DataFrame({"x": SETS}),
        pd.DataFrame({"x": SETS}),
        pd.DataFrame({"x": [np.array(["a", "b c"]), set(), ("a", 7.0), np.nan]}),
        pa.table({"x": SETS}),
        pl.DataFrame({"x": ['["a", "b c"]', "[]", "[7, 'a']", None]}),
        pl.DataFrame({"x": ['{a,"b c"}', "{}", "{7,NULL,a}", ""]}),
    ],
)
def test_lists_of_any_origin(data):
    assert sets_of(data, {"items": ITEMS}) == EXPECTED


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_lists_in_files(tmp_path, form):
    frame, path = pd.DataFrame({"n": range(4), "x": SETS}), tmp_path / f"t.{form}"
    getattr(frame, f"to_{form}")(path, index=False)
    assert sets_of(path, {"items": ITEMS}) == EXPECTED


def test_a_split_cell_several_columns_and_a_prefix():
    split = pl.DataFrame({"x": ["a; b c;", "NA", "7;a", None]})
    assert sets_of(split, {"items": ITEMS, "split": ";"}) == EXPECTED
    wide = pl.DataFrame(
        {"p": ["a", None, "a", "?"], "q": ["b c", "", None, None], "r": [None, None, 7, None]}
    )
    assert sets_of(wide, {"items": ITEMS, "from": ["p", "q", "r"]}) == EXPECTED
    codes = pl.DataFrame({"x": ["E11.9", "e11", "E1"]})
    assert sets_of(codes, {"items": ["E11"], "prefix": 3}) == [{"E11"}, {"E11"}, set()]


def test_a_person_has_the_items_of_the_rows_that_count():
    people = pl.DataFrame({"id": ["p", "q", "r"]})
    rows = pl.read_csv(io.StringIO("id,code,year\nr,7,2\np,a,2\nq,a,1\np,b c,2\nr,a,2\nz,7,2\n"))
    column = {"items": ITEMS, "table": "t", "from": "code", "where": {"year": 2}}
    schema = Schema(person="id", tables={"t": {}}, columns={"x": column})
    (block,) = as_table(people, schema, tables={"t": rows}).blocks.run(lambda b: b, "Reading")
    assert parts_of(block)[0][0].toarray().tolist() == [[1, 1, 0], [0, 0, 0], [1, 0, 1]]


def test_words_in_any_alphabet():
    words = ["card", "the", "карта", "银行", "行卡", "कार्ड", "42"]
    texts = pl.DataFrame({"x": ["The CARD's here, 42!", "Моя карта", "银行卡", "मेरा कार्ड"]})
    column = {"items": words, "words": True}
    assert sets_of(texts, column) == [{"card", "the"}, {"карта"}, {"银行", "行卡"}, {"कार्ड"}]
    own = ItemsColumn(items="words", stop_words=["Card"])
    assert set(items_in(texts_in([texts["x"][:1]]), own).lists[0]) == {"the", "here"}


@pytest.mark.parametrize(
    "cells",
    [[[3.0, 4.0], [1.0], [0.0, np.nan], None], ["[3, 4]", "[1]", "[0, x]", ""]],
)
@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame, partial(pd.DataFrame, dtype=object)])
def test_a_vector_is_its_direction_or_missing(frame, cells):
    (block,) = blocks_of(frame({"x": cells}), {"vector": 2})
    assert np.isnan(block[:, 0]).tolist() == [False, True, True, True]
    assert parts_of(block)[1][0][0] / 2**14 == pytest.approx([0.6, 0.8], abs=1e-4)


def test_a_text_has_one_vector_whatever_is_beside_it():
    column = {"items": [], "words": True, "embed": "Xenova/all-MiniLM-L6-v2"}
    texts = ["My card has not arrived", "Still waiting for the new card", "What is the euro rate?"]
    (alone,), (beside,) = (
        blocks_of(pl.DataFrame({"x": each}), column)
        for each in (texts[:1], [*texts, "long " * 200_000, None])
    )
    vectors = parts_of(beside)[1][0] / 2**14
    np.testing.assert_array_equal(parts_of(alone)[1][0][0] / 2**14, vectors[0])
    assert vectors[0] @ vectors[1] > 0.5 > 0.2 > vectors[0] @ vectors[2]
    assert np.isnan(beside[:, 0]).tolist() == [False] * 4 + [True]


def test_a_folder_with_no_model_is_refused(tmp_path):
    with pytest.raises(SchemaError, match=r"onnx/model\.onnx"):
        blocks_of(pl.DataFrame({"x": ["a"]}), {"items": "words", "embed": str(tmp_path)})


@pytest.mark.parametrize(
    "column, cause",
    [
        ({"items": "all"}, '"discover" or "words"'),
        ({"items": ["a", "A"]}, "listed twice"),
        ({"items": "discover", "bounds": (0, 1)}, "not for items"),
        ({"items": "discover", "embed": "m"}, "are for text"),
        ({"split": ";"}, "is for items"),
        ({"vector": 3, "role": "describe"}, "never described"),
    ],
)
def test_mistakes_in_a_schema(column, cause):
    with pytest.raises(SchemaError, match=cause):
        Schema(columns={"x": column})
