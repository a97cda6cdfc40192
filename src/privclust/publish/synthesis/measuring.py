"""The queries that make a population: pooled histograms, segments, and what lies within those."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import ndtri

from privclust.clustering.microclusters import Microclusters
from privclust.clustering.scaling import bent
from privclust.curator.curator import Answer, Curator
from privclust.curator.kernels import moments
from privclust.curator.queries.counts import Places
from privclust.curator.queries.sums import Scores
from privclust.errors import TooFewRowsError
from privclust.model.rules import Nearest
from privclust.model.space import Bounds, Category, Space
from privclust.privacy.allowance import COUNT_SHARE, Sensitivity
from privclust.publish import tuning
from privclust.publish.prepare.recorded import setting_aside
from privclust.publish.prepare.steps import Needs
from privclust.publish.summary.grow import grow
from privclust.publish.summary.search import Search
from privclust.publish.synthesis.denoising import bumps, raked, settled
from privclust.publish.synthesis.links import candidates, find_links
from privclust.publish.synthesis.margins import Margin
from privclust.publish.synthesis.population import Population
from privclust.support.arrays import Floats

_LEAST_SIGNAL = 15
_MOST_SEGMENTS = 64
_MOST_CELLS = 60_000
"""In all segments' histograms. Each takes time to make noisy."""
_MOST_PLACED = 32
_MOST_CORRELATED = 200


def needs_of(curator: Curator) -> Needs:
    def check_count(count: Answer) -> None:
        needed = max(_LEAST_SIGNAL / signal_of(curator, 1), 2 * count.deviation)
        if count.values[0] < needed:
            raise TooFewRowsError(
                f"The table is too small for a copy: at this epsilon, its columns need about "
                f"{needed:,.0f} records, and a noisy count, which spent {COUNT_SHARE:.0%} of "
                "the budget, found fewer. Use fewer columns, or raise epsilon."
            )

    return Needs(check_count=check_count, levels_suffice=True, least_filled=0.2)


def signal_of(curator: Curator, noisy_count: float) -> float:
    """The units, over the noise on a histogram of every column if all that is left bought it."""
    each = Sensitivity.of_counts(len(curator.schema.columns))
    return noisy_count / curator.allowance.deviation(each, curator.left)


def measure(curator: Curator, bounds: Mapping[str, Bounds], count: Answer) -> Population:
    columns, signal = curator.schema.columns, signal_of(curator, count.values[0])
    bins = tuning.COPY_BINS * int(np.clip(signal / tuning.FINE_SIGNAL, 1, 8))
    margins = [Margin.of(column, bounds.get(name), bins) for name, column in columns.items()]
    correlated = 1 < len(bounds) <= _MOST_CORRELATED and signal > 100
    linked = len(margins) > max(len(bounds), 1) and signal > 200
    pairing = linked * (tuning.SCREENING_WEIGHT + tuning.LINKS_WEIGHT)
    within = 1 + correlated * tuning.COPULA_WEIGHT + pairing
    unit = curator.left / (tuning.POOLED_WEIGHT + tuning.FINDING_WEIGHT + within)

    margins, pooled_noise = _pooled(curator, margins, count, tuning.POOLED_WEIGHT * unit)
    cells = sum(len(margin.coarse_shares) for margin in margins)
    wanted = min(tuning.COPY_SEGMENTS * math.sqrt(signal), signal / 15, _MOST_CELLS / cells)
    most = round(float(np.clip(wanted, 1, _MOST_SEGMENTS)))
    space, recorded = _space(curator, margins, bounds)
    search = Search(curator, space, recorded, within * unit, count)
    micro, _ = grow(search, most, most, reserve=False)
    labels = tuple(range(len(micro)))
    labeller = Nearest(space=space, anchors=micro.centres, labels=labels, segments=len(micro))

    pairs = candidates(margins, curator.generator) if linked else []
    cuts = tuple(margin.coarse_cuts for margin in margins)
    query = Places(positions=tuple(range(len(margins))), cuts=cuts, labeller=labeller)
    share = curator.left / (within - pairing * (not pairs))
    noisy, noise = curator.ask(query, share, "Segments' histograms")
    tables = np.split(noisy, np.cumsum(query.sizes)[:-1], axis=1)
    sizes = _sizes(tables, noise, micro, search.population)
    shares = [
        _shares(margin, table, noise, pooled_noise, sizes, _means(space, micro, at, margin))
        for at, (margin, table) in enumerate(zip(margins, tables, strict=True))
    ]
    correlations = None
    if correlated:
        share = tuning.COPULA_WEIGHT * unit if pairs else curator.left
        correlations = _correlations(curator, labeller, margins, shares, share)
    links = find_links(curator, margins, pairs, sizes, shares) if pairs else {}
    return Population(margins, sizes, shares, correlations, links, (pooled_noise, noise))


