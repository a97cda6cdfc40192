"""Differentially private DBSCAN."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import DBSCAN

from privclust.estimators.docstrings import ATTRIBUTES, PARAMETERS
from privclust.model.parts import Summary
from privclust.publish.methods.on_summary import ShapeClusterer, lacks_grid
from privclust.publish.methods.partition import Segments
from privclust.publish.summary.neighbours import dense_parts, touching_distance, within
from privclust.support.arrays import Ints
from privclust.support.checks import check_number, sharing


@sharing(PARAMETERS, ATTRIBUTES)
@dataclass(eq=False, repr=False)
class PrivateDBSCAN(ShapeClusterer):
    """Density-based clustering under differential privacy. Rows far from any cluster get -1.

    Parameters
    ----------
    eps : float or None, default=None
        The radius of a neighbourhood, where each column's bounds are 1 apart. It is not the
        privacy budget. None takes the microclusters that touch.
    min_samples : float or None, default=None
        How many units a neighbourhood must hold for its microcluster to be a core. None sets a
        threshold for each cluster, from the valley of density around it.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(20_000, noise=0.05, random_state=0)
    >>> model = PrivateDBSCAN(bounds=([-1.5, -1], [2.5, 1.5])).fit(X)
    >>> model.n_clusters_, model.predict([[2.4, 1.4]]).tolist()
    (2, [-1])
    """

    method = "dbscan"
    _: KW_ONLY
    eps: float | None = None
    min_samples: float | None = None

    @property
    def _in_ranges(self) -> bool:
        return self.eps is not None

    def _check_method(self) -> None:
        for name, value in (("eps", self.eps), ("min_samples", self.min_samples)):
            if value is not None:
                check_number(name, value, above=0)

    def _cluster(self, summary: Summary, generator: np.random.Generator) -> Segments:
        micro, notes = summary.cells, lacks_grid(summary)
        touching = touching_distance(summary)
        radius = self.eps or touching
        if self.min_samples is None:
            reach = radius + touching
            labels = dense_parts(summary, within(summary, radius), summary.least_cluster)
            labels = _with_borders(summary, labels, reach)
        else:
            reach = touching
            weights = np.minimum(micro.counts, self.min_samples) / self.min_samples
            labels = DBSCAN(radius, min_samples=1).fit_predict(micro.centres, sample_weight=weights)
        if labels.max() < 0:
            labels[micro.counts.argmax()] = 0
            notes.append(
                "No neighbourhood is dense enough, so only the heaviest microcluster is a cluster. "
                "Lower min_samples or raise eps; reclustering the release costs nothing."
            )
        return Segments.of_microclusters(summary, labels, notes, reach=reach)


def _with_borders(summary: Summary, labels: Ints, reach: float) -> Ints:
    """Attach each unlabelled microcluster to the nearest labelled one within reach."""
    centres, inside = np.array(summary.centers), labels >= 0
    gaps, nearest = KDTree(centres[inside]).query(centres)
    return np.where(gaps <= reach, labels[inside][nearest], -1)
