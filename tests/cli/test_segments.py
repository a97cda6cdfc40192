import io
import re

import pandas as pd
import pytest
from rich.cells import cell_len
from rich.console import Console

from privclust import PrivateKMeans, Schema
from privclust.cli.segments import lay_out, show_segments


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


def shown(capsys, **settings):
    table = pd.DataFrame({"ward": ["east"] * 3000 + ["west"] * 1000})
    schema = Schema(columns={"ward": {"categories": ["west", "east"]}})
    model = PrivateKMeans(2, epsilon=1000, bounds=schema, random_state=0, **settings)
    show_segments(model.publish(table))
    return " ".join(capsys.readouterr().out.split())


def test_each_figure_has_its_interval_under_it(capsys):
    pattern = r"size 3,000 1,000 of rows 2,99\d to 3,00\d 99\d to 1,00\d stability 100% 100% "
    pattern += r"ward = west 0\S* 100\S* of rows 0% to"
    assert re.search(pattern, shown(capsys))


def test_with_no_description_there_are_only_reference_points(capsys):
    words = shown(capsys, describe_share=0)
    assert "0 about 3,000 100% east 100% 1 about 1,000 100% west 100%" in words
    assert "`privclust describe` buys" in words
