import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from privclust.cli.segments import format_value, lay_out


@pytest.mark.parametrize(
    ("value", "span", "shown"),
    [
        (0.123456, 1, "0.12"),
        (-0.001, 100, "0"),
        (1234567.8, 5e6, "1,234,568"),
        (2010.2, 100, "2010"),
        (7.0, 0, "7"),
        (1.5e-9, 1e-8, "1.5e-09"),
        (3e200, 1e201, "3e+200"),
        (0.5, None, "-"),
    ],
)
def test_values_are_shown_to_suit_their_span(value, span, shown):
    assert format_value(value, span) == shown


@pytest.mark.parametrize("name", ["x", "收缩压", "a rather long name for a column " * 5])
@pytest.mark.parametrize(("segments", "columns"), [(2, 2), (3, 20), (20, 3), (20, 20)])
def test_every_value_is_shown_whole_within_80_columns(name, segments, columns):
    values = [[f"{column:02}{row:02}.5" for row in range(segments)] for column in range(columns)]
    strips = [["segment", *map(str, range(segments))], *([name, *column] for column in values)]
    screen = io.StringIO()
    Console(file=screen, width=1000).print(*lay_out(strips, 80))
    assert max(map(cell_len, screen.getvalue().splitlines())) <= 80
    assert {value for column in values for value in column} <= set(screen.getvalue().split())


def test_a_wide_table_is_turned_on_its_side():
    strips = [["segment", "0", "1"], *([f"measure_{n}", "1.0", "2.0"] for n in range(20))]
    (table,) = lay_out(strips, 80)
    assert table.row_count == 20
