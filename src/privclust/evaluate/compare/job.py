"""The user's own job, as `privclust cluster` would run it: its columns, its size and its space."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from privclust.curator.curator import Curator
from privclust.evaluate.preview.crowd import Crowd, recoded
from privclust.evaluate.preview.stand_in import StandIn
from privclust.model.space import Space
from privclust.publish.methods.kmeans import KMeans
from privclust.publish.prepare.steps import prepare
from privclust.schema.columns import Columns
from privclust.support.arrays import Floats
from privclust.tables.table import Table

# For the space: so little noise that bounds are found, yet enough that a lone far row is clipped.
_AMPLE_EPSILON, _AMPLE_SIGNAL = 10, 20_000


@dataclass(frozen=True)
class Job:
    stand_in: StandIn
    space: Space
    """With the bounds, scales and levels that a run finds for itself when it has ample budget."""
    columns: Columns
    """Those of `space`."""

    @classmethod
    def of(cls, table: Table, clusters: int | None) -> Self:
        # As many people as the table has, for which only the ratio matters.
        stand_in = StandIn.like(table, own=1, people=1, clusters=clusters)
        generator = np.random.default_rng(0)
        crowd = Crowd(stand_in.known, stand_in.draw(generator), generator)
        epsilon = max(_AMPLE_EPSILON, _AMPLE_SIGNAL / stand_in.units)
        curator = crowd.curator(stand_in.schema, epsilon, None)
        prepared = prepare(curator, KMeans(clusters).needs(curator.schema.columns))
        return cls(stand_in, prepared.space, curator.schema.columns)

    @property
    def known(self) -> Columns:
        """The columns with every level, by which the table's rows are coded."""
        return self.stand_in.known

    def curator(self, epsilon: float) -> Curator:
        """With real noise, at the size of the whole table."""
        generator = np.random.default_rng()
        crowd = Crowd(self.known, self.stand_in.draw(generator), generator)
        return crowd.curator(self.stand_in.schema, epsilon, None, seeded=False)

    def place(self, rows: Floats, columns: Columns) -> Floats:
        """Rows that are coded by `columns`, as points of the space. A missing cell stays so."""
        return self.space.tiles(recoded(rows, columns, self.columns)).points.astype(np.float64)
