"""What a method makes of the noisy cells, and the release that states it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from privclust.clustering.cells import Cells
from privclust.privacy.guarantee import Guarantee
from privclust.release import Bounds, Release, Summary
from privclust.release.parts import MARGIN
from privclust.release.space import Space, numeric_names
from privclust.tables.schema import Schema


@dataclass(frozen=True)
class Segments:
    clusters: Cells
    summary: Cells
    notes: tuple[str, ...] = ()

    def release(
        self,
        method: str,
        schema: Schema,
        bounds: list[Bounds],
        notes: Sequence[str],
        guarantee: Guarantee,
    ) -> Release:
        space, clusters = Space.of(schema.columns, bounds), self.clusters
        per_column = clusters.errors / math.sqrt(space.width)
        shares_of_range = np.minimum(MARGIN * per_column, 1)
        return Release(
            method=method,
            columns=numeric_names(schema.columns),
            centers=space.values(clusters.centres).tolist(),
            margins=np.outer(shares_of_range, [b.upper - b.lower for b in bounds]).tolist(),
            sizes=np.rint(clusters.counts).astype(int).tolist(),
            size_margins=(MARGIN * clusters.count_errors).tolist(),
            notes=(*notes, *self.notes),
            guarantee=guarantee,
            bounds=bounds,
            schema=schema,
            center_levels={name: v.tolist() for name, v in space.levels(clusters.centres).items()},
            summary=Summary.of(self.summary),
        )
