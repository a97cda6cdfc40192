"""A release's figures and their changes, one to a line, as in segments.csv and changes.csv."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from privclust.errors import ParameterError
from privclust.model.earlier import Change, Earlier
from privclust.model.figures import APART, Figure, Key, Profile
from privclust.schema.columns import by_kind

if TYPE_CHECKING:
    from privclust.model.record import Record

_KEYS = {"segment": pl.Int64, **dict.fromkeys(("name", "column", "level", "statistic"), pl.String)}
_HEADER = _KEYS | dict.fromkeys((*Figure._fields, "population_low", "population_high"), pl.Float64)
_CHANGES = {
    **_KEYS,
    "status": pl.String,
    **dict.fromkeys(("before", "after", "change", "low", "high"), pl.Float64),
}

_Line = tuple[str | None, str | None, str, Figure, Figure]
_BLANK = Figure(None, None, None)


def lines_of(release: "Record") -> pl.DataFrame:
    """A null estimate is a blank figure, and a null low or high is an open side.

    With no description there are only sizes and lines of `centre`, and both their sides are open.
    """
    lines = [
        (number, name, column, level, statistic, *figure, *sampled[1:])
        for segment, (number, name) in enumerate(zip(release.numbers, release.names, strict=True))
        for column, level, statistic, figure, sampled in _lines(release, segment)
    ]
    return pl.DataFrame([*lines, *_outsiders(release)], schema=_HEADER, orient="row")


def overall_of(release: "Record") -> pl.DataFrame:
    """The same lines for those in all segments together, with no segment's number."""
    figures = release.description.figures if release.description else []
    lines = [
        (None, "Overall", *each.key, *overall[0], *overall.sampled(0)[1:])
        for each in figures
        if (overall := each.overall)
    ]
    return pl.DataFrame([*lines, *_outsiders(release)], schema=_HEADER, orient="row")


def _outsiders(release: "Record") -> Iterator[tuple[object, ...]]:
    for reason, count in (release.description.outsiders if release.description else {}).items():
        yield (
            -1,
            APART[reason],
            None,
            None,
            reason,
            count.estimate,
            count.low,
            count.high,
            None,
            None,
        )


def changes_of(release: "Record") -> pl.DataFrame:
    """A null change is blank, and a null low or high is an open side."""
    earlier = release.earlier
    if earlier is None:
        raise ParameterError("This release follows none. Use `release.follow(earlier)` first.")
    old, new = (dict(zip(r.numbers, r.sizes, strict=True)) for r in (earlier, release))
    names = dict(zip(earlier.numbers + release.numbers, earlier.names + release.names, strict=True))
    lines = []
    for number, name in sorted(names.items()):
        status = "vanished" if number not in new else "kept" if number in old else "new"
        sizes = (Figure(each.get(number), None, None) for each in (old, new))
        changes = changes_in(release, earlier, number) or {(None, None, "size"): Change(*sizes)}
        for key, each in changes.items():
            figures = each.before.estimate, each.after.estimate, *each.difference
            lines.append((number, name, *key, status, *figures))
    return pl.DataFrame(lines, schema=_CHANGES, orient="row")


def changes_in(release: "Record", earlier: Earlier, number: int) -> dict[Key, Change]:
    """The figures that both releases have for a segment."""
    old, new = earlier.description, release.description
    kept = number in earlier.numbers and number in release.numbers
    if not (kept and old and new and new.counts_like(old)):
        return {}
    before, after = (
        {f.key: f[at] for f in each.figures if f.is_measured(at)}
        for each, at in ((old, earlier.numbers.index(number)), (new, release.numbers.index(number)))
    )
    return {key: Change(before[key], figure) for key, figure in after.items() if key in before}


def centre_categories(release: "Record") -> list[Profile]:
    """The categories of a release with no description: its profiles, or else its centres' own."""
    columns = by_kind(release.schema_.columns).categories
    return release.categories or [
        Profile(
            name=category.name,
            levels=columns[category.name].categories,
            weight=category.weight,
            shares=np.clip(release.center_levels[category.name], 0, 1).tolist(),
            margins=[1] * len(release.sizes),
        )
        for category in release.space.weighted
    ]


def _lines(release: "Record", segment: int) -> Iterator[_Line]:
    if release.description:
        for each in release.description.figures:
            if each.is_measured(segment):
                yield each.column, each.level, each.statistic, each[segment], each.sampled(segment)
        return
    yield None, None, "size", Figure(release.sizes[segment], None, None), _BLANK
    clustered = release.clustered
    for name, value in zip(release.columns, release.centers[segment], strict=True):
        yield name, None, "centre", Figure(value if name in clustered else None, None, None), _BLANK
    for category in centre_categories(release):
        for level, share in zip(category.levels, category.shares[segment], strict=True):
            yield category.name, level, "centre", Figure(share, None, None), _BLANK
