import pytest

from privclust.report.numbers import format_margin, format_value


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
    ("margin", "span", "shown"), [(0.001, 82, "0.1"), (1.21, 82, "1.3"), (0.2, 5000, "1")]
)
def test_margins_are_rounded_up(margin, span, shown):
    assert format_margin(margin, span) == shown
