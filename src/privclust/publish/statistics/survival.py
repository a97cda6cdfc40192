"""Survival curves, from one histogram for each segment of when and how follow-up ended."""

import math
from collections.abc import Iterator

import numpy as np

from privclust.curator.curator import Question
from privclust.curator.queries.counts import Ranks
from privclust.model.figures import Figures, LifeTable
from privclust.model.survival import Endings
from privclust.publish.statistics.base import Ask, Counts, Measured, Measuring, Statistic
from privclust.publish.statistics.intervals import Interval, Noisy, ratio
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats
from privclust.support.follow_up import packed

PURPOSE = "Survival"
WEIGHT = 1.0
"""Times the root of the number of columns: narrow bands, against narrow means."""
STEPS = {5: 0, 10: 40, 20: 500}
"""By the least that the typical segment's size must be over the noise: detail, against noise."""
TAILS = 0.02
"""Of the fresh noise, on each side of a band."""
CENSORED_AT = 0.35, 0.65
"""How far through a step those censored in it may have been followed, on average."""
_BETWEEN_STEPS = 0.1  # in steps, how far a curve may bend from the straight line between two


def times_of(upper: float, steps: int) -> Floats:
    return np.array([float(f"{upper * step / steps:.12g}") for step in range(steps + 1)])


class Survival(Statistic):
    def weights(self) -> dict[str, float]:
        return {PURPOSE: WEIGHT * math.sqrt(len(by_kind(self.context.columns).times))}

    def measure(self, budgets: dict[str, float]) -> Measuring:
        context, columns = self.context, by_kind(self.context.columns).times
        signal = np.median(context.rough_sizes) / context.noise(budgets[PURPOSE] / len(columns))
        steps = max(count for count, least in STEPS.items() if signal >= least)
        times = [times_of(column.bounds[1], steps) for column in columns.values() if column.bounds]
        edges = [np.append(packed(own[:0:-1], True), own) for own in times]
        query = Ranks(
            labeller=context.rule,
            positions=tuple(map(list(context.columns).index, columns)),
            edges=np.tile(edges, (context.rule.segments, 1, 1)),
            survey=context.survey,
        )
        ((counts, deviation),) = yield Ask([Question(query, budgets[PURPOSE], PURPOSE)])
        figures: list[Figures] = []
        for at, (name, own) in enumerate(zip(columns, times, strict=True)):
            histograms = Noisy(counts[:, at], deviation)
            table = _life_table(histograms, context.counts)
            context.details.setdefault("life_tables", {})[name] = table
            pooled = _life_table(histograms.pooled, context.everyone)
            figures += map(
                Figures.beside,
                self._figures(name, own, table, context.counts),
                self._figures(name, own, pooled, context.everyone),
            )
        return Measured(figures)

    def _figures(
        self, name: str, times: Floats, table: LifeTable, counts: Counts
    ) -> Iterator[Figures]:
        context, endings = self.context, Endings.of(table)
        noise = table.deviation * np.sqrt(2 * np.arange(len(times), 1, -1))
        followed = np.cumprod(endings.at_risk > context.z * noise, axis=1) > 0
        followed &= endings.at_risk[:, :1] > context.threshold * noise[0]
        own, wide = (
            _bands(table, context.pure, sampling=each).blank(~followed) for each in (False, True)
        )
        for step, time in enumerate(times[1:]):
            band, wider = (Interval(*(part[:, step] for part in each)) for each in (own, wide))
            level = np.format_float_positional(time, trim="-")
            figures = band.share_figures(statistic="survival", column=name, level=level)
            yield wider.as_population(figures, 0, 1)
        medians = _medians(own, times).figures(
            0, math.inf, statistic="median_survival", column=name
        )
        medians = _medians(wide, times).as_population(medians, 0, math.inf)
        reached = zip(medians.estimates, map(any, own.estimate <= 0.5), strict=True)
        yield medians.model_copy(update={"estimates": [m if so else None for m, so in reached]})
        recorded = Noisy(endings.at_risk[:, 0], noise[0])
        share = ratio(recorded, counts.sizes, context.z, context.threshold)
        yield share.share_figures(statistic="recorded", column=name)


def _life_table(histograms: Noisy, counts: Counts) -> LifeTable:
    events, censored = np.hsplit(histograms.values, 2)
    return LifeTable(
        events=events[:, ::-1].tolist(),
        censored=censored.tolist(),
        deviation=histograms.deviation,
        inflation=counts.inflation.tolist(),
    )


def _bands(table: LifeTable, pure: bool, *, sampling: bool) -> Interval:
    """For each segment and step. Noise can make a curve rise, which no true one does."""
    endings, tails = Endings.of(table), TAILS * (0.6 if pure else 1)  # Laplace's are the longer
    curves = endings.survival()
    low, high = np.quantile(
        Endings.drawn(table, sampling=sampling).survival(), [tails, 1 - tails], axis=0
    )
    early, late = (endings.survival(each) - curves for each in CENSORED_AT)
    falling = np.minimum.accumulate(curves, axis=1) / 2
    falling += np.maximum.accumulate(curves[:, ::-1], axis=1)[:, ::-1] / 2
    low, high = low - abs(early), high + abs(late)
    return Interval(falling, np.minimum(low, falling), np.maximum(high, falling))


def _medians(curves: Interval, times: Floats) -> Interval:
    """Where each curve and its band pass a half. If it does not, only the low side counts."""
    found = np.full((3, len(curves.estimate)), np.nan)
    for at, rows in enumerate(zip(*curves, strict=True)):
        if steps := np.count_nonzero(~np.isnan(rows[0])):
            found[:, at] = [_crossing(np.append(1, row[:steps]), times) for row in rows]
            found[:2, at] = np.minimum(found[:2, at], times[steps])
    room = _BETWEEN_STEPS * times[1] * np.isfinite(found[2])
    return Interval(found[0], found[1] - room, found[2] + room)


def _crossing(curve: Floats, times: Floats) -> float:
    if not (below := np.flatnonzero(curve <= 0.5)).size:
        return math.inf
    step = below[0]
    return float(np.interp(0.5, curve[[step, step - 1]], times[[step, step - 1]]))
