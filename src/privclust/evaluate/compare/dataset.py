"""The rows that every method is tried on, and the plain clustering that they are set against."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics import silhouette_score

from privclust.clustering.kmeans import row_kmeans
from privclust.errors import TableError
from privclust.privacy.guarantee import Unit
from privclust.support.arrays import Floats, Ints

LEAST_ROWS = 50
MOST_CLASSES = 50
_CHOICES = range(2, 9)
_SILHOUETTE_ROWS = 2000


@dataclass(frozen=True)
class Dataset:
    points: Floats
    """Complete, and in the unit cube, which the private methods are given as their bounds."""
    truth: Ints | None
    clusters: int
    reference: Ints
    """The labels of plain k-means."""
    unit: Unit = "row"

    @classmethod
    def of(
        cls, points: Floats, truth: Ints | None, clusters: int | None = None, unit: Unit = "row"
    ) -> Self:
        """Without `clusters`, there is one for each class, or else the silhouette chooses."""
        if len(points) < LEAST_ROWS:
            raise TableError(
                f"{len(points):,} usable row(s) are too few to compare methods on. "
                f"Give at least {LEAST_ROWS}."
            )
        if truth is not None:
            classes = len(np.unique(truth))
            if not 2 <= classes <= MOST_CLASSES:
                raise TableError(
                    f"The label takes {classes:,} value(s) in the rows compared, and must take "
                    f"2 to {MOST_CLASSES}. Give another --label, or none."
                )
            clusters = clusters or classes
        distinct = len(np.unique(points, axis=0))
        if distinct < (clusters or 2):
            raise TableError(
                f"{distinct:,} distinct row(s) cannot make {clusters or 2:,} clusters. "
                "Use columns that vary more, or a smaller -k."
            )
        clusters = clusters or max(_CHOICES[: distinct - 1], key=lambda k: _silhouette(points, k))
        return cls(points, truth, clusters, _plain(points, clusters), unit)


def _plain(points: Floats, clusters: int) -> Ints:
    return row_kmeans(points, clusters, np.random.default_rng(0))[0]


def _silhouette(points: Floats, clusters: int) -> float:
    points = points[:: -(-len(points) // _SILHOUETTE_ROWS)]
    labels = _plain(points, clusters)
    return float(silhouette_score(points, labels)) if np.ptp(labels) else -1.0
