"""Differentially private affinity propagation."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.spatial.distance import cdist

from privclust.clustering.affinity import Propagation, propagate
from privclust.parameters import check_number
from privclust.publish.on_summary import SummaryClusterer
from privclust.publish.segments import MOST_CHOSEN_CLUSTERS, Segments
from privclust.publish.summary import MAX_MICROCLUSTERS
from privclust.release import Summary


@dataclass(eq=False, repr=False)
class PrivateAffinityPropagation(SummaryClusterer):
    """Affinity propagation under differential privacy. Its exemplars are never rows.

    Parameters
    ----------
    preference : float or None
        Minus the price of a cluster, in the squared distances of rows to their exemplars, where
        each column's bounds are 1 apart. None tries a range and keeps the best silhouette.
    damping : float
        How much of each message is kept from one iteration to the next.
    max_iter : int
        When to give up. The release says if that happened.

    The other parameters, and the attributes, are those of `PrivateKMeans`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(20_000, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> PrivateAffinityPropagation(bounds=(-5, 15)).fit(X).n_clusters_
    3
    """

    method = "affinity"
    _: KW_ONLY
    preference: float | None = None
    damping: float = 0.8
    max_iter: int = 300

    @property
    def n_iter_(self) -> int | None:
        return self.release_.iterations

    def _check_method(self) -> None:
        if self.preference is not None:
            check_number("preference", self.preference, above=-np.inf, below=0)
        check_number("damping", self.damping, above=0, below=1)
        check_number("max_iter", self.max_iter, above=0.5)

    def _cluster(self, summary: Summary, generator: np.random.Generator) -> Segments:
        groups = summary.cells.coarse_labels(MAX_MICROCLUSTERS)
        micro = summary.cells.merged(groups)
        # A microcluster speaks for all its rows, so dense places make the better exemplars.
        similarity = -micro.counts[:, None] * cdist(micro.centres, micro.centres, "sqeuclidean")
        single = min(similarity.sum(axis=0).max(), -1e-9)
        sweep = single * np.geomspace(0.6, 2e-4, 20)

        results = []
        for preference in sweep if self.preference is None else [self.preference]:
            np.fill_diagonal(similarity, preference)
            results.append(propagate(similarity, self.damping, int(self.max_iter), patience=25))
            if len(results[-1].exemplars) > MOST_CHOSEN_CLUSTERS and results[-1].converged:
                break

        def merit(result: Propagation) -> tuple[bool, bool, float]:
            sizes = np.bincount(result.labels, micro.counts) / summary.least_cluster
            score = micro.silhouette(result.labels) - np.maximum(1 - sizes, 0).mean()
            return len(result.exemplars) > 1, result.converged, score

        best = max(results, key=merit)
        notes = []
        if not best.converged:
            notes.append(
                f"Affinity propagation had not converged after {best.iterations} iterations. "
                "Raise max_iter or damping; reclustering the release costs nothing."
            )
        exemplars = cdist(micro.centres[best.exemplars], summary.centers).argmin(axis=1)
        return Segments.of_microclusters(
            summary,
            best.labels[groups],
            notes,
            exemplars=exemplars.tolist(),
            iterations=best.iterations,
        )
