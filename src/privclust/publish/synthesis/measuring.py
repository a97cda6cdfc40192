"""The queries that make a population: pooled histograms, segments, and what lies within those."""

import math
from collections.abc import Mapping
from dataclasses import replace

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
from privclust.publish.prepare.levels import MOST_PLACED
from privclust.publish.prepare.recorded import set_aside_sparse
from privclust.publish.prepare.steps import Needs
from privclust.publish.summary.grow import grow
from privclust.publish.summary.search import Search
from privclust.publish.synthesis.denoising import denoise_counts, fit_bumps, rake_counts
from privclust.publish.synthesis.links import LINKS_WEIGHT, SCREENING_WEIGHT, candidates, find_links
from privclust.publish.synthesis.margins import COARSE_BINS, Marginal
from privclust.publish.synthesis.outcomes import fit_outcome, modelled_outcomes
from privclust.publish.synthesis.population import Population
from privclust.support.arrays import Floats

_LEAST_SIGNAL = 15  # for each segment
_MOST_SEGMENTS = 64
_MOST_BINS = 60_000
"""In all segments' histograms. Each takes time to make noisy."""
_MOST_CORRELATED = 200
_COPY_SEGMENTS = 1.0  # times the root of the signal: following the shape, against noise in each
_FINE_SIGNAL = 200  # for each further COARSE_BINS bins of a whole column
_CENTRE_DRIFT = 0.1  # in radii, how far a segment's mean may lie from the search's centre
_LEVELS_APART = 0.35  # in finding segments, unless the schema says: levels, against numbers
# Each step's share of the budget, beside 1 for the segments' histograms:
_POOLED_WEIGHT, _FINDING_WEIGHT, _COPULA_WEIGHT = 0.4, 0.55, 0.12
_COPULA_SIGNAL = 100  # with less, correlations are not worth their share
_LINKS_SIGNAL = 200  # the same, for pairs of columns
_LEAST_FILLED = 0.2  # of a declared range: wasted bins, against cut tails
_SURE_GAPS = 4  # in noise deviations: false missing values, against lost ones
_OUTCOME_SHARE, _MOST_FOR_OUTCOMES = 0.35, 0.5  # true regressions, against the other columns
_OUTCOME_BINS, _FITTED_LINES = 40, 20_000  # a close fit, against time
_AMOUNT_SIGNAL = 150  # the values above zero over the noise, for a mean within a fifth
_AGAIN = 0.1, 1.2  # times the histograms' share, the least and most for counting amounts again
_SIZE_DRIFT = 0.3  # how far a segment's size may lie from the search's count


def needs_of(curator: Curator) -> Needs:
    def check_count(count: Answer) -> None:
        needed = max(_LEAST_SIGNAL / signal_of(curator, 1), 2 * count.deviation)
        if count.values[0] < needed:
            raise TooFewRowsError(
                f"The table is too small for a copy: at this epsilon, its columns need about "
                f"{needed:,.0f} records, and a noisy count, which spent {COUNT_SHARE:.0%} of "
                "the budget, found fewer. Use fewer columns, or raise epsilon."
            )

    return Needs(check_count=check_count, levels_suffice=True, least_filled=_LEAST_FILLED)


def signal_of(curator: Curator, noisy_count: float) -> float:
    """The units, over the noise on a histogram of every column if all that is left bought it."""
    each = Sensitivity.of_counts(len(curator.schema.columns))
    return noisy_count / curator.allowance.deviation(each, curator.left)


