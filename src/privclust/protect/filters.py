"""RPPP's row filters: which rows are ordinary enough to go into the copy."""

import numpy as np

from privclust.support.arrays import Floats, Mask

FILTERS = ("moderate", "strict", "none", "moderate-any", "strict-any")


def passes(z_scores: Floats, name: str) -> Mask:
    """`moderate` drops rows beyond 2σ, and `strict` those at 1σ or more.

    A row is judged by its root mean square, or with `-any` by its most extreme column.

    >>> z_scores = np.array([[0.0, 0.5], [0.0, 2.5]])
    >>> passes(z_scores, "moderate").tolist(), passes(z_scores, "moderate-any").tolist()
    ([True, True], [True, False])
    """
    if name == "none":
        return np.ones(len(z_scores), bool)
    squares = z_scores**2
    distance = squares.max(axis=1) if name.endswith("-any") else squares.mean(axis=1)
    # Rounded, since a balanced yes-or-no column puts every row exactly on the edge.
    distance = distance.round(9)
    return np.asarray(distance < 1 if name.startswith("strict") else distance <= 4)
