"""RBT, the rotation-based transformation of Oliveira and Zaïane."""

from typing import Any

import numpy as np

from privclust.protect.key import Key, copy_width
from privclust.protect.mapped import MappedCopy, Numbers
from privclust.protect.maps import pair_rotations
from privclust.support.arrays import Floats
from privclust.support.checks import sharing


@sharing(MappedCopy.__doc__)
class RBT(MappedCopy):
    """Rotates the scaled columns in secret pairs. Distances stay exact; a few known rows undo it.

    Examples
    --------
    >>> copy = RBT(scale=False).fit_transform([[0, 0], [3, 4]])
    >>> round(float(np.linalg.norm(copy[0] - copy[1])), 9)
    5.0
    """

    method = "rbt"

    def __init__(self, *, scale: bool = True, random_state: Any = None) -> None:
        self.scale = scale
        self.random_state = random_state

    def _key(self, numbers: Numbers, y: Any) -> Key:
        columns, _ = self._measure(numbers)
        matrix = pair_rotations(copy_width(self.method, len(columns)), self.random_state)
        return self._new_key(numbers, columns, matrix)

    def _map(self, points: Floats, generator: np.random.Generator) -> Floats:
        return np.asarray(points @ self._matrix[: points.shape[1]])

    def _discloses(self) -> tuple[str, ...]:
        return (
            f"Someone who knows {len(self.selected_) + 1:,} rows and finds them in the copy can "
            "recover every row exactly, without the key. Fewer can be enough.",
            "There is no noise, so equal rows stay equal.",
        )
