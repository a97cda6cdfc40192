"""k-means on rounded rows, where the rounding must not decide a tie."""

import numpy as np
from scipy.spatial.distance import cdist

from privclust.arrays import Floats, Ints
from privclust.clustering.kmeans import row_kmeans

_BLOCK_PAIRS = 2**18


def kmeans_from(
    rows: Floats, start: Floats, generator: np.random.Generator, max_iter: int, slack: float
) -> tuple[Ints, Floats, int]:
    """`row_kmeans`, but a row tied within `slack` between starts joins the first."""
    firsts, tied = [], False
    for block in np.array_split(rows, len(rows) * len(start) // _BLOCK_PAIRS + 1):
        distances = cdist(start, block)
        near = distances <= distances.min(axis=0) + slack
        firsts.append(near.argmax(axis=0))
        tied |= near.sum() > len(block)
    labels = np.concatenate(firsts)
    counts = np.bincount(labels, minlength=len(start))
    if not (tied and counts.all() and max_iter > 1):
        return row_kmeans(rows, len(start), generator, start, max_iter)
    means = np.column_stack([np.bincount(labels, column) / counts for column in rows.T])
    labels, centres, iterations = row_kmeans(rows, len(start), generator, means, max_iter - 1)
    return labels, centres, iterations + 1
