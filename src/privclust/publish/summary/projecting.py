"""On a wide table, the directions that the rows spread in. A search along those is less noisy."""

import math
from dataclasses import replace

import numpy as np

from privclust.clustering.microclusters import Microclusters
from privclust.clustering.projection import Projection
from privclust.curator.kernels import moments
from privclust.curator.queries.sums import Moments
from privclust.publish.summary.search import Search

_WIDTHS = range(48, 1025)
_PROJECTION_SIGNAL = 4  # for each cluster; with more, all directions can be searched
_PROJECTION_SHARE = 0.15  # of the search: good directions, against a good search along them
_PROJECTION_EDGE = 0.92  # a kept direction's least variance, over the most that noise would give
_MOST_NOISE = 0.05  # of the variance; with more, no direction would stand out
_LEAST_RECORDED = 0.7  # in sparser columns, the gaps would set the directions
_MIDDLE_SHARE = 0.015  # of the search, for each round that finds the mean


def project_search(search: Search, whole: Microclusters, clusters: int) -> Microclusters:
    """`whole` is the table as one microcluster. The search is narrowed if that is worthwhile."""
    curator, width, population = search.curator, len(search.extent), max(search.population, 1)
    share, unit = _PROJECTION_SHARE * search.left, moments.LENGTH**2 * population
    noise = (
        curator.allowance.deviation(moments.sensitivity(width), share) / moments.OFF_DIAGONAL / unit
    )
    # The largest eigenvalue of noise alone, as a share of the rows' variance.
    edge = 2 * noise * math.sqrt(width)
    starved = population < _PROJECTION_SIGNAL * clusters * search.precision(search.left).offset
    if (
        search.width not in _WIDTHS
        or not starved
        or edge > _MOST_NOISE
        or search.recorded.min() < _LEAST_RECORDED
    ):
        return whole
    for step in (1, 2):
        whole = search.measure(whole, _MIDDLE_SHARE * search.left, f"Middle, round {step}")
    query = Moments(space=search.space, centre=whole.centres[0])
    noisy = moments.matrix(curator.ask(query, share, "Directions").values, width)
    values, vectors = np.linalg.eigh(noisy / population)
    kept = values > _PROJECTION_EDGE * edge + 1 / width
    if kept.sum() < 2:
        return whole
    directions = tuple(map(tuple, vectors.T[kept].tolist()))
    search.narrow(Projection(tuple(whole.centres[0].tolist()), directions))
    held = float(np.clip(np.sum(values[kept] - noise**2 * width / values[kept]), 0.05, 1))
    search.unseen = float(whole.radii[0]) * math.sqrt(1 - held)
    return replace(whole, radii=whole.radii * math.sqrt(held))
