"""Intervals about a population that the table is a sample of. They cost nothing more."""

import numpy as np

from privclust.model.figures import SAMPLING_Z, Figures, Quantity
from privclust.model.space import slopes
from privclust.publish.statistics.base import Context, Counts
from privclust.publish.statistics.clipping import segment_spreads
from privclust.publish.statistics.intervals import Interval
from privclust.schema.columns import Column, NumberColumn
from privclust.support.arrays import Floats

ROOM = 0.25
"""In spans, how far values are taken to lie past estimated bounds."""
SPREAD_ALLOWANCE = 1.25
"""On a segment's spread, which was measured with clipping: coverage, against width."""
MOST_KURTOSIS = 12
"""That is allowed for in a standard deviation's own error: coverage, against width."""


def with_sampling(context: Context) -> list[Figures]:
    """All the context's figures, of which some have such intervals already."""
    spreads, found = _clustered_deviations(context), []
    for figures in context.figures.values():
        recorded = context.figures.get((figures.column, None, "recorded"))
        known = spreads | context.counts.deviations
        own = _sampled(figures, recorded, context, context.counts, known)
        if figures.overall:
            known, whole = context.everyone.deviations, recorded and recorded.overall
            own = own.beside(_sampled(figures.overall, whole, context, context.everyone, known))
        found.append(own)
    return found


def binomial(shares: Interval, sizes: Floats) -> Interval:
    """As Wilson's interval, each side has the variance of the share that lies there."""
    wide = shares.widened(1 / sizes, 1 / sizes)
    for _ in range(6):
        ends = np.clip([wide.low, wide.high], 0, 1)
        ends[0] = np.where(ends[0] > 0, ends[0], shares.estimate.clip(0, 1) / 4)
        ends[1] = np.where(ends[1] < 1, ends[1], 1 - (1 - shares.estimate.clip(0, 1)) / 4)
        wide = shares.widened(*(SAMPLING_Z * np.sqrt(ends * (1 - ends) / sizes)))
    return wide


def largest_deviation(context: Context, name: str, means: Interval) -> Floats:
    """The most that values within the bounds can spread about a mean in these intervals."""
    numbers = context.numbers
    lower, upper = numbers.limits(ROOM)[:, numbers.names.index(name)]
    nearest = np.clip(lower / 2 + upper / 2, means.low, means.high).clip(lower, upper)
    return np.asarray(np.sqrt(nearest - lower) * np.sqrt(upper - nearest))


def _sampled(
    figures: Figures,
    recorded: Figures | None,
    context: Context,
    counts: Counts,
    deviations: dict[str, Floats],
) -> Figures:
    if figures.population or figures.kind.quantity is Quantity.COUNT:
        return figures
    own, name, sizes = Interval.of(figures), figures.column or "", counts.effective
    if figures.statistic == "population_share":
        sizes = context.everyone.effective
    elif recorded and figures.statistic != "recorded":
        sizes = np.maximum(sizes * np.nan_to_num(Interval.of(recorded).estimate, nan=1), 1)
    if figures.kind.quantity is Quantity.SHARE or _is_flag(context.columns[name]):
        return binomial(own, sizes).as_population(figures, 0, 1)
    at = context.numbers.names.index(name)
    lower, upper = context.numbers.possible[:, at]
    if figures.statistic == "sd":
        reach = np.minimum(context.numbers.spans[at], np.sqrt(MOST_KURTOSIS - 1) * deviations[name])
        errors, lower, upper = reach / (2 * np.sqrt(sizes)), 0, np.inf
    else:
        deviation = np.fmin(largest_deviation(context, name, own), deviations.get(name, np.inf))
        errors = deviation / np.sqrt(sizes)
    return own.widened(SAMPLING_Z * errors, SAMPLING_Z * errors).as_population(
        figures, lower, upper
    )


def _is_flag(column: Column) -> bool:
    return isinstance(column, NumberColumn) and column.is_flag


def _clustered_deviations(context: Context) -> dict[str, Floats]:
    """No one column spreads further than its segment does in all together."""
    release = context.release
    if not release.clustered:
        return {}
    steps = slopes(release.bounds, np.array(release.centers)) * segment_spreads(release)[:, None]
    return {
        name: SPREAD_ALLOWANCE * own
        for name, bounds, own in zip(release.columns, release.bounds, steps.T, strict=True)
        if name in release.clustered and not (bounds.knee or bounds.focus)
    }
