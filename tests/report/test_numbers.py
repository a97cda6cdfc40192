import pytest

from privclust.model.figures import Figures
from privclust.model.space import Bounds
from privclust.report.measures import Measure
from privclust.support.numbers import format_value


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


@pytest.mark.parametrize(
    ("figure", "span", "shown"),
    [
        ((33.25, 33.249, 33.251), 82, "33.2 (33.2 to 33.3)"),
        ((12.04, 11.58, 12.51), 100_000, "12.0 (11.5 to 12.6)"),
        ((12.04, 0, 312.2), 100_000, "12 (0 to 313)"),
        ((3e200, 2.9999999e200, 3.0000001e200), 1e201, "3e+200 (2.99999e+200 to 3.00001e+200)"),
        ((800, 756.9, None), 1000, "at least 756"),
        ((800, None, 843.1), 1000, "at most 844"),
        ((800, None, None), 1000, "-"),
        ((None, None, None), 1000, "-"),
        ((0.05, 0.029, 0.07), None, "5% (2% to 7%)"),
        ((0.003, 0.0019, 0.0041), None, "0.3% (0.1% to 0.5%)"),
    ],
)
def test_intervals_are_rounded_outward_to_the_digits_of_their_value(figure, span, shown):
    value, low, high = figure
    margin = max((abs(side - value) for side in (low, high) if side is not None), default=None)
    figures = Figures(
        statistic="mean", estimates=[value], lows=[low], highs=[high], margins=[margin]
    )
    bounds = span and Bounds(lower=0, upper=span, source="declared")
    assert str(Measure("x", "mean", [value], figures, bounds).shown(0)) == shown
