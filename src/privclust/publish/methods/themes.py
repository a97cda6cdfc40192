"""k-means on a single column of sets, whose segments are its themes."""

from dataclasses import dataclass

import numpy as np

from privclust.clustering.microclusters import Microclusters
from privclust.errors import ParameterError
from privclust.model.parts import Summary
from privclust.publish.items.themes import find_themes
from privclust.publish.methods.base import Method
from privclust.publish.methods.partition import Partition
from privclust.publish.prepare.steps import Needs, Prepared
from privclust.schema.columns import Columns
from privclust.schema.themes import MOST_THEMES

_RADIUS = 0.3  # of a theme, in its column's extent; only stand-ins and maps use it


@dataclass(frozen=True)
class ByThemes(Method):
    name = "kmeans"
    n_clusters: int | None = None

    def check(self) -> None:
        if (self.n_clusters or 0) > MOST_THEMES:
            raise ParameterError(f"Items give at most {MOST_THEMES} segments. Ask for fewer.")

    def needs(self, columns: Columns) -> Needs:
        self.check()
        return Needs(gaussian=True)

    def find(self, prepared: Prepared, reserved: float) -> Partition:
        share = prepared.curator.left - reserved
        ((sizes, error, evident),) = find_themes(prepared, self.n_clusters, share).values()
        (direction,), ones = prepared.space.directions, np.ones(len(sizes))
        corners, radii = direction.extent * np.diag(ones), _RADIUS * direction.extent * ones
        clusters = Microclusters(corners, sizes, radii, 0 * ones, error * ones)
        note = (
            f"The pairs of items give evidence of {evident} of the {len(sizes)} themes at this ε, "
            "so others may be parts of one."
            if evident > 1
            else "No items go together by more than the noise, so the table shows no themes."
        )
        notes = (note,) if evident < max(len(sizes), 2) else ()
        return Partition(clusters, Summary.of(clusters), notes)