def measure(
    curator: Curator, bounds: Mapping[str, Bounds], count: Answer
) -> tuple[Population, dict[str, Bounds]]:
    """And the bounds that its values lie within."""
    columns, signal = curator.schema.columns, signal_of(curator, count.values[0])
    names, modelled = list(columns), modelled_outcomes(columns)
    own = [at for at, name in enumerate(names) if name not in modelled]
    numbers = sum(names[at] in bounds for at in own)
    correlated = 1 < numbers <= _MOST_CORRELATED and signal > _COPULA_SIGNAL
    linked = len(own) > max(numbers, 1) and signal > _LINKS_SIGNAL
    pairing = linked * (SCREENING_WEIGHT + LINKS_WEIGHT)
    within = 1 + correlated * _COPULA_WEIGHT + pairing
    kept = curator.left * min(_OUTCOME_SHARE * math.sqrt(len(modelled)), _MOST_FOR_OUTCOMES)

    fine = COARSE_BINS * int(np.clip(signal / _FINE_SIGNAL, 1, 8))
    bins = {name: min(fine, _OUTCOME_BINS) if name in modelled else fine for name in names}
    share = (curator.left - kept) * _POOLED_WEIGHT / (_POOLED_WEIGHT + _FINDING_WEIGHT + within)
    every, bounds, pooled_noise = _measure_marginals(curator, bounds, bins, count, share)
    margins, unit = [every[at] for at in own], (curator.left - kept) / (_FINDING_WEIGHT + within)
    all_bins = sum(len(margin.coarse_shares) for margin in margins)
    wanted = min(_COPY_SEGMENTS * math.sqrt(signal), signal / _LEAST_SIGNAL, _MOST_BINS / all_bins)
    most = round(float(np.clip(wanted, 1, _MOST_SEGMENTS)))
    space, recorded = _space(curator, dict(zip(own, margins, strict=True)), bounds)
    search = Search(curator, space, recorded, within * unit + kept, count, blanks_apart=False)
    micro, _ = grow(search, most, most, reserve=False)
    labels = tuple(range(len(micro)))
    labeller = Nearest(space=space, anchors=micro.centres, labels=labels, segments=len(micro))

    pairs = candidates(margins, curator.generator) if linked else []
    cuts = tuple(margin.coarse_cuts for margin in margins)
    query = Places(positions=tuple(own), cuts=cuts, labeller=labeller)
    share = (curator.left - kept) / (within - pairing * (not pairs))
    noisy, noise = curator.ask(query, share, "Segments' histograms")
    tables = np.split(noisy, np.cumsum(query.sizes)[:-1], axis=1)
    sizes = _sizes(tables, noise, micro, search.population)
    shares = [
        _shares(margin, table, noise, pooled_noise, sizes, _means(space, micro, at, margin))
        for at, margin, table in zip(own, margins, tables, strict=True)
    ]
    correlations = None
    if correlated:
        share = _COPULA_WEIGHT * unit if pairs else curator.left - kept
        correlations = _correlations(curator, labeller, margins, shares, share)
    links = (
        find_links(curator, own, margins, pairs, sizes, shares, curator.left - kept)
        if pairs
        else {}
    )
    found = Population(margins, sizes, shares, correlations, links, (pooled_noise, noise), own)
    for left, name in zip(range(len(modelled), 0, -1), modelled, strict=True):
        lines, positions = (
            found.lines(_FITTED_LINES, curator.generator),
            [*found.positions, names.index(name)],
        )
        known = [every[at] for at in positions]
        outcome = fit_outcome(curator, positions, known, lines, sizes.sum(), curator.left / left)
        found = replace(found, positions=positions, outcomes=[*found.outcomes, outcome])
    return found, bounds


def _measure_marginals(
    curator: Curator,
    bounds: Mapping[str, Bounds],
    bins: Mapping[str, int],
    count: Answer,
    share: float,
) -> tuple[list[Marginal], dict[str, Bounds], float]:
    """An amount is counted again, with bounds on a log scale."""
    columns, bounds = curator.schema.columns, dict(bounds)

    def counted(names: list[str], share: float) -> tuple[dict[str, Marginal], float]:
        margins = [Marginal.of(columns[name], bounds.get(name), bins[name]) for name in names]
        cuts = tuple(tuple(margin.cuts.tolist()) for margin in margins)
        query = Places(positions=tuple(map(list(columns).index, names)), cuts=cuts)
        (noisy,), deviation = curator.ask(query, share, "Columns' histograms")
        each = np.split(noisy, np.cumsum(query.sizes)[:-1])
        totals, weights = [own.sum() for own in each], 1 / (np.array(query.sizes) * deviation**2)
        total = np.average([*totals, *count.values], weights=[*weights, count.deviation**-2])
        for own in each:  # a complete column must not gain gaps
            own[-1] = own[-1] if own[-1] > _SURE_GAPS * deviation else -1e18
        found = zip(names, margins, each, strict=True)
        return {
            n: m.measured(own, deviation, max(float(total), 1)) for n, m, own in found
        }, deviation

    margins, deviation = counted(list(columns), share)
    noise = deviation / max(count.values[0], 1)
    found = {name: margins[name].as_amount(own, noise) for name, own in bounds.items()}
    if amounts := {name: own for name, own in found.items() if own}:
        fewest = min(margins[name].shares[1:-1].sum() for name in amounts)
        needed = len(amounts) / len(columns) * (_AMOUNT_SIGNAL * noise / fewest) ** 2
        bounds |= amounts
        bins = {name: bins[name] if needed < _AGAIN[0] else COARSE_BINS for name in amounts}
        margins |= counted(list(amounts), share * float(np.clip(needed, *_AGAIN)))[0]
    return list(margins.values()), bounds, deviation


