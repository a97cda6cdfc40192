"""The table of segments, in the columns' own units, fitted to the terminal's width."""

from collections.abc import Mapping, Sequence

import polars as pl
from rich import box
from rich.table import Table
from rich.text import Text

from privclust.cli.terminal import plain, say, stdout
from privclust.release import Release
from privclust.report.numbers import UNKNOWN, format_share, format_value, is_exact, span_of
from privclust.report.pages import shortened

MOST_SEGMENTS = 20
MOST_COLUMNS = 20
_GAP = 2

Strip = Sequence[Text]
"""One column of a printed table, heading first."""


def show_segments(release: Release) -> None:
    sizes, centers = release.sizes[:MOST_SEGMENTS], release.centers[:MOST_SEGMENTS]
    strips = [
        ["segment", *map(str, range(len(sizes)))],
        ["size", *(f"{size:,.0f}" for size in sizes)],
    ]
    for place, name in enumerate(release.columns[:MOST_COLUMNS]):
        span = span_of(release.bounds[place])
        strips.append([name, *(format_value(center[place], span) for center in centers)])
    categories = release.categories[:MOST_COLUMNS]
    for category in categories:
        leaders = (_leading_level(category.levels, row) for row in category.shares[:MOST_SEGMENTS])
        strips.append([category.name, *leaders])

    show_table(strips)
    exact = is_exact(release)
    if exact:
        say("Sizes and centres are exact, with no noise to protect anyone.", "dim")
    elif release.columns:
        say("Sizes and centres include noise. Values were clipped to each column's bounds.", "dim")
    if categories:
        noise = "" if exact else " Sizes and shares include noise."
        say(f"A category shows its most common level.{noise}", "dim")
    for things, count, most in (
        ("segments", len(release.sizes), MOST_SEGMENTS),
        ("columns", len(release.columns), MOST_COLUMNS),
        ("categories", len(release.categories), MOST_COLUMNS),
    ):
        if count > most:
            say(f"These are the first {most} of {count} {things}; release.json has all.", "dim")


def show_exact_segments(segments: pl.DataFrame, spans: Mapping[str, float]) -> None:
    """`segments` has a name, a size, and then a mean for each of `spans` or else a level."""

    def shown(name: str, cell: float | str | None) -> str:
        if cell is None:
            return UNKNOWN
        return shortened(cell, 16) if isinstance(cell, str) else format_value(cell, spans[name])

    names, sizes, *columns = segments[:MOST_SEGMENTS, : 2 + MOST_COLUMNS]
    show_table(
        [
            ["segment", *(shortened(str(name), 24) for name in names)],
            ["size", *map("{:,}".format, sizes)],
            *([column.name, *(shown(column.name, cell) for cell in column)] for column in columns),
        ]
    )
    say("Sizes, means and most common levels are exact, with no noise to protect anyone.", "dim")
    if (len(names), len(columns) + 2) != segments.shape:
        say("These are the first segments and columns; segments.csv has all.", "dim")


def show_table(columns: Sequence[Sequence[str]]) -> None:
    for table in lay_out(columns, stdout.width):
        stdout.print(table)
        say()


def _leading_level(levels: Sequence[str], shares: Sequence[float]) -> str:
    share, level = max(zip(shares, levels, strict=True))
    return f"{shortened(level, 16)} {format_share(share)}"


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
