"""Inferring the decimal and thousands marks from what many cells show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import polars as pl

from privclust.errors import TableError
from privclust.schema.columns import Column, holds_numbers
from privclust.schema.schema import Layout
from privclust.support.arrays import Ints
from privclust.support.names import listed
from privclust.tables.cells.boxes import lists_boxes
from privclust.tables.cells.numbers import ONE_GROUP, Mark, Style, grouped, own_decimal
from privclust.tables.cells.spellings import LIMIT_SIGN, bare
from privclust.tables.sources.source import MISALIGNED

_SHAPES = (
    # Needs a decimal point, unless it is one group; needs a decimal comma, likewise.
    r"^[+-]?[0-9]*\.[0-9]+$|" + grouped(",", ".") + r"|^[+-]?[0-9][0-9 ']+\.[0-9]+$",
    r"^[+-]?[0-9]*,[0-9]+(?:[eE][+-]?[0-9]+)?$|"
    + grouped(".", ",")
    + "|^[+-]?[0-9][0-9 ']+,[0-9]+$",
    ONE_GROUP % ".",
    ONE_GROUP % ",",
    r"^[+-]?[0-9]{1,3}$",
)
_WORDS = {".": "point", ",": "comma", "": "none"}


def witnesses(
    columns: Sequence[tuple[str, Column]], sample: pl.DataFrame, layout: Layout
) -> list[str]:
    """The columns that have a say in the file's marks: those with none of their own."""
    names = [name for name, column in columns if holds_numbers(column) and not own_decimal(column)]
    for name in () if pinned_decimal(layout) else names:
        if lists_boxes(sample[name]):
            raise _doubt(f"Column {name!r} has cells like 3,4, which may be lists of ticked boxes.")
    return names


def count_shapes(frame: pl.DataFrame) -> Ints:
    """For each of the shapes above and each column, how many text cells have it."""
    frame = frame.drop(MISALIGNED, strict=False)
    counts = np.zeros((len(_SHAPES), frame.width), np.int64)
    text = [index for index, dtype in enumerate(frame.dtypes) if dtype == pl.String]
    if text:
        cells = pl.concat(frame.to_series(index) for index in text)
        cells = bare(cells.str.replace(LIMIT_SIGN, "")).fill_null("")
        for row, shape in zip(counts, _SHAPES, strict=True):
            found = cells.str.contains(shape).to_numpy()
            row[text] = found.reshape(len(text), frame.height).sum(axis=1)
    counts[:2] -= counts[2] + counts[3]
    return counts


@dataclass(frozen=True)
class Verdict:
    style: Style
    settled: bool
    """Whether the cells seen so far are enough to go on."""
    doubt: TableError | None = None


def judge(shapes: Ints, names: list[str], layout: Layout, separator: str | None) -> Verdict:
    """The style that the pinned marks and the counted shapes call for."""
    # A column has a mark of its own if a large majority of its telling cells show it.
    proofs, groups = shapes[:2], shapes[2] + shapes[3]
    own = (proofs > 1) & (proofs > 4 * proofs[::-1]) & (20 * proofs > groups)
    if pinned_decimal(layout) or not own.any(axis=1).all():
        return _judge_as_one(shapes, names, layout, separator)

    # Other columns cannot vouch for 1,234 in a file that has both marks.
    unsure = ~own.any(axis=0) & (shapes[3] + shapes[2] * (separator != ",") > 1)
    unsure |= ~own.any(axis=0) & (shapes[1] > 1)
    verdict = _judge_as_one(shapes * ~own[1], names, layout, separator)
    style = replace(verdict.style, contrary=tuple(compress(names, own[1])))
    if unsure.any():
        doubt = TableError(
            "Some columns have decimal points and others decimal commas, and it is unclear which "
            f"{names[int(unsure.argmax())]!r} has. Give that column its `decimal` in a schema."
        )
        return Verdict(style, False, doubt)
    return replace(verdict, style=style)


def _judge_as_one(shapes: Ints, names: list[str], layout: Layout, separator: str | None) -> Verdict:
    proves = {".": shapes[0], ",": shapes[1]}
    one_group = {".": shapes[2], ",": shapes[3]}
    points, commas = int(shapes[0].sum()), int(shapes[1].sum())
    pinned = pinned_decimal(layout)
    # One cell decides nothing against a decimal point, and nor does a small minority.
    decimal = pinned or ("," if commas > max(1, points) else ".")
    other = Style(decimal).other
    thousands: str | None = layout.thousands
    if thousands is None:
        conflict = (proves[other] > 1) & (one_group[other] > 0)
        thousands = other if one_group[other].sum() > 1 and not conflict.any() else ""
    style = Style(decimal, thousands)
    if pinned:
        return Verdict(style, settled=True)

    if min(points, commas) > max(1, max(points, commas) / 4):
        first, second = (names[int(proves[mark].argmax())] for mark in ".,")
        cause = f"Numbers have decimal points in {first!r} and decimal commas in {second!r}."
        return Verdict(style, False, _doubt(cause))
    if max(points, commas) > 1:
        return Verdict(style, settled=True)
    # Where commas separate cells, a point is surely decimal. Elsewhere 1.234 beside 567 may not be.
    suspect_points = one_group["."] * (separator == ";" or (separator != ",") & (shapes[4] > 0))
    for mark, cells in ((",", one_group[","]), (".", suspect_points)):
        if cells.sum() > 1:
            cause = (
                f"Column {names[int(cells.argmax())]!r} has numbers like 1{mark}234, in which the "
                f"{_WORDS[mark]} may be a decimal mark or a thousands mark."
            )
            return Verdict(style, False, _doubt(cause))
    return Verdict(style, settled=separator == ",")


def inferred_marks(style: Style, layout: Layout) -> tuple[str, ...]:
    """The marks that were found, in words for the holder."""
    but = f", but a {_WORDS[style.other]} in {listed(style.contrary)}" if style.contrary else ""
    decimal = () if pinned_decimal(layout) else (f"a decimal {_WORDS[style.decimal]}{but}",)
    if layout.thousands is not None:
        return decimal
    mark = f"a {_WORDS[style.thousands]} as the" if style.thousands else "no"
    return (*decimal, f"{mark} thousands mark")


def pinned_decimal(layout: Layout) -> Mark | None:
    if layout.decimal or layout.thousands not in (".", ","):
        return layout.decimal
    return "," if layout.thousands == "." else "."


def _doubt(cause: str) -> TableError:
    return TableError(f"{cause} Give the decimal mark with --decimal . or --decimal ,")
