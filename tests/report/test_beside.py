import numpy as np
import polars as pl
import pytest

from privclust.handover.pages.beside import MOST_DRAWN, beside_page
from privclust.handover.pages.distributions import Distribution
from privclust.privacy.guarantee import Guarantee

PROMISE = Guarantee(kind="differential-privacy", epsilon=1, delta=0, unit="row")
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_the_figures_are_true_and_the_page_is_confidential():
    real = pl.DataFrame({"a": [1, 2, 3, 4], "*": [2, 4, 6, None], "<b>": list("xxyy"), "gone": 0})
    copy = pl.DataFrame({"<b>": list("xyyyy"), "a": [1.0, 2, 3, 4, 4], "*": [6, 4, 2, 0, 0]})
    page = beside_page(real, copy, "synthetic", PROMISE)
    for part in ("NOT PRIVATE", "&lt;b&gt;", "gap 0.30", "25.0%", "gone", "<td>1.00</td><td>-1.00"):
        assert part in page


@pytest.mark.parametrize("lines", [0, 1, 3])
def test_odd_columns_and_an_empty_copy(lines):
    real = pl.DataFrame(
        {
            "huge": [-1.7e308, 0, 1.7e308],
            "same": [0.1] * 3,
            "none": pl.Series([None] * 3, dtype=pl.Float64),
            "blank": pl.Series([None] * 3, dtype=pl.String),
            "odd": [np.inf, np.nan, 1],
        }
    )
    page = beside_page(real, real[:lines], "synthetic", PROMISE)
    assert page.count('class="card"') == 5
    assert ">nan" not in page


def test_a_wide_table_shows_the_columns_that_differ_most():
    real = pl.DataFrame(np.random.default_rng(0).random((50, 250)))
    page = beside_page(real, real.with_columns(pl.col("column_249") / 9), "synthetic", PROMISE)
    assert page.count('class="card"') == MOST_DRAWN
    assert page.index("column_249") < page.index("column_0", page.index("<h2>Columns"))


def test_rare_levels_are_drawn_as_one_but_count_apart():
    column = Distribution.of(pl.Series(list("aabbccddeefg")), pl.Series(list("aabbccddeehh")))
    assert column.rows[-1] == ("3 others", pytest.approx([1 / 6, 1 / 6]))
    assert column.gap == pytest.approx(1 / 6)
