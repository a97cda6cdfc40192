"""A time to an event, in one cell: the time itself, or if it ended in the event, -1 less that."""

import numpy as np

from privclust.support.arrays import Floats, Mask


def packed(times: Floats, events: Mask | bool) -> Floats:
    return np.where(events, -1 - times, times)


def unpacked(cells: Floats) -> tuple[Floats, Mask]:
    return packed(cells, cells < 0), cells < 0


def followed_until(cells: Floats, longest: float) -> Floats:
    """An event after that time is not seen."""
    times, events = unpacked(cells)
    return packed(times.clip(0, longest), events & (times <= longest))
