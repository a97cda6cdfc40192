"""A release's figures, one to a line, as in segments.csv."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from privclust.release.description import Figure, Profile

if TYPE_CHECKING:
    from privclust.release.release import Release

_HEADER = {
    "segment": pl.Int64,
    **dict.fromkeys(("name", "column", "level", "statistic"), pl.String),
    **dict.fromkeys(Figure._fields, pl.Float64),
}

_Line = tuple[str | None, str | None, str, Figure]


def segment_names(release: "Release") -> list[str]:
    return [f"Segment {number}" for number in range(len(release.sizes))]


def lines_of(release: "Release") -> pl.DataFrame:
    """A null estimate is a blank figure, and a null low or high is an open side.

    With no description there are only sizes and lines of `centre`, and both their sides are open.
    """
    lines = [
        (segment, name, column, level, statistic, *figure)
        for segment, name in enumerate(segment_names(release))
        for column, level, statistic, figure in _lines(release, segment)
    ]
    return pl.DataFrame(lines, schema=_HEADER, orient="row")


def centre_categories(release: "Release") -> list[Profile]:
    """The categories of a release with no description: its profiles, or else its centres' own."""
    return release.categories or [
        Profile(
            name=category.name,
            levels=release.schema_.columns[category.name].categories,
            weight=category.weight,
            shares=np.clip(release.center_levels[category.name], 0, 1).tolist(),
            margins=[1] * len(release.sizes),
        )
        for category in release.space.weighted
    ]


def _lines(release: "Release", segment: int) -> Iterator[_Line]:
    if release.description:
        for each in release.description.figures:
            yield each.column, each.level, each.statistic, each[segment]
        return
    yield None, None, "size", Figure(release.sizes[segment], None, None)
    clustered = release.clustered
    for name, value in zip(release.columns, release.centers[segment], strict=True):
        yield name, None, "centre", Figure(value if name in clustered else None, None, None)
    for category in centre_categories(release):
        for level, share in zip(category.levels, category.shares[segment], strict=True):
            yield category.name, level, "centre", Figure(share, None, None)