def _pooled(
    curator: Curator, margins: list[Margin], count: Answer, share: float
) -> tuple[list[Margin], float]:
    cuts = tuple(tuple(margin.cuts.tolist()) for margin in margins)
    query = Places(positions=tuple(range(len(margins))), cuts=cuts)
    (noisy,), deviation = curator.ask(query, share, "Columns' histograms")
    each = np.split(noisy, np.cumsum(query.sizes)[:-1])
    totals, weights = [own.sum() for own in each], 1 / (np.array(query.sizes) * deviation**2)
    total = np.average([*totals, *count.values], weights=[*weights, count.deviation**-2])
    for own in each:  # a complete column must not gain gaps
        own[-1] = own[-1] if own[-1] > 4 * deviation else -1e18
    measured = (m.measured(own, max(float(total), 1)) for m, own in zip(margins, each, strict=True))
    return list(measured), deviation


def _space(
    curator: Curator, margins: list[Margin], bounds: Mapping[str, Bounds]
) -> tuple[Space, list[float]]:
    """Every column takes part, outcomes too, since the copy is to keep how all of them relate."""
    numeric, recorded, categories = [], {}, []
    for at, (name, column) in enumerate(curator.schema.columns.items()):
        shares = margins[at].shares
        if column.categories:
            common = np.sort(np.argsort(-shares[:-1])[:_MOST_PLACED])
            weight = column.weight or tuning.COPY_LEVELS_WEIGHT
            categories.append(Category(name, at, len(shares) - 1, weight, tuple(common.tolist())))
        else:
            numeric.append(at)
            recorded[name] = 1 - float(shares[-1])
    axes = (each.axis for each in setting_aside(bounds, recorded, bool(categories)).values())
    return Space(tuple(numeric), tuple(axes), tuple(categories)), list(recorded.values())


def _sizes(tables: list[Floats], noise: float, micro: Microclusters, population: float) -> Floats:
    """Each histogram adds up to its segment's size."""
    weights = [1 / (table.shape[1] * noise**2) for table in tables]
    weights.append(1 / np.mean(micro.count_errors**2 + (0.3 * micro.counts) ** 2))
    sizes = np.average([*(table.sum(axis=1) for table in tables), micro.counts], 0, weights)
    return np.asarray(sizes.clip(1) * max(population, 1) / sizes.clip(1).sum())


def _means(space: Space, micro: Microclusters, at: int, margin: Margin) -> tuple[Floats, Floats]:
    """What the search says of a column's means, from 0 to 1, and how far that can be trusted."""
    if margin.levels or not space.extent[axis := space.numeric.index(at)]:
        return np.zeros(len(micro)), np.full(len(micro), np.inf)
    start, end = bent(margin.ends[[0, -1]], margin.knee)
    means = (bent(space.values(micro.centres)[:, axis], margin.knee) - start) / (end - start)
    errors = np.hypot(micro.errors, tuning.CENTRE_DRIFT * micro.radii) / math.sqrt(space.width)
    return means, errors / space.extent[axis] + 0.005


def _shares(
    margin: Margin,
    noisy: Floats,
    noise: float,
    pooled_noise: float,
    sizes: Floats,
    means: tuple[Floats, Floats],
) -> Floats:
    pooled = margin.coarse_shares
    expected = np.outer(sizes, pooled)
    if not margin.levels:
        filled = sizes * (1 - pooled[-1])
        shapes = bumps(noisy[:, :-1], noise, filled, pooled[:-1], margin.coarse_places, means)
        expected[:, :-1] = filled[:, None] * (0.998 * shapes + 0.002 * pooled[:-1])
    counts = settled(noisy, noise, expected) * (pooled > 0)
    # A bin that few segments share is known better from those than from the pooled histogram.
    ours = noise**2 * (np.minimum(counts / noise, 1) + 0.1).sum(axis=0)
    theirs = pooled_noise**2 * np.bincount(margin.groups)
    totals = (theirs * counts.sum(axis=0) + ours * pooled * sizes.sum()) / (ours + theirs)
    return raked(counts, sizes, totals * sizes.sum() / totals.sum()) / sizes[:, None]


def _correlations(
    curator: Curator, labeller: Nearest, margins: list[Margin], shares: list[Floats], share: float
) -> Floats:
    numeric, scores = labeller.space.numeric, []
    for at in numeric:
        own = shares[at][:, :-1] / (shares[at][:, :-1].sum(axis=1, keepdims=True) + 1e-12)
        normal = ndtri(np.clip(own.cumsum(axis=1) - own / 2, 0.01, 0.99))
        scores.append(np.pad(normal - (normal * own).sum(axis=1, keepdims=True), ((0, 0), (0, 1))))
    cuts = tuple(margins[at].coarse_cuts for at in numeric)
    query = Scores(positions=numeric, cuts=cuts, labeller=labeller, scores=np.hstack(scores))
    noisy, deviation = curator.ask(query, share, "Correlations")
    products, width = moments.matrix(noisy, len(numeric)), len(numeric)
    noise = deviation / moments.LENGTH**2 / moments.OFF_DIAGONAL
    apart = ~np.eye(width, dtype=bool)
    products[apart] *= max(1 - noise**2 / max(float(np.mean(products[apart] ** 2)), 1e-12), 0)
    values, vectors = np.linalg.eigh(products)
    values = values.clip(1e-9) / values.clip(1e-9).sum()
    # Directions alone understate the longer axes by about this much.
    covariances = (vectors * np.maximum(values * (1 + 2 * values), 0.02 / width)) @ vectors.T
    spreads = np.sqrt(covariances.diagonal())
    return np.asarray(covariances / np.outer(spreads, spreads))
