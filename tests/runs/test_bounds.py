import pytest

from privclust.engines.threads import Threads
from privclust.errors import ParameterError
from privclust.runs.bounds import parse_bounds
from privclust.schema.columns import CategoryColumn, NumberColumn
from privclust.tables.declared import with_bounds
from privclust.tables.table import Table

TABLE = Table(
    {"a": NumberColumn(bounds=(0, 1), missing=("9",)), "b": NumberColumn()}, Threads().blocks([])
)


def test_a_name_may_hold_the_separators():
    assert parse_bounds(["x=y:z = -1e3:.5"]) == {"x=y:z": (-1000, 0.5)}


@pytest.mark.parametrize("text", ["", "a", "a=1", "1:2:3", "a=:1", "2:1", "nan:1", "-1e308:1e308"])
def test_bad_bounds_are_refused(text):
    with pytest.raises(ParameterError):
        parse_bounds([text])


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([], [(0, 1), None]),
        (["B=2:3"], [(0, 1), (2, 3)]),
        (["4:5"], [(4, 5), (4, 5)]),
        (["b=2:3", "4:5"], [(4, 5), (2, 3)]),
    ],
)
def test_named_bounds_beat_bare_ones_which_beat_the_schema(texts, expected):
    columns = with_bounds(TABLE, parse_bounds(texts)).columns
    assert [column.bounds for column in columns.values()] == expected
    assert columns["a"].missing == ("9",)


def test_bare_bounds_skip_categories():
    table = Table({"a": NumberColumn(), "sex": CategoryColumn(categories=("F", "M"))}, TABLE.blocks)
    columns = with_bounds(table, parse_bounds(["4:5"])).columns
    assert columns == {"a": NumberColumn(bounds=(4, 5)), "sex": table.columns["sex"]}
