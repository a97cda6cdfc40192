"""Quartiles, from a few histograms whose bins close in on them."""

import numpy as np

from privclust.curator.curator import Curator
from privclust.curator.queries.counts import Ranks
from privclust.model.rules import Rule
from privclust.publish.statistics.intervals import Interval
from privclust.support.arrays import Floats

SHARES = np.array([0.25, 0.5, 0.75])
_EACH = 4
"""New edges in a round for each quartile."""


def quartiles(
    curator: Curator,
    labeller: Rule,
    positions: tuple[int, ...],
    first_edges: Floats,
    rounds: int,
    share: float,
    z: float,
) -> Interval:
    """Arrays of (segments, columns, 3). `first_edges` span each column, from limit to limit.

    An edge is surely below a quartile where the count under it is surely under that share. The
    interval runs from the last such edge to the first that is surely above, over all rounds.
    """
    edges = np.tile(first_edges[:, 1:-1], (labeller.segments, 1, 1))
    shape = (*edges.shape[:2], len(SHARES))
    ends = [np.broadcast_to(first_edges[:, [side]], shape) for side in (0, -1)]
    tried, scores = np.empty((*shape, 0)), np.empty((*shape, 0))
    for round_ in range(rounds):
        query = Ranks(labeller=labeller, positions=positions, edges=edges)
        answer = curator.ask(query, share / rounds, f"Quartiles, round {round_ + 1}")
        tried = np.concatenate([tried, np.repeat(edges[:, :, None], len(SHARES), 2)], axis=3)
        scores = np.concatenate([scores, _scores(*answer)], axis=3)
        low = np.where(scores < -z, tried, -np.inf).max(axis=3)
        high = np.where(scores > z, tried, np.inf).min(axis=3)
        low, high = np.minimum(low, high), np.maximum(low, high)
        start, end = np.maximum(low, ends[0]), np.minimum(high, ends[1])
        steps = np.arange(1, _EACH + 1) / (_EACH + 1)
        edges = np.sort(
            (start[..., None] + (end - start)[..., None] * steps).reshape(*shape[:2], -1)
        )
    # The middle of the edges that might be the quartile, by how well each fits.
    fits = np.exp(-(scores**2) / 2) * (tried > start[..., None]) * (tried < end[..., None])
    estimate = ((fits * tried).sum(axis=3) + 0.01 * (start + end) / 2) / (fits.sum(axis=3) + 0.01)
    return Interval(np.clip(np.sort(estimate), start, end), low, high)


def _scores(counts: Floats, deviation: float) -> Floats:
    """By how many deviations the count under each edge passes each quartile's share."""
    bins, shares = counts.shape[2], SHARES[:, None]
    under, before = counts.cumsum(axis=2)[:, :, None, :-1], np.arange(1, bins)
    spread = deviation * np.sqrt((1 - shares) ** 2 * before + shares**2 * (bins - before))
    return np.asarray((under - shares * counts.sum(axis=2)[:, :, None, None]) / spread)
