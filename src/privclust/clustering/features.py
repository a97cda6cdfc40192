"""Vectors that stand for the bins of some columns, cut to one length."""

from collections.abc import Sequence

import numpy as np

from privclust.support.arrays import Floats, Ints


def features_of(tables: Sequence[Floats], places: Sequence[Ints] | Ints, radius: float) -> Floats:
    """Each unit's rows of the tables side by side, in radii, and no longer than 1."""
    return within(
        np.hstack([table[own] for table, own in zip(tables, places, strict=True)]), radius
    )


def within(rows: Floats, radius: float) -> Floats:
    with np.errstate(all="ignore"):
        lengths = np.sqrt((rows * rows).sum(axis=1, keepdims=True))
        return np.asarray(np.nan_to_num(rows / np.maximum(lengths, radius), posinf=0, neginf=0))
