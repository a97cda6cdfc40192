"""Numbers as the pages and the terminal show them."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

UNKNOWN = "-"


def format_value(value: float, span: float | None) -> str:
    """A value to about a hundredth of its column's span, which is None when unknown.

    >>> format_value(33.258, span=82), format_value(2010, span=9000), format_value(2010, span=100)
    ('33.3', '2,010', '2010')
    """
    if span is None:
        return UNKNOWN
    if _extreme(value, span):
        return f"{value:.6g}"
    is_year = 1800 <= value <= 2200 and span <= 1000
    return f"{value:z{'' if is_year else ','}.{_decimals(span)}f}"


def format_side(value: float, span: float, *, up: bool) -> str:
    """An interval's side, rounded outward so that what is shown holds all that it held.

    >>> format_side(33.21, span=82, up=True), format_side(33.29, span=82, up=False)
    ('33.3', '33.2')
    """
    if _extreme(value, span):
        digits = Context(prec=6, rounding=ROUND_CEILING if up else ROUND_FLOOR)
        return format_value(float(digits.create_decimal(str(value))), span)
    return format_value(outward(value, _decimals(span), up=up), span)


def outward(value: float, decimals: int, *, up: bool) -> float:
    steps = Decimal(str(value)).scaleb(decimals)  # in binary, 0.07 × 100 is above 7
    return float(steps.to_integral_value(ROUND_CEILING if up else ROUND_FLOOR).scaleb(-decimals))


def format_share(share: float, decimals: int = 0) -> str:
    return f"{share:z.{0 if share in (0, 1) else decimals}%}"


def _extreme(value: float, span: float) -> bool:
    return not 1e-5 < span < 1e15 or abs(value) > 1e15


def _decimals(span: float) -> int:
    return max(0, 2 - math.floor(math.log10(span)))


def exactly(amount: float | None) -> str:
    """With every digit, since a rounded ε or δ could promise too much."""
    return repr(amount).removesuffix(".0")
