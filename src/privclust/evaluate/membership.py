"""A membership test: can the releases of a table with one more row be told from those without?

Under (ε, δ)-differential privacy, any event's chances on the two tables obey p ≤ exp(ε)·q + δ.
So an event whose counts are far enough apart gives a lower confidence bound on ε.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import beta

from privclust.errors import ParameterError, TooFewRowsError
from privclust.model.record import Record, microclusters_of
from privclust.support.arrays import Floats, Ints
from privclust.support.checks import check_whole

_NEAR = np.array([0.25, 1.0])  # as shares of the way from the planted row to the table's middle
_STATISTICS = 5 + len(_NEAR)


def epsilon_lower_bound(
    publish: Callable[[Floats, int], Record | Floats],
    rows: Floats,
    planted: Floats,
    *,
    trials: int,
    delta: float,
    false_alarm: float = 0.001,
) -> float:
    """A bound that exceeds a mechanism's true ε with a chance of `false_alarm` at most.

    `publish(table, trial)` gives a release or a copy, and runs `trials` times on each table. No
    `trial` number repeats, so it can be the seed. A bound above the claimed ε refutes the claim,
    and one below it proves nothing: at the default rate, it can reach only 0 with 20 trials,
    about 1.8 with 100, and 4.2 with 1,000.
    """
    check_whole("The number of trials", trials, 2)
    if not (0 < false_alarm < 1 and 0 <= delta < 1):
        raise ParameterError("false_alarm must be above 0, delta at least 0, and both below 1.")
    tables = rows, np.vstack([rows, planted])
    row, middle = tables[1][-1], np.nanmean(rows, axis=0)
    spread = np.nanstd(tables[1], axis=0)
    spread[~(spread > 0)] = 1

    seen, refusals = np.zeros((2, trials, _STATISTICS)), 0
    for number, (side, trial) in enumerate(np.ndindex(2, trials)):
        try:
            result: Any = publish(tables[side], number)
        except TooFewRowsError:
            # A refusal is an outcome too, and skipping it would bias the counts. It stays as zeros.
            refusals += 1
            if refusals == 2 * trials:
                raise
        else:
            statistics = _of_release if isinstance(result, Record) else _of_copy
            seen[side, trial] = statistics(result, row, middle, spread)

    # The event is chosen on one half and counted on the other, so trying many costs no confidence.
    half = trials // 2
    scores = np.dstack([seen, _mix(seen, half)])
    candidates = [
        sign * scores[::order, :, at]
        for at in range(scores.shape[2])
        for sign in (1, -1)
        for order in (1, -1)
    ]
    trained = [_best_threshold(one[:, :half], delta, false_alarm) for one in candidates]
    best = int(np.argmax([bound for bound, _ in trained]))
    hits = (candidates[best][:, half:] > trained[best][1]).sum(axis=1)
    return max(float(_bound(hits, trials - half, delta, false_alarm)), 0.0)


def _of_release(release: Record, planted: Floats, middle: Floats, spread: Floats) -> Floats:
    """What one release says about the planted row. The other arguments are the same in every trial.

    They are the bounds, the total size, the centre and the sum along the planted row's direction,
    and the weight of the microclusters near it.
    """
    space, microclusters = release.space, microclusters_of(release)
    planted, middle, spread = (v[list(space.numeric)] for v in (planted, middle, spread))
    middle = np.nan_to_num(middle)
    direction = np.nan_to_num(planted - middle) / spread**2
    facing = np.where(direction > 0, space.numbers.upper, space.numbers.lower)
    width = ((space.numbers.upper - space.numbers.lower) / spread).sum()
    total = sum(release.sizes)
    pull = np.array(release.sizes) @ (np.array(release.centers) - middle) @ direction

    # In the release's own coordinates, where a far row is clipped as the mechanism should clip it.
    target, origin = space.numbers.scale(np.array([planted, middle]))
    squares = np.nansum((microclusters.centres[:, : len(target)] - target) ** 2, axis=1)
    way = np.nansum((target - origin) ** 2) or 1.0
    near = microclusters.counts @ np.exp(-squares[:, None] / (way * _NEAR**2))
    return np.array([(facing - middle) @ direction, width, total, pull / (total or 1), pull, *near])


def _of_copy(copy: Floats, planted: Floats, middle: Floats, spread: Floats) -> Floats:
    """Its length, its reach and sum along the planted row's direction, and its lines near that."""
    lines, target = (np.nan_to_num(each - middle) / spread for each in (copy, planted))
    along, squares = lines @ target, ((lines - target) ** 2).sum(axis=1)
    near = np.exp(-squares[:, None] / ((target @ target or 1.0) * _NEAR**2)).sum(axis=0)
    return np.array([len(copy), along.max(), along.mean(), along.sum(), squares.min(), *near])


def _mix(seen: Floats, half: int) -> Floats:
    """Every trial's score on the linear mix that best parts the two tables in the first `half`."""
    known = seen[:, :half].reshape(2 * half, -1)
    scaled = (seen - known.mean(axis=0)) / np.where(np.ptp(known, axis=0), known.std(axis=0), 1)
    sides = np.repeat([-1.0, 1.0], half)
    weights = np.linalg.lstsq(scaled[:, :half].reshape(known.shape), sides, rcond=1e-6)[0]
    return np.asarray(scaled @ weights)


def _best_threshold(scores: Floats, delta: float, false_alarm: float) -> tuple[float, float]:
    """The best bound from an event `score > threshold`, and that threshold."""
    values = np.unique(scores)
    thresholds = (values + np.append(values[1:], values[-1])) / 2
    trials = scores.shape[1]
    hits = trials - np.array([np.sort(side).searchsorted(thresholds, "right") for side in scores])
    bounds = _bound(hits, trials, delta, false_alarm)
    return float(bounds.max()), float(thresholds[bounds.argmax()])


def _bound(hits: Ints, trials: int, delta: float, false_alarm: float) -> Floats:
    """log((p − δ) / q), with p from `hits[1]` at its least and q from `hits[0]` at its most."""

    def least(count: Ints) -> Floats:
        """Clopper and Pearson's limit. Each of the two may err with half of the allowed chance."""
        limit = beta.ppf(false_alarm / 2, np.maximum(count, 1), trials - count + 1)
        return np.where(count > 0, limit, 0)

    with np.errstate(divide="ignore"):
        return np.asarray(
            np.log(np.maximum(least(hits[1]) - delta, 0) / (1 - least(trials - hits[0])))
        )
