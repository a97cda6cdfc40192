"""The pairs of columns that segments explain worst, where one is a category, measured directly."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree

from privclust.curator.curator import Curator
from privclust.curator.queries.counts import Pairs
from privclust.publish.synthesis.denoising import denoise_counts
from privclust.publish.synthesis.margins import Marginal
from privclust.support.arrays import Floats, Mask

_MOST_PAIRS = 200
_MOST_BINS = 2500
"""In one pair's table."""
Pair = tuple[int, int]
SCREENING_WEIGHT, LINKS_WEIGHT = 0.2, 0.5  # shares: choosing the pairs, against measuring them
_WEAKEST_LINK = 0.03  # beside the strongest: more links, against noise in each
_NOISE_FLOOR = 3  # in deviations, so that nearly empty bins do not rule the choice
_EMPTY, _FULL = 2.8, 7  # in deviations: no impossible lines, against rare ones lost
_FITTING_ROUNDS = 15  # of proportional fitting: a close fit, against time


class Link(NamedTuple):
    parent: int
    chances: Floats
    """By segment and the parent's coarse bin, the shares of the child's."""


def candidates(margins: list[Marginal], generator: np.random.Generator) -> list[Pair]:
    sizes = [len(margin.coarse_shares) for margin in margins]
    pairs = [
        (a, b)
        for a, b in combinations(range(len(margins)), 2)
        if (margins[a].levels or margins[b].levels) and sizes[a] * sizes[b] <= _MOST_BINS
    ]
    return [pairs[at] for at in generator.permutation(len(pairs))[:_MOST_PAIRS]]


def find_links(
    curator: Curator,
    positions: list[int],
    margins: list[Marginal],
    pairs: list[Pair],
    sizes: Floats,
    shares: list[Floats],
    budget: float,
) -> dict[int, Link]:
    """Each child's link, parents first. They form a forest."""

    def ask(pairs: list[Pair], share: float, purpose: str) -> tuple[dict[Pair, Floats], float]:
        cuts = tuple(margin.coarse_cuts for margin in margins)
        query = Pairs(positions=tuple(positions), cuts=cuts, pairs=tuple(pairs))
        noisy, deviation = curator.ask(query, share, purpose)
        parts = np.split(noisy, np.cumsum([expected[pair].size for pair in pairs]))
        tables = zip(pairs, parts, strict=False)
        return {pair: part.reshape(expected[pair].shape) for pair, part in tables}, deviation

    expected = {(a, b): (shares[a].T * sizes) @ shares[b] for a, b in pairs}
    part = SCREENING_WEIGHT / (SCREENING_WEIGHT + LINKS_WEIGHT)
    rough, noise = ask(pairs, part * budget, "Pairs, screening")
    gains = np.zeros((len(margins),) * 2)
    for pair in pairs:  # SciPy takes a weight near zero for no edge
        gains[pair] = max(_surprise(rough[pair], expected[pair], noise), 1e-3)
    least = _WEAKEST_LINK * gains.max()
    for pair in pairs:
        if all(margins[at].levels for at in pair) and _is_fixed(rough[pair], expected[pair], noise):
            gains[pair] += least / _WEAKEST_LINK
    forest = -minimum_spanning_tree(-gains).toarray()
    forest[forest < least] = 0
    chosen = [pair for pair in pairs if forest[pair] or forest[pair[::-1]]]
    fine, deviation = ask(chosen, min((1 - part) * budget, curator.left), "Pairs, measuring")
    weight, tables = noise**2 / (noise**2 + deviation**2), {}
    for pair in chosen:
        both = weight * fine[pair] + (1 - weight) * rough[pair]
        tables[pair] = denoise_counts(both, deviation * weight**0.5, expected[pair])
        if all(margins[at].levels for at in pair):
            tables[pair] *= ~_ruled_out(both, expected[pair], deviation * weight**0.5)
        tables[pair[::-1]] = tables[pair].T
    return {
        child: Link(parent, _fit_joint(tables[parent, child], sizes, shares[parent], shares[child]))
        for parent, child in _outward(forest, margins)
    }


def _surprise(noisy: Floats, expected: Floats, deviation: float) -> float:
    """Like χ², less what the noise adds to it, and less its standard error."""
    weights = 1 / (expected + _NOISE_FLOOR * deviation)
    excess = np.sum(((noisy - expected) ** 2 - deviation**2) * weights)
    return float(excess - deviation**2 * np.sqrt(2 * np.sum(weights**2)))


def _ruled_out(noisy: Floats, expected: Floats, deviation: float) -> Mask:
    """The cells that look empty, though chance would have filled them."""
    return np.asarray((noisy < _EMPTY * deviation) & (_by_chance(expected) > _FULL * deviation))


def _by_chance(table: Floats) -> Floats:
    return np.asarray(np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum())


def _is_fixed(rough: Floats, expected: Floats, deviation: float) -> bool:
    """Whether some level may rule out most of the other column."""
    by_chance = _by_chance(expected)
    empty = by_chance * ((rough < by_chance / 3) & (by_chance > _EMPTY * deviation))
    return any((empty.sum(axis) > by_chance.sum(axis) / 2).any() for axis in (0, 1))


def _outward(forest: Floats, margins: list[Marginal]) -> list[Pair]:
    """Each tree from a category, so that numbers tend to be drawn last, by their copula."""
    trees, edges = connected_components(forest, directed=False)[1], []
    for tree in np.unique(trees):
        root = max(np.flatnonzero(trees == tree), key=lambda at: bool(margins[at].levels))
        order, parents = breadth_first_order(forest, root, directed=False)
        edges += [(int(parents[child]), int(child)) for child in order[1:]]
    return edges


def _fit_joint(table: Floats, sizes: Floats, parent: Floats, child: Floats) -> Floats:
    """A joint table for each segment that keeps its two columns' shares, and adds up to `table`."""
    joint = sizes[:, None, None] * parent[:, :, None] * child[:, None, :] + 1e-12
    for _ in range(_FITTING_ROUNDS):
        joint *= (table + 1e-6) / joint.sum(axis=0)
        joint *= ((sizes[:, None] * child + 1e-9) / joint.sum(axis=1))[:, None, :]
        joint *= ((sizes[:, None] * parent + 1e-9) / joint.sum(axis=2))[:, :, None]
    joint = joint * (table > 0) + 1e-9 * (table + 1e-12)
    return np.asarray(joint / joint.sum(axis=2, keepdims=True))
