"""The table of segments, in the columns' own units, fitted to the terminal's width."""

import math
from collections.abc import Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from privclust.cli.terminal import plain, say, stdout
from privclust.release import Release

MOST_SEGMENTS = 20
MOST_COLUMNS = 20
_GAP = 2
_UNKNOWN = "-"

Strip = Sequence[Text]
"""One column of a printed table, heading first."""


def show_segments(release: Release) -> None:
    sizes, centers = release.sizes[:MOST_SEGMENTS], release.centers[:MOST_SEGMENTS]
    strips = [
        ["segment", *map(str, range(len(sizes)))],
        ["size", *(f"{size:,.0f}" for size in sizes)],
    ]
    for place, name in enumerate(release.columns[:MOST_COLUMNS]):
        bounds = release.bounds[place]
        span = None if bounds.source == "unknown" else bounds.upper - bounds.lower
        strips.append([name, *(format_value(center[place], span) for center in centers)])

    for table in lay_out(strips, stdout.width):
        stdout.print(table)
        say()
    say("Sizes and centres include noise. Values were clipped to each column's bounds.", "dim")
    for things, count, most in (
        ("segments", len(release.sizes), MOST_SEGMENTS),
        ("columns", len(release.columns), MOST_COLUMNS),
    ):
        if count > most:
            say(f"These are the first {most} of {count} {things}; release.json has all.", "dim")


def format_value(value: float, span: float | None) -> str:
    """A value to about a hundredth of its column's span, which is None when unknown.

    >>> format_value(33.258, span=82), format_value(51234.5, span=200_000)
    ('33.3', '51,234')
    """
    if span is None:
        return _UNKNOWN
    if not 1e-5 < span < 1e15 or abs(value) > 1e15:
        return f"{value:.6g}"
    decimals = max(0, 2 - math.floor(math.log10(span)))
    grouping = "," if abs(value) >= 10_000 else ""  # a year reads badly as 2,010
    return f"{value:z{grouping}.{decimals}f}"


def lay_out(columns: Sequence[Sequence[str]], width: int) -> list[Table]:
    """Tables that fit the width, turned on their side if that takes fewer of them."""
    upright = [[plain(cell) for cell in column] for column in columns]
    for strip in upright:
        strip[0].truncate(width // 2, overflow="ellipsis")
    turned = list(zip(*upright, strict=True))
    panels = min(_split(upright, width), _split(turned, width), key=len)
    return [_table(panel) for panel in panels]


def _split(strips: Sequence[Strip], width: int) -> list[list[Strip]]:
    """Panels of as many strips as fit, each beginning with the first strip."""
    labels, *others = strips
    panels = [[labels]]
    for strip in others:
        needed = sum(max(cell.cell_len for cell in s) + _GAP for s in (*panels[-1], strip))
        if needed - _GAP > width and len(panels[-1]) > 1:
            panels.append([labels])
        panels[-1].append(strip)
    return panels


def _table(strips: Sequence[Strip]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1))
    for place, strip in enumerate(strips):
        table.add_column(strip[0], justify="right" if place else "left")
    for row in zip(*(strip[1:] for strip in strips), strict=True):
        table.add_row(*row)
    return table