def _space(
    curator: Curator, margins: Mapping[int, Marginal], bounds: Mapping[str, Bounds]
) -> tuple[Space, list[float]]:
    """All these columns take part, since the copy is to keep how they relate."""
    numeric, recorded, categories = [], {}, []
    columns = list(curator.schema.columns.items())
    for at, margin in margins.items():
        (name, column), shares = columns[at], margin.shares
        if margin.levels:
            common = tuple(np.sort(np.argsort(-shares[:-1])[:MOST_PLACED]).tolist())
            weight = column.weight or _LEVELS_APART
            categories.append(Category(name, at, len(shares) - 1, weight, common))
        else:
            numeric.append(at)
            recorded[name] = 1 - float(shares[-1])
    own = set_aside_sparse({name: bounds[name] for name in recorded}, recorded, bool(categories))
    axes = tuple(each.axis for each in own.values())
    return Space(tuple(numeric), axes, tuple(categories)), list(recorded.values())


def _sizes(tables: list[Floats], noise: float, micro: Microclusters, population: float) -> Floats:
    """Each histogram adds up to its segment's size."""
    weights = [1 / (table.shape[1] * noise**2) for table in tables]
    weights.append(1 / np.mean(micro.count_errors**2 + (_SIZE_DRIFT * micro.counts) ** 2))
    sizes = np.average([*(table.sum(axis=1) for table in tables), micro.counts], 0, weights)
    return np.asarray(sizes.clip(1) * max(population, 1) / sizes.clip(1).sum())


def _means(space: Space, micro: Microclusters, at: int, margin: Marginal) -> tuple[Floats, Floats]:
    """What the search says of a column's means, from 0 to 1, and how far that can be trusted."""
    if margin.levels or not space.extent[axis := space.numeric.index(at)]:
        return np.zeros(len(micro)), np.full(len(micro), np.inf)
    start, end = bent(margin.ends[[0, -1]], margin.knee)
    means = (bent(space.values(micro.centres)[:, axis], margin.knee) - start) / (end - start)
    errors = np.hypot(micro.errors, _CENTRE_DRIFT * micro.radii) / math.sqrt(space.width)
    return means, errors / space.extent[axis] + 0.005


def _shares(
    margin: Marginal,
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
        shapes = fit_bumps(noisy[:, :-1], noise, filled, pooled[:-1], margin.coarse_places, means)
        expected[:, :-1] = filled[:, None] * (0.998 * shapes + 0.002 * pooled[:-1])
    counts = denoise_counts(noisy, noise, expected) * (pooled > 0)
    # A bin that few segments share is known better from those than from the pooled histogram.
    ours = noise**2 * (np.minimum(counts / noise, 1) + 0.1).sum(axis=0)
    theirs = pooled_noise**2 * np.bincount(margin.groups)
    totals = (theirs * counts.sum(axis=0) + ours * pooled * sizes.sum()) / (ours + theirs)
    totals = pooled * sizes.sum() if margin.knee else totals  # whose thin tail was smoothed
    # The one count of missing cells is surer than the sum of many thin bins.
    missing = min(totals[-1], sizes.sum())
    totals = np.append(totals[:-1] * (sizes.sum() - missing) / (totals[:-1].sum() or 1), missing)
    return rake_counts(counts, sizes, totals) / sizes[:, None]


def _correlations(
    curator: Curator, labeller: Nearest, margins: list[Marginal], shares: list[Floats], share: float
) -> Floats:
    numeric, scores = [at for at, margin in enumerate(margins) if not margin.levels], []
    for at in numeric:
        own = shares[at][:, :-1] / (shares[at][:, :-1].sum(axis=1, keepdims=True) + 1e-12)
        normal = ndtri(np.clip(own.cumsum(axis=1) - own / 2, 0.01, 0.99))
        scores.append(np.pad(normal - (normal * own).sum(axis=1, keepdims=True), ((0, 0), (0, 1))))
    cuts = tuple(margins[at].coarse_cuts for at in numeric)
    query = Scores(
        positions=labeller.space.numeric, cuts=cuts, labeller=labeller, scores=np.hstack(scores)
    )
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
