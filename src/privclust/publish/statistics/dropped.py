"""The share of the rows that `rows_per_person` dropped.

One person can have any number of rows, so each is counted only up to a cap. The share is then known
from below alone.
"""

import math

import numpy as np

from privclust.curator.curator import Curator
from privclust.curator.queries.counts import Dropped
from privclust.publish.statistics.base import Context
from privclust.publish.statistics.intervals import Noisy, ratio

SHARE = 0.05
"""Of the description's budget."""
_NOISE = 0.006
"""On the dropped rows, beside the kept ones: a higher cap, against more noise."""
_MOST_TIMES = 1000
"""The highest cap, over `rows_per_person`."""


def least_dropped(context: Context, curator: Curator) -> float | None:
    """The low side of its interval, or None if all of a person's rows are kept."""
    if not (most := curator.schema.rows_per_person):
        return None
    share = SHARE * curator.left
    times = _NOISE * context.rough_sizes.sum() / context.noise(share)
    cap = int(most * np.clip(times, 1, _MOST_TIMES))
    (counted, rest), deviation = curator.ask(Dropped(cap=cap), share, "Dropped rows")
    # Whoever lost a row has `most` left, each of which counts all that were lost.
    dropped = Noisy(np.array([counted / most]), deviation / most)
    slope = 1 / most + 1 / cap
    rows = Noisy(dropped.values + (counted + rest) / cap, deviation * math.hypot(slope, 1 / cap))
    found = ratio(dropped, rows, context.z, context.threshold, deviation**2 * slope / most)
    return float(np.nan_to_num(found.low[0]).clip(0, 1))
