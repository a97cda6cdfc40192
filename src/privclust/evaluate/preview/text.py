"""A preview in words and in columns of text, for the terminal and for notebooks."""

import math
from collections.abc import Sequence

import numpy as np

from privclust.evaluate.preview.made_up import TYPICAL_WEIGHT
from privclust.evaluate.preview.rehearsal import SMALLEST, Forecast
from privclust.evaluate.preview.stand_in import MADE_UP_LEVELS, StandIn
from privclust.schema.columns import by_kind
from privclust.support.html import counted, shortened
from privclust.support.names import listed
from privclust.support.numbers import UNKNOWN

MEANING = (
    "Each figure is for a typical run, and in brackets for the worst tenth. A ± is half the width "
    "of a run's middle 95% interval, so small segments get wider ones; that of means is a share of "
    "the column's range. The smallest segment is a further group that stands clearly apart, gets "
    "a segment of its own, and is counted above the noise. Where it stops falling, the method "
    "limits it. A dash is for blank figures, a refused run, or no segment found."
)
PUBLIC_ONLY = (
    "These figures come from the given table with NO protection. It must be public or synthetic: "
    "if it is private, then so are they, and an ε that is chosen by them."
)
HEADINGS = {
    "mean": "means",
    "share": "shares",
    "survival": "survival",
    "size": "sizes",
    SMALLEST: "smallest segment",
}
_WEAK = 5


def title_of(stand_in: StandIn, method: str, clusters: int | None, delta: float) -> str:
    rows = "made-up rows" if stand_in.rows is None else "an unprotected table's rows"
    k = f", k = {clusters}" if clusters else ""
    who = "1 person" if stand_in.people == 1 else f"{stand_in.people:,} people"
    return f"{method}{k}, δ = {delta:g}: {who}, from {rows}."


def notes_on(stand_in: StandIn) -> tuple[str, ...]:
    columns, made_up = stand_in.schema.columns, stand_in.rows is None
    kinds = by_kind(columns)
    notes = [
        f"The rows are made up: {counted(stand_in.groups, 'group')} within the bounds, with no "
        "value missing. A column that is often missing gets wider intervals, and where the real "
        "rows fill their bounds, the smallest segment can be ten times as large. Nothing was read "
        "or spent."
        if made_up
        else PUBLIC_ONLY
    ]
    if made_up and (unknown := [name for name, c in kinds.categories.items() if c.discover]):
        notes.append(f"{MADE_UP_LEVELS} levels are assumed for {listed(unknown)}.")
    logged = [name for name, c in kinds.numbers.items() if c.scale == "log" and c.role == "cluster"]
    if made_up and logged:
        notes.append(
            f"The tails of {listed(logged)}, on a log scale, can widen every column's intervals, "
            "and can only be guessed at. A public table gives a surer preview."
        )
    if unbounded := [name for name, c in kinds.numbers.items() if not c.bounds]:
        notes.append(
            f"No bounds are declared for {listed(unbounded)}, so each run spent part of its ε on "
            "estimating them, or was refused. Ranges here are the given table's."
        )
    if made_up and kinds.weights:
        notes.append(
            f"The mean weight is assumed to be {TYPICAL_WEIGHT:.0%} of `most`. "
            "Half that would double every ±."
        )
    if most := stand_in.schema.rows_per_person:
        assumed = f", if each person has 1 to {most:,}, evenly" if made_up else ""
        notes.append(f"Sizes count rows: {stand_in.units:,} in all{assumed}.")
    return tuple(notes)


def overview(lines: Sequence[Forecast]) -> list[list[str]]:
    """The columns of a table with a row for each ε, headings first."""
    strips = [["ε", *dict.fromkeys(f"{line.epsilon:g}" for line in lines)]]
    for statistic, heading in HEADINGS.items():
        if cells := [_cell(line) for line in lines if line[1:3] == (statistic, None)]:
            strips.append([heading, *cells])
    return strips


def by_column(lines: Sequence[Forecast], epsilon: float) -> list[list[str]]:
    """The same, with a row for each column's figure at one ε."""
    own = [line for line in lines if line.epsilon == epsilon and line.column]
    return [
        ["column", *(shortened(str(line.column), 32) for line in own)],
        ["figure", *(line.statistic for line in own)],
        [f"at ε = {epsilon:g}", *map(_cell, own)],
    ]


def advice(judged: Sequence[Forecast], precision: float, epsilon: float | None) -> str:
    """`judged` are the lines that the precision was held against, by rising ε."""
    first, last = judged[0], judged[-1]
    goal = f"{HEADINGS[first.statistic]}{f' of {first.column!r}' if first.column else ''}"
    goal += f" within ±{precision * 100:g}%" if in_shares(first) else f" within ±{precision:g}"
    goal += " of the range" * (first.statistic == "mean" and not first.column)
    if epsilon is None:
        return (
            f"No ε up to {last.epsilon:g} gives {goal} in nine runs of ten. Ask for less "
            "precision, fewer segments or fewer columns, or find more people."
        )
    less = " It is the least that was tried, and less may do." * (epsilon == first.epsilon)
    weak = " So large an ε protects little." * (epsilon >= _WEAK)
    return f"For {goal} in nine runs of ten, take ε = {epsilon:g}.{less}{weak}"


def in_shares(line: Forecast) -> bool:
    return line.statistic in ("share", "survival") or (
        line.statistic == "mean" and line.column is None
    )


def rounded(value: float) -> str:
    """To two digits, which is all that a preview knows.

    >>> rounded(41_688), rounded(0.01463), rounded(0.000012)
    ('42,000', '0.015', '0.000012')
    """
    value = float(f"{value:.2g}")
    if not 1e-9 < value < 1e15:
        return f"{value:g}"
    return f"{value:,.0f}" if value >= 10 else np.format_float_positional(value, trim="-")


def _cell(line: Forecast) -> str:
    def shown(value: float, sign: str = "") -> str:
        if math.isinf(value):
            return UNKNOWN
        return f"{sign}{rounded(100 * value)}%" if in_shares(line) else sign + rounded(value)

    typical = shown(line.typical, "" if line.statistic == SMALLEST else "±")
    return typical if typical == UNKNOWN else f"{typical} ({shown(line.worst_tenth)})"
