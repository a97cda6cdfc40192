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
        ("format = 3\nnovelty = 1", "format 3.*Upgrade"),
        ("[columns.age", "not valid TOML"),
        (b"\xff\x00", "not valid TOML"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(SchemaError, match=message):
        load(tmp_path, text)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(SchemaError, match=r"absent\.toml"):
        Schema.load(tmp_path / "absent.toml")


def test_options_override_the_schema():
    schema = Schema(layout=Layout(separator=";", header=3))
    assert ReadOptions(schema, header=0).layout == Layout(separator=";", header=0)


def test_a_bad_option_is_named_as_an_option():
    with pytest.raises(ParameterError, match="--separator"):
        _ = ReadOptions(separator="::").layout
