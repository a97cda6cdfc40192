"""Survival curves in their bands, which allow for noise and sampling."""

from itertools import takewhile
from typing import NamedTuple

import numpy as np

from privclust.model.record import Record
from privclust.report.axes import Axis
from privclust.report.measures import unit_of
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats

MOST_CURVES = 10


class Curves(NamedTuple):
    title: str
    x: Axis
    y: Axis
    segments: list[Floats]
    """Rows of a time, and the per cent free of the event between its low and its high."""


def curves_of(release: Record) -> list[Curves]:
    """A curve ends where too few are left to follow."""
    found = []
    for name, column in by_kind(release.schema_.columns).times.items():
        if not (
            steps := list(release.description.of("survival", name)) if release.description else []
        ):
            continue
        times, segments = [float(step.level or 0) for step in steps], []
        for at in range(min(len(release.sizes), MOST_CURVES)):
            known = takewhile(lambda each: None not in each, (step.sampled(at) for step in steps))
            shares = np.array([(1, 1, 1), *known], np.float64)
            segments.append(np.c_[[0, *times][: len(shares)], 100 * shares])
        lowest = min(own[:, 2].min() for own in segments)
        x = Axis(unit_of(column).capitalize() or "Time", 0, times[-1])
        y = Axis("Free of the event, %", 0 if lowest < 60 else min(lowest // 10 * 10, 90), 102)
        found.append(Curves(column.label or name, x, y, segments))
    return found
