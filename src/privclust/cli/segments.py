"""The table of segments, in the columns' own units, fitted to the terminal's width."""

from collections.abc import Mapping, Sequence

import polars as pl
from rich import box
from rich.table import Table
from rich.text import Text

from privclust.cli.terminal import plain, say, show_bullet, stdout
from privclust.model.lines import centre_categories
from privclust.release import Release
from privclust.report import items
from privclust.report.changes import changes_since
from privclust.report.classes import sharpness_of
from privclust.report.meaning import meaning_of
from privclust.report.measures import (
    Shown,
    measures_of,
    population_shares,
    sizes_of,
    span_of,
    weights_of,
)
from privclust.report.profiles import most_telling
from privclust.report.rules import rules_of
from privclust.report.verdict import STABILITY, verdict_of
from privclust.report.whom import outsiders_of, whom_of
from privclust.support.html import shortened
from privclust.support.numbers import UNKNOWN, format_share, format_value

MOST_SEGMENTS = 20
MOST_COLUMNS = 20
MOST_FIGURES = 30
_GAP = 2

Strip = Sequence[Text]
"""One column of a printed table, heading first."""


def show_segments(release: Release) -> None:
    if verdict := verdict_of(release):
        say(" ".join(verdict), "bold")
        if sharpness := sharpness_of(release):
            say(sharpness)
        say()
    for number, name in list(zip(release.numbers, release.names, strict=True))[:MOST_SEGMENTS]:
        say(f"{number:>{len(str(release.numbers[-1]))}}  {name}")
    for place, conditions in rules_of(release)[:MOST_FIGURES]:
        show_bullet(f"{release.numbers[place]} if {conditions}")
    for outsiders in outsiders_of(release):
        say(str(outsiders))
    say()
    if release.description:
        _show_description(release)
    else:
        _show_centres(release)
    if release.stability:
        say(STABILITY, "dim")
    if (count := len(release.sizes)) > MOST_SEGMENTS:
        say(
            f"These are the first {MOST_SEGMENTS} of {count} segments; segments.csv has all.", "dim"
        )
    if changes := changes_since(release, measures_of(release)):
        say()
        say(f"Since {changes.since}:", "bold")
        for course in changes.courses[: 2 * MOST_SEGMENTS]:
            show_bullet(f"Segment {course.number}: {course}")
        say(" ".join(changes.meaning), "dim")


def _show_description(release: Release) -> None:
    """A column for each segment, with each interval under its figure, beside whom it is about."""
    segments, measures = range(len(release.sizes))[:MOST_SEGMENTS], measures_of(release)
    rows = [[plain(cell) for cell in ("segment", *_numbers(release))]]

    def add(label: str, remark: str, cells: Sequence[Shown]) -> None:
        rows.append([plain(label), *(plain(cell.value) for cell in cells)])
        rows.append([Text(f"  {remark}", "dim"), *(Text(cell.interval, "dim") for cell in cells)])

    caveat, remark = whom_of(release)
    add(f"size, {caveat}" if caveat else "size", remark, sizes_of(release)[:MOST_SEGMENTS])
    if shares := population_shares(release):
        add(shares.term, "", [shares.shown(segment) for segment in segments])
    for label, *cells in _stability(release):
        rows.append([plain(cell) for cell in (label, *cells)])
    for measure in most_telling(measures, weights_of(release), MOST_FIGURES):
        add(
            measure.label(most=20),
            measure.remark,
            [measure.shown(segment) for segment in segments],
        )
    for panel in _split(list(zip(*rows, strict=True)), stdout.width):
        stdout.print(_table(panel))
        say()
    listed = items.items_of(release)
    for number, own in zip(_numbers(release), listed, strict=False):
        words = (f"{'▲' * each.distinctive}{shortened(each.name, 30)} {each.share}" for each in own)
        show_bullet(f"Segment {number}: {', '.join(words)}")
    if listed:
        say(f"\n{items.MEANING}", "dim")
    say(" ".join(meaning_of(release, measures)), "dim")
    if len(measures) > MOST_FIGURES:
        some = f"{MOST_FIGURES} of {len(measures):,} figures"
        say(f"These are the {some} that differ most; segments.csv has all.", "dim")


def _show_centres(release: Release) -> None:
    sizes, centers = sizes_of(release)[:MOST_SEGMENTS], release.centers[:MOST_SEGMENTS]
    strips = [["segment", *_numbers(release)], ["size", *(size.value for size in sizes)]]
    strips += _stability(release)
    for place, name in enumerate(release.columns[:MOST_COLUMNS]):
        span = None if release.bounds[place].set_aside else span_of(release.bounds[place])
        strips.append([name, *(format_value(center[place], span) for center in centers)])
    categories = centre_categories(release)
    for category in categories[:MOST_COLUMNS]:
        leaders = (_leading_level(category.levels, row) for row in category.shares[:MOST_SEGMENTS])
        strips.append([category.name, *leaders])

    show_table(strips)
    say(" ".join(meaning_of(release, [])), "dim")
    if categories:
        say("A category shows its most common level.", "dim")
    for things, count, most in (
        ("columns", len(release.columns), MOST_COLUMNS),
        ("categories", len(categories), MOST_COLUMNS),
    ):
        if count > most:
            say(f"These are the first {most} of {count} {things}; segments.csv has all.", "dim")


def _numbers(release: Release) -> list[str]:
    return [str(number) for number in release.numbers[:MOST_SEGMENTS]]


def _stability(release: Release) -> list[list[str]]:
    shares = [format_share(share) for share in release.stability[:MOST_SEGMENTS]]
    return [["stability", *shares]] if shares else []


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
