"""Differentially private affinity propagation."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from privclust.clustering.affinity import Propagation, propagate
from privclust.clustering.hierarchy import ward
from privclust.clustering.microclusters import Microclusters
from privclust.model.parts import Summary
from privclust.publish.methods.choosing import choose_cut
from privclust.publish.methods.on_summary import GridMethod
from privclust.publish.methods.partition import Partition
from privclust.publish.summary.grow import MAX_MICROCLUSTERS
from privclust.support.checks import check_number

_MOST_TRIES = 6
_PATIENCE = 25  # unchanged iterations that count as convergence: certainty, against time
_STEP_DECAY = 0.7  # of the preference's search, as a power: precision, against range
_WIDEST_RATIO = 20  # of the two merge costs that the first preference lies between


@dataclass(frozen=True)
class Affinity(GridMethod):
    name = "affinity"
    grid_widths = (1, 2)  # in three columns, a grid is too coarse for many groups
    preference: float | None = None
    damping: float = 0.8
    max_iter: int = 300

    @property
    def _in_ranges(self) -> bool:
        return self.preference is not None

    def check(self) -> None:
        if self.preference is not None:
            check_number("preference", self.preference, above=-np.inf, below=0)
        check_number("damping", self.damping, above=0, below=1)
        check_number("max_iter", self.max_iter, above=0.5)

    def cluster(self, summary: Summary, generator: np.random.Generator) -> Partition:
        groups = summary.microclusters.coarse_labels(MAX_MICROCLUSTERS)
        micro = summary.microclusters.merged(groups)
        # A microcluster speaks for all its rows, so dense places make the better exemplars.
        similarity = -micro.counts[:, None] * cdist(micro.centres, micro.centres, "sqeuclidean")

        def run(preference: float) -> Propagation:
            np.fill_diagonal(similarity, preference)
            return propagate(similarity, self.damping, int(self.max_iter), patience=_PATIENCE)

        if self.preference is None:
            preference, best, scores = _search(micro, summary, run)
        else:
            preference, best, scores = self.preference, run(self.preference), []

        notes = []
        if not best.converged:
            notes.append(
                f"Affinity propagation had not converged after {best.iterations} iterations. "
                "Raise max_iter or damping; reclustering the release costs nothing."
            )
        exemplars = cdist(micro.centres[best.exemplars], summary.centers).argmin(axis=1)
        segments = Partition.of_microclusters(
            summary,
            best.labels[groups],
            notes,
            exemplars=exemplars.tolist(),
            iterations=best.iterations,
            scores=scores,
        )
        return replace(segments, chosen={"preference": preference})


def _search(
    micro: Microclusters, summary: Summary, run: Callable[[float], Propagation]
) -> tuple[float, Propagation, list[tuple[int, float]]]:
    """Ward's tree gives the number of clusters, and what one more or fewer is worth."""
    tree = ward(micro.centres, micro.counts)
    choice = choose_cut(micro, tree, summary)
    costs = np.append(tree[::-1, 2] ** 2 / 2, [0, 0])
    dearer, cheaper = costs[max(choice.clusters - 2, 0)], costs[choice.clusters - 1]
    price, step, tried = max(np.sqrt(dearer * max(cheaper, dearer / _WIDEST_RATIO)), 1e-9), 2.0, []
    for _ in range(_MOST_TRIES):
        result = run(-price)
        excess = len(result.exemplars) - choice.clusters
        tried.append((len(result.exemplars) < 2, not result.converged, abs(excess), price, result))
        if result.converged and not excess:
            break
        price, step = price * step ** (1 if excess > 0 else -1), step**_STEP_DECAY
    *_, price, best = min(tried, key=lambda each: each[:3])
    return -float(price), best, choice.scores
