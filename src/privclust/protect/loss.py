"""How much of a table a protected copy loses. Both measures run from 0, for nothing, to 1."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from privclust.errors import TableError
from privclust.support.arrays import Floats, Ints

_PAIRS = 20_000
_CELLS_AT_ONCE = 2**20


def certainty_penalty(
    original: ArrayLike, groups: ArrayLike, categories: Collection[int] = ()
) -> float:
    """The share of its column that a cell's group spans, averaged over the cells.

    In the columns at `categories` that is the share of the distinct values, or 0 for only one.
    Missing cells span nothing.

    >>> certainty_penalty([[0], [1], [2], [4]], groups=[0, 0, 1, 1])
    0.375
    """
    rows, labels = _paired(original, groups)
    _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    spans = (
        (_category_spans if at in categories else _number_spans)(column, numbers, len(sizes))
        for at, column in enumerate(rows.T)
    )
    return float(np.mean([np.average(span, weights=sizes) for span in spans]))


def distance_distortion(original: ArrayLike, copy: ArrayLike) -> float:
    """The relative error in the distances between rows, after the best common rescaling.

    Row i of `copy` stands for row i of `original`; their widths may differ. Columns count as
    given, so scale them first. A large table is judged on a fixed sample of pairs, and pairs with
    a missing cell are passed over.

    >>> round(distance_distortion([[0, 0], [3, 4], [6, 8]], [[0], [1], [2]]), 6)
    0.0
    """
    return distortion_of(*paired_distances(original, copy))


def distortion_of(before: Floats, after: Floats) -> float:
    if not (before.any() and after.any()):
        return float(before.any() or after.any())
    fitted = after * (before @ after) / (after @ after)
    return float(np.linalg.norm(before - fitted) / np.linalg.norm(before))


def paired_distances(original: ArrayLike, copy: ArrayLike) -> tuple[Floats, Floats]:
    """The distances that `distance_distortion` compares, each table's in a unit of its own."""
    rows, copied = _paired(original, copy)
    if len(rows) * (len(rows) - 1) // 2 <= _PAIRS:
        pairs = np.column_stack(np.triu_indices(len(rows), 1))
    else:
        pairs = np.random.default_rng(0).integers(len(rows), size=(_PAIRS, 2))
    before, after = _distances(rows, pairs), _distances(copied.reshape(len(rows), -1), pairs)
    known = np.isfinite(before + after)
    return before[known], after[known]


def _paired(original: ArrayLike, other: ArrayLike) -> tuple[Floats, Floats]:
    rows, others = np.asarray(original, np.float64), np.atleast_1d(other)
    if rows.ndim != 2 or not rows.size or len(rows) != len(others):
        raise TableError(
            f"Cannot compare a table of shape {rows.shape} with {len(others):,} rows. "
            "Pass a 2D table, and the same rows in the same order."
        )
    return rows, others


def _number_spans(column: Floats, groups: Ints, count: int) -> Floats:
    known = np.isfinite(column)
    halves = column[known] / 2  # as a whole range can overflow
    if not known.any() or not np.ptp(halves):
        return np.zeros(count)
    low, high = np.full(count, halves.max()), np.full(count, halves.min())
    np.minimum.at(low, groups[known], halves)
    np.maximum.at(high, groups[known], halves)
    spans: Floats = np.maximum(high - low, 0) / np.ptp(halves)
    return spans


def _category_spans(column: Floats, groups: Ints, count: int) -> Floats:
    known = np.isfinite(column)
    values, codes = np.unique(column[known], return_inverse=True)
    kinds = max(len(values), 1)
    distinct = np.bincount(np.unique(groups[known] * kinds + codes) // kinds, minlength=count)
    return np.where(distinct > 1, distinct / kinds, 0)


def _distances(rows: Floats, pairs: Ints) -> Floats:
    """In a unit that keeps the squares finite. NaN where a cell is missing."""
    known, lengths = np.isfinite(rows), []
    unit = max(rows.max(where=known, initial=0), -rows.min(where=known, initial=0))
    for some in np.array_split(pairs, 1 + len(pairs) * rows.shape[1] // _CELLS_AT_ONCE):
        ends = np.where(known[some], rows[some], np.nan) / (unit or 1)
        lengths.append(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1))
    return np.concatenate(lengths)
