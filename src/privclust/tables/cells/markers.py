"""Values that look like codes for "not recorded". They are pointed out, and never changed."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from privclust.support.arrays import Floats, Ints, Mask

_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3)]
_USUAL = [*_NINES, 77, 88, 777, 888, 7777, 8888, 99.9, 99.99, 999.9, 999.99, 9999.9]
_USUAL += [-code for code in (*_USUAL, 1, 7, 8, 9)]
_REPEATED = 0.005  # of a column's values
_MOST_CODES = 3  # more values together are a group of people
_FEWEST_LEVELS = 5  # fewer say little of how far apart values lie
_SAMPLE_CELLS = 100_000
_FEWEST_BLOCKS = 0.125  # of all, that must show a code: rare codes, against false alarms


def codes_in(values: Floats) -> list[tuple[int, float]]:
    """The column and value of each likely code in a block. Its rows stay where they are."""
    # Even steps could miss a column that is filled in every tenth row.
    if len(values) > (rows := _SAMPLE_CELLS // values.shape[1]):
        values = values[np.random.default_rng(0).choice(len(values), rows, replace=False)]
    return [(at, code) for at, cells in enumerate(values.T) for code in likely_codes(cells)]


def common_codes(blocks: Sequence[list[tuple[int, float]]]) -> list[tuple[int, float]]:
    """In one block of a sorted table, anything can stand apart."""
    counts = Counter(chain(*blocks))
    return sorted(code for code, count in counts.items() if count >= _FEWEST_BLOCKS * len(blocks))


def likely_codes(values: Floats) -> list[float]:
    """The values that recur, and stand apart from the others.

    >>> likely_codes(np.array([36.4, 36.8, 37.0, 37.1, 37.9, -200, -200, -200]))
    [-200.0]
    """
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(levels) < 3:
        return []
    repeated = counts >= max(3, _REPEATED * counts.sum())
    apart = _far(levels, repeated) | _past_a_scale(levels)
    return list(levels[(apart & repeated) | _usual(levels, counts)].tolist())


def _usual(levels: Floats, counts: Ints) -> Mask:
    """A usual code need only occur twice."""
    usual = np.isin(levels, _USUAL)
    if (~usual).sum() < 2:
        return np.zeros_like(usual)
    low, high = map(float, levels[~usual][[0, -1]])
    codes = levels[usual]
    far = (codes < low - (high - low)) | (codes > high + (high - low))
    return np.isin(levels, codes[far | _alone_below_zero(codes, low)]) & (counts > 1)


def _far(levels: Floats, repeated: Mask) -> Mask:
    """The few outermost values, if a gap as wide as most of the others' range parts them off."""
    far = np.zeros_like(repeated)
    if len(levels) <= _FEWEST_LEVELS:
        return far
    quarter = (len(levels) + 2) // 4
    with np.errstate(over="ignore"):
        gaps = np.diff(levels)
        wide = gaps > 2 * (levels[-1 - quarter] - levels[quarter])
        first_is_long = gaps[0] > 2 * np.median(gaps)
    runs = np.r_[0, np.cumsum(wide)]
    sizes = np.bincount(runs)
    if sizes.max() >= _FEWEST_LEVELS:
        # A long tail has gaps too, but it goes on.
        outermost = np.minimum(runs, runs[-1] - runs) < _MOST_CODES
        far = outermost & (sizes[runs] <= _MOST_CODES)
    far[:1] |= first_is_long & _alone_below_zero(levels[:1], float(levels[1]))
    return far


def _alone_below_zero(codes: Floats, lowest_other: float) -> Mask:
    return (codes < min(0, lowest_other - 1)) & (lowest_other >= 0)


def _past_a_scale(levels: Floats) -> Mask:
    """A survey's 7, 8 and 9, where its answers end well below them."""
    codes = np.isin(levels, (7, 8, 9))
    answers = levels[~codes]
    is_scale = len(answers) > 1 and answers[0] in (0, 1) and (np.diff(answers) == 1).all()
    return codes & bool(is_scale and levels[-1] == 9 and levels[codes][0] - answers[-1] > 2)
