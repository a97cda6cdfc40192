"""The queries that leave out whoever has no clustered value."""

import numpy as np

from privclust.curator.kernels.offsets import cut_offsets
from privclust.curator.queries.base import Block, OfPoints
from privclust.curator.queries.sums import Offsets
from privclust.privacy.allowance import Sensitivity
from privclust.support.arrays import Ints


class PlacedCount(OfPoints):
    @property
    def sensitivity(self) -> Sensitivity:
        return Sensitivity.of_counts(1)

    @property
    def shape(self) -> tuple[int, ...]:
        return (1,)

    def tally(self, block: Block) -> Ints:
        return np.array([block.points.rows - len(block.points.blank)])


class PlacedOffsets(Offsets):
    """In plain Offsets, such a unit counts for the first centre, as all are equally near it."""

    def tally(self, block: Block) -> Ints:
        points = block.points
        sums = cut_offsets(points, self.centres, self.reaches, self.pure, points.blank)
        sums[:, -1] *= self.count_weight
        return sums
