"""Numbers as the pages and the terminal show them."""

import math

from privclust.release import Bounds, Release

UNKNOWN = "-"


def is_exact(release: Release) -> bool:
    """Whether its figures come straight from the rows, so that nothing may speak of their noise."""
    return release.guarantee.kind == "perturbation" or not any(release.size_margins)


def span_of(bounds: Bounds) -> float | None:
    return None if bounds.source == "unknown" else bounds.upper - bounds.lower


def format_value(value: float, span: float | None) -> str:
    """A value to about a hundredth of its column's span, which is None when unknown.

    >>> format_value(33.258, span=82), format_value(51234.5, span=200_000)
    ('33.3', '51,234')
    """
    if span is None:
        return UNKNOWN
    if not 1e-5 < span < 1e15 or abs(value) > 1e15:
        return f"{value:.6g}"
    grouping = "," if abs(value) >= 10_000 else ""  # a year reads badly as 2,010
    return f"{value:z{grouping}.{_decimals(span)}f}"


def format_margin(margin: float, span: float) -> str:
    """A margin to the digits of its value, rounded up so that noise never shows as none.

    >>> format_margin(0.003, span=82)
    '0.1'
    """
    if not 1e-5 < span < 1e15 or margin > 1e15:
        return f"{margin:.2g}"
    steps = 10 ** _decimals(span)
    return format_value(math.ceil(margin * steps) / steps, span)


def format_share(share: float) -> str:
    return f"{share:z.0%}"


def _decimals(span: float) -> int:
    return max(0, 2 - math.floor(math.log10(span)))
