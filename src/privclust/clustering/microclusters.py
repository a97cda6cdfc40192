"""Microclusters: weighted balls that stand in for many rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from privclust.clustering.hierarchy import cut, ward
from privclust.clustering.kmeans import group_means
from privclust.support.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Microclusters:
    centres: Floats
    counts: Floats
    radii: Floats
    """The root-mean-square distance from each centre to its rows."""
    errors: Floats
    """The root-mean-square distance to be expected from each centre to its rows' true mean."""
    count_errors: Floats
    """The standard deviation of each count."""

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, which: Ints | Mask) -> "Microclusters":
        return Microclusters(*(values[which] for values in vars(self).values()))

    def heaviest_first(self) -> "Microclusters":
        return self[np.argsort(-self.counts, kind="stable")]

    def merged(self, labels: Ints) -> "Microclusters":
        """One microcluster for each label."""
        counts = np.bincount(labels, self.counts).astype(np.float64)
        centres = group_means(self.centres, self.counts, labels)
        shares = self.counts / counts[labels]
        gaps = ((self.centres - centres[labels]) ** 2).sum(axis=1)
        radii = np.sqrt(np.bincount(labels, shares * (self.radii**2 + gaps)))
        # A wrong count also moves the mean, the more so the further out its microcluster lies.
        doubts = (shares * self.errors) ** 2 + gaps * (self.count_errors / counts[labels]) ** 2
        errors = np.sqrt(np.bincount(labels, doubts))
        count_errors = np.sqrt(np.bincount(labels, self.count_errors**2))
        return Microclusters(centres, counts, radii, errors, count_errors)

    def coarse_labels(self, most: int) -> Ints:
        """Groups of neighbouring microclusters, for steps that are quadratic in their number."""
        if len(self) <= most:
            return np.arange(len(self))
        return cut(ward(self.centres, self.counts), most)

    def coarsened(self, most: int) -> "Microclusters":
        return self if len(self) <= most else self.merged(self.coarse_labels(most))

    def silhouettes(self, partitions: Iterable[Ints], resolution: float = 0) -> Floats:
        """For each partition, the mean silhouette of the rows that these stand for: -1 to 1.

        No two rows count as nearer than the `resolution`.
        """
        spreads, places = self.radii**2, np.arange(len(self))
        gaps = cdist(self.centres, self.centres, "sqeuclidean")
        distances, found = np.sqrt(gaps + spreads + spreads[:, None]).clip(resolution), []
        for labels in partitions:
            shares = self.counts / np.bincount(labels, self.counts)[labels]
            to_cluster = csr_array((shares, (labels, places))) @ distances
            inside = to_cluster[labels, places]
            to_cluster[labels, places] = np.inf
            outside = to_cluster.min(axis=0) if labels.any() else inside
            scores = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-300)
            found.append(np.average(scores, weights=self.counts))
        return np.array(found)


def jitter_points(points: Floats, lengths: Floats, generator: np.random.Generator) -> Floats:
    """Each point moved at random, by about its length."""
    steps = generator.normal(size=points.shape) * (lengths / np.sqrt(points.shape[1]))[:, None]
    return np.asarray(np.clip(points + steps, -100, 200))
