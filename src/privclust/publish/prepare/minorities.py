"""Values beyond a column's estimated bounds that were too few to show among its magnitudes."""

import math

import numpy as np

from privclust.curator.curator import Curator
from privclust.curator.kernels.histograms import OCTAVES
from privclust.curator.queries.counts import Beyond, Magnitudes
from privclust.support.arrays import Floats, Mask

POWERS = 2.0 ** np.arange(-OCTAVES // 2 + 1, OCTAVES // 2 + 1)
"""Where each magnitude ends."""
_OUTWARD = np.array([[-1], [1]])
_FALSE_MINORITY = 2e-3  # the chance for a side of a column: wide bounds, against a missed minority
_FALSE_RECOUNT = 1e-3  # the chance that a recount confirms a distance at which nobody lies
_FALSE_DISTANCE = 1e-6  # and that a magnitude passes with no recount
_RECOUNT_SHARE = 0.06  # of the budget, at most
_HARMLESS = 0.5  # in spans, how far a bound may move on a guess
_DOUBT_FAR = 0.25  # in deviations, the evidence needed for each doubling past the column's span
_DOUBT_NEAR = 0.1  # and for each halving
_LEAST_EVIDENCE = 3  # in deviations, where there is no span to go by
_GOOD_EVIDENCE = 4  # for a bin to count alone
_NEXT_EVIDENCE = 1.3  # for the next bin to be taken in too


def widen_limits(
    curator: Curator, positions: tuple[int, ...], limits: Floats, known: Mask, share: float
) -> Floats:
    """The limits, moved out to take in any minority beyond them.

    Two counts a column show a minority that is lost among hundreds of magnitudes.
    """
    if not known.any():
        return limits
    chance = min(_FALSE_MINORITY, 0.01 / len(positions))
    passed = known & any_beyond(curator, positions, limits, share, chance, "Bounds, values beyond")
    if not (which := np.flatnonzero(passed.any(axis=0))).size:
        return limits
    spans = limits[1] - limits[0]
    excess = Magnitudes(positions=tuple(positions[at] for at in which), limits=limits[:, which])
    # Where all that was seen is one value, nothing hints at how far the others lie.
    share *= 1 if spans[which].all() else 2
    histograms, deviation = curator.ask(excess, share, "Bounds, how far beyond")
    sure = curator.allowance.threshold(excess.sensitivity, share, _FALSE_DISTANCE) / deviation
    likely, seen = np.zeros((2, *limits.shape))
    for at, noisy in zip(which, histograms / deviation, strict=True):
        for side, scores in enumerate((noisy[OCTAVES - 1 :: -1], noisy[OCTAVES + 1 :])):
            if passed[side, at]:
                likely[side, at] = _likely_distance(scores, spans[at])
                seen[side, at] = POWERS[scores > sure].max(initial=0)
    guess = np.array([_HARMLESS * spans] * 2)
    guess[0] = np.where(limits[0] > 0, np.minimum(guess[0], limits[0]), guess[0])  # not past zero
    safe = np.maximum(seen, guess)
    distances = np.minimum(likely, safe)
    if (likely > safe).any():
        # With values nearly half way there, a bound is never far beyond them all.
        marks = limits + _OUTWARD * 0.45 * likely
        share = min(2 * share, _RECOUNT_SHARE)
        there = any_beyond(curator, positions, marks, share, _FALSE_RECOUNT, "Bounds, recount")
        distances = np.where(there, likely, distances)
    lower, upper = limits + _OUTWARD * distances
    return np.array([np.where(limits[0] >= distances[0] / 2, lower.clip(0), lower), upper])


def any_beyond(
    curator: Curator,
    positions: tuple[int, ...],
    limits: Floats,
    share: float,
    chance: float,
    purpose: str,
) -> Mask:
    """Whether values lie past each limit. Where none does, it errs with this chance."""
    query = Beyond(positions=positions, limits=limits, pure=curator.allowance.pure)
    counts = curator.ask(query, share, purpose).values
    return counts > curator.allowance.threshold(query.sensitivity, share, chance)


def _likely_distance(scores: Floats, span: float) -> float:
    """Where the furthest magnitude that likely holds a minority ends."""
    # It is known to be there, and is likelier to lie a few spans away than a few million.
    octaves = np.log2(POWERS / (span or 64))
    doubt = np.maximum(_DOUBT_FAR * octaves, -_DOUBT_NEAR * octaves)
    runs = {n: np.convolve(scores, np.ones(n))[: len(scores)] / math.sqrt(n) for n in (1, 2, 4, 8)}
    evidence = np.max(list(runs.values()), axis=0) - doubt
    last = int(np.argmax(evidence))
    if not span and evidence[last] < _LEAST_EVIDENCE:
        return 0  # a guess could be out by any factor, so the column's figures stay blank
    last = max(last, np.flatnonzero(scores > _GOOD_EVIDENCE + doubt).max(initial=0))
    while scores[last] < 1 and last and scores[last - 1] > scores[last]:  # a run may overshoot
        last -= 1
    while last + 1 < len(scores) and scores[last + 1] > _NEXT_EVIDENCE:
        last += 1
    return float(POWERS[last])
