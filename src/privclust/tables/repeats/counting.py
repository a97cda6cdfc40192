"""How many rows repeat a value: exactly within a block, and between blocks from a sample."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from privclust.support.arrays import Floats
from privclust.tables.repeats.keys import lots

_SAMPLED_VALUES = 4096


class Count(NamedTuple):
    rows: int
    filled: int
    values: int
    repeats: int
    share: float
    """The sample has every value whose lot is under this."""


def sketch(keys: Floats) -> Floats:
    """A block's rows, filled cells and repeats; a share; and the lots under it, in order."""
    filled = keys[~np.isnan(keys)]
    values = np.unique(lots(filled))
    return _cut([len(keys), len(filled), len(filled) - len(values)], 1.0, values)


def counts(blocks: Iterable[Sequence[Floats]]) -> list[Count]:
    """For each column, from its sketch in each block."""
    totals = reduce(lambda ours, theirs: list(map(_merged, ours, theirs)), blocks)
    return list(map(_count, totals))


def _merged(one: Floats, other: Floats) -> Floats:
    sample = np.sort(np.concatenate([one[4:], other[4:]]))
    return _cut((one[:3] + other[:3]).tolist(), min(one[3], other[3]), sample)


def _cut(sums: Sequence[float], share: float, sample: Floats) -> Floats:
    share = np.unique(sample)[_SAMPLED_VALUES:].min(initial=share)
    return np.concatenate([sums, [share], sample[sample < share]])


def _count(total: Floats) -> Count:
    (rows, filled, within_blocks), share, sample = map(int, total[:3]), float(total[3]), total[4:]
    values = round(len(np.unique(sample)) / share)
    # The sample holds a value once for each block that has it.
    repeats = within_blocks + round(len(sample) / share) - values
    return Count(rows, filled, values, min(repeats, max(0, filled - 1)), share)
