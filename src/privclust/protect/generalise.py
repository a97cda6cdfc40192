"""From groups to what is published. Text is made once for a group, so its members cannot differ."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from privclust.errors import OutputError, TableError
from privclust.protect.attributes import Attribute
from privclust.support.arrays import Floats, Ints
from privclust.support.checks import check_whole
from privclust.support.forks import check_polars_runs

_DIGITS = 3  # kept after the leading digit of a column's spread


def generalise(
    attributes: Sequence[Attribute], groups: Ints, ranges: bool, sensitive: Sequence[pl.Series] = ()
) -> tuple[Floats, pl.DataFrame]:
    """Each unit's group, as numbers (means or midpoints, and category codes) and as text.

    The text ends with the unit's own `sensitive` cells.
    """
    check_polars_runs()
    order, sizes = np.argsort(groups), np.bincount(groups)
    centres, texts = [], []
    for attribute in attributes:
        if attribute.levels:
            centre, text = _categories(attribute, groups, ranges)
        else:
            centre, text = _numbers(attribute, order, sizes, ranges)
        centres.append(centre)
        texts += text
    names = pl.Series([text.name for text in (*texts, *sensitive)])
    if clashes := names.filter(names.is_duplicated()).to_list():
        raise TableError(f"The copy would have two columns named {clashes[0]!r}. Rename that one.")
    own = [_text(c.name, c.to_numpy()) if c.dtype.is_float() else c for c in sensitive]
    return np.column_stack(centres)[groups], pl.DataFrame(texts)[groups].hstack(own)


def verify(text_frame: pl.DataFrame, group_size: int) -> None:
    """Raise unless each distinct row occurs `group_size` times or more. Leave the token out.

    >>> verify(pl.DataFrame({"age": ["31.5", "60", "31.5", "60"]}), group_size=2)
    """
    check_whole("The group size", group_size, least=2)
    smallest = 0
    if not text_frame.is_empty():
        # Named by place, as Polars reads some names as patterns.
        rows = pl.DataFrame({str(at): cells for at, cells in enumerate(text_frame)})
        smallest = rows.group_by(rows.columns).len().select(pl.col("len").min()).item()
    if smallest < group_size:
        raise OutputError(
            f"The copy is not {group_size}-anonymous: its rarest row occurs {smallest} time(s). "
            "Do not share it. Make it again, and add no column that differs within a group."
        )


def _numbers(
    attribute: Attribute, order: Ints, sizes: Ints, ranges: bool
) -> tuple[Floats, list[pl.Series]]:
    name, values, starts = attribute.name, attribute.values[order], np.cumsum(sizes) - sizes
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    decimals = _decimals(values)
    if ranges:
        ends = {f"{name}_min": _floor(low, decimals), f"{name}_max": -_floor(-high, decimals)}
        return low / 2 + high / 2, [_text(*end) for end in ends.items()]
    with np.errstate(over="ignore"):
        means = np.clip(np.add.reduceat(values / np.repeat(sizes, sizes), starts), low, high)
    return means, [_text(name, _round(means, decimals))]


def _categories(attribute: Attribute, groups: Ints, ranges: bool) -> tuple[Floats, list[pl.Series]]:
    labels, codes = pl.Series(attribute.levels), attribute.values.astype(np.int64)
    tally = pl.DataFrame({"group": groups, "code": codes}).group_by("group", "code").len()
    # A tie goes to the category that is commoner in the table, and so says less about anyone.
    commonest = pl.col("code").sort_by("len", "overall", "code").last()
    summary = (
        tally.with_columns(overall=pl.col("len").sum().over("code"), label=labels[tally["code"]])
        .group_by("group")
        .agg(commonest, pl.col("label").sort_by("code"))
        .sort("group")
    )
    text = summary["label"].list.join("|") if ranges else labels[summary["code"]]
    return summary["code"].to_numpy().astype(np.float64), [text.alias(attribute.name)]


def _decimals(values: Floats) -> int:
    """From the quartiles where they differ, so that one huge value does not blur the others."""
    least, lower, upper, most = np.quantile(values / 2, [0, 0.25, 0.75, 1], method="nearest")
    half_spread = (upper - lower) or (most - least) or abs(most) or 1
    return max(0, _DIGITS - int(np.floor(np.log10(half_spread) + np.log10(2))))


def _round(values: Floats, decimals: int) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = np.round(values, decimals)
    return np.where(np.isfinite(rounded), rounded, values)


def _floor(values: Floats, decimals: int) -> Floats:
    """Round down, so that a range still holds its members."""
    rounded = _round(values, decimals)
    lowered = _round(rounded - 10.0**-decimals, decimals)
    return np.where(rounded <= values, rounded, np.minimum(lowered, values))


def _text(name: str, values: Floats) -> pl.Series:
    cells = pl.Series(name, values + 0.0, nan_to_null=True)  # + 0.0: no "-0"
    return cells.cast(pl.String).str.strip_suffix(".0")
