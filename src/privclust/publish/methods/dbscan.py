"""Differentially private DBSCAN."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from privclust.model.parts import Summary
from privclust.publish.methods.on_summary import GridMethod, grid_notes
from privclust.publish.methods.partition import Partition
from privclust.publish.summary.neighbours import (
    dense_parts,
    touching_distance,
    within,
    without_steps,
)
from privclust.support.arrays import Ints
from privclust.support.checks import check_number


@dataclass(frozen=True)
class Dbscan(GridMethod):
    name = "dbscan"
    eps: float | None = None
    min_samples: float | None = None

    @property
    def _in_ranges(self) -> bool:
        return self.eps is not None

    def check(self) -> None:
        for name, value in (("eps", self.eps), ("min_samples", self.min_samples)):
            if value is not None:
                check_number(name, value, above=0)

    def cluster(self, summary: Summary, generator: np.random.Generator) -> Partition:
        micro, notes = summary.microclusters, grid_notes(summary)
        touching = touching_distance(summary)
        radius = self.eps or touching
        if self.min_samples is None:
            farthest = radius + touching
            closed = summary if self.eps else without_steps(summary)
            labels = dense_parts(closed, within(closed, radius), summary.least_cluster)
            labels = _attach_borders(closed, labels, farthest)
        else:
            from sklearn.cluster import DBSCAN  # slow to load, and seldom needed

            farthest = touching
            weights = np.minimum(micro.counts, self.min_samples) / self.min_samples
            labels = DBSCAN(radius, min_samples=1).fit_predict(micro.centres, sample_weight=weights)
        if labels.max() < 0:
            labels[micro.counts.argmax()] = 0
            notes.append(
                "No neighbourhood is dense enough, so only the heaviest microcluster is a cluster. "
                "Lower min_samples or raise eps; reclustering the release costs nothing."
            )
        return Partition.of_microclusters(summary, labels, notes, reach=farthest)


def _attach_borders(summary: Summary, labels: Ints, farthest: float) -> Ints:
    """Attach each unlabelled microcluster to the nearest labelled one, if that is near enough."""
    centres, inside = np.array(summary.centers), labels >= 0
    gaps, nearest = KDTree(centres[inside]).query(centres)
    return np.where(gaps <= farthest, labels[inside][nearest], -1)
