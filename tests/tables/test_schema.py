import pytest

from privclust.errors import ParameterError, SchemaError
from privclust.schema.columns import NumberColumn
from privclust.schema.schema import Layout, Schema
from privclust.tables.options import ReadOptions


def load(tmp_path, text):
    path = tmp_path / "schema.toml"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return Schema.load(path)


def test_a_full_schema_keeps_its_order(tmp_path):
    schema = load(
        tmp_path,
        '\ufeffformat = 1\n[layout]\nseparator = "tab"\ndecimal = ","\nheader = 0\n'
        '[columns.weight]\nbounds = [5, 5]\nmissing = [0, "n.d."]\n[columns.age]\n',
    )
    assert list(schema.columns.items()) == [
        ("weight", NumberColumn(bounds=(5.0, 5.0), missing=("0", "n.d."))),
        ("age", NumberColumn()),
    ]
    assert schema.layout == Layout(separator="\t", decimal=",", header=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[columns.age]\nbounds = [100, 18]", r"columns.age.bounds: .*reversed.*\[18, 100\]"),
        ("[columns.age]\nbounds = [0, inf]", "finite"),
        ("[columns.age]\nbounds = [nan, 1]", "finite"),
        ("[columns.age]\nbounds = [-1e308, 1e308]", "finite"),
        ("[columns.age]\nbounds = [1]", "two numbers"),
        ("[columns.age]\nbound = [0, 1]", "columns.age: .*Did you mean 'bounds'"),
        ("[column.age]", "Did you mean 'columns'"),
        ("self = 1", "nknown key 'self'"),
        ("columns = ['age']", "must be a table"),
        ("[layout]\nencoding = 'klingon'", "no encoding"),
        ("[layout]\nheader = true", "layout.header"),
        ("[layout]\ndecimal = ','\nthousands = ','", "must differ"),
        ("format = 4\nnovelty = 1", "format 4.*Upgrade"),
        ("[columns.v]\nwhere.day.from = 'May'", r"columns.v.where.day.from: Give a number, or a"),
        ("[columns.v]\nwhere.day = [[1]]", "columns.v.where.day: Give a cell"),
        ("[columns.v]\nzzz = 1", "Choose from 'missing', .*'since', .*'categories', .*'vector'"),
        ("[columns.v]\ncategoris = []", "Did you mean 'categories'"),
        ("[columns.v]\ncategories = 'all'", 'columns.v.categories: .* or "discover"'),
        ("[columns.v]\ncommonest = true", "'commonest' is for categories"),
        ("[columns.v]\ncategories = [1]\nwhole = true", "'whole' is not for categories"),
        ("[columns.v]\nweight = 'much'", "columns.v.weight: This must be a number.$"),
        ("[columns.v]\nyes = 'Positive'", 'or aggregate = "any"'),
        ("[tables]\na.identifiers = 'loose'\nb.identifiers = 'exact'", "Remove one"),
        ("[columns.age", "not valid TOML"),
        (b"\xff\x00", "not valid TOML"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(SchemaError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize(
    "settings, version",
    [
        ({"format": 1, "columns": {"v": {"aggregate": "any"}}, "tables": {"t": {}}}, 2),
        ({"columns": {"v": {"aggregate": "any", "yes": ["Positive", True]}}}, 3),
        ({"columns": {"v": {"categories": "discover", "commonest": True}}}, 3),
        ({"columns": {"v": {"latest_year": 2060}}}, 3),
        ({"tables": {"t": {"identifiers": "exact"}}}, 3),
    ],
)
def test_a_schema_is_stored_in_the_oldest_format_that_holds_it(settings, version):
    schema = Schema(**settings)
    assert schema.model_dump()["format"] == version
    assert Schema.model_validate_json(schema.model_dump_json()) == schema


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(SchemaError, match=r"absent\.toml"):
        Schema.load(tmp_path / "absent.toml")


def test_options_override_the_schema():
    schema = Schema(layout=Layout(separator=";", header=3))
    assert ReadOptions(schema, header=0).layout == Layout(separator=";", header=0)


def test_a_bad_option_is_named_as_an_option():
    with pytest.raises(ParameterError, match="--separator"):
        _ = ReadOptions(separator="::").layout
