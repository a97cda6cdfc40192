"""Each segment's distinctive and commonest items.

One tally chooses them. Their shares come from another, or the choice would bias those.
"""

import math
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import numpy as np

from privclust.curator.curator import Answer, Question
from privclust.curator.queries.items import LENGTH, ItemCounts, ItemSums
from privclust.model.figures import Figures, Mark
from privclust.publish.items.vocabulary import weighing
from privclust.publish.statistics.base import Ask, Measured, Measuring, Statistic
from privclust.publish.statistics.intervals import Noisy, ratio
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats

PURPOSE = "Items"
CLUSTERED_WEIGHT, OUTCOME_WEIGHT = 4, 1
"""Narrow shares of items, against narrow figures of the other columns."""
WEIGHING_SHARE, CHOOSING_SHARE, OVERALL_SHARE = 0.08, 0.45, 0.2
"""Each of what is left for the column. The rest is for the segments' own shares."""
ALL_SHOWN = 12
"""A list of up to so many items is measured whole."""
MOST_DISTINCTIVE, MOST_COMMON, MOST_SHOWN = 5, 3, 7
"""For a segment: more items, against wider intervals for each."""
MOST_TALLIES = 30_000
PROMISING = 2.5  # in deviations, for an item to be measured again
FALSE_ALARM = 0.05  # of the distinctive items; and so of reports, where there is truly none
LEAST_LIFT = 1.2  # a real difference may not be worth telling


class _Gaps(NamedTuple):
    """For each segment and item, its rate less that of the other segments."""

    values: Floats
    noise: Floats
    sampling: Floats

    @property
    def errors(self) -> Floats:
        return np.asarray(np.hypot(self.noise, self.sampling))


class Items(Statistic):
    def weights(self) -> dict[str, float]:
        return {PURPOSE: math.hypot(*self._claims.values())}

    @property
    def _claims(self) -> dict[str, float]:
        sets = by_kind(self.context.columns).sets.items()
        return {
            n: CLUSTERED_WEIGHT if c.role == "cluster" else OUTCOME_WEIGHT
            for n, c in sets
            if c.items
        }

    def measure(self, budgets: dict[str, float]) -> Measuring:
        figures, claims = [], self._claims
        for name, claim in claims.items():
            figures += yield from self._of_column(
                name, budgets[PURPOSE] * claim / sum(claims.values())
            )
        return Measured(figures)

    def _of_column(self, name: str, budget: float) -> Generator[Ask, list[Answer], list[Figures]]:
        context = self.context
        column, position = by_kind(context.columns).sets[name], list(context.columns).index(name)
        items, segments = np.arange(len(column.items)), context.rule.segments
        common: dict[str, Any] = {
            "position": position,
            "labeller": context.rule,
            "pure": context.pure,
            "survey": context.survey,
        }
        if len(items) > (most := max(MOST_TALLIES // segments, ALL_SHOWN)):
            query = weighing(position, len(items), context.pure)
            (weights,) = yield Ask([Question(query, WEIGHING_SHARE * budget, f"{PURPOSE}, common")])
            items, budget = np.argsort(-weights.values[0])[:most], (1 - WEIGHING_SHARE) * budget
        lists, first, tried = [tuple(range(len(items)))] * segments, None, len(items)
        if len(items) > ALL_SHOWN:
            sums = ItemSums(items=tuple(items.tolist()), scales=(1,) * len(items), **common)
            (answer,) = yield Ask([Question(sums, CHOOSING_SHARE * budget, f"{PURPOSE}, choosing")])
            first, lists = self._choose(answer)
            chosen = np.unique(np.concatenate(lists))
            lists = [tuple(np.searchsorted(chosen, own).tolist()) for own in lists]
            items, first = items[chosen], _Gaps(*(each[:, chosen] for each in first))
            budget *= 1 - CHOOSING_SHARE
        own = ItemCounts(items=tuple(items.tolist()), lists=tuple(lists), **common)
        pooled = ItemCounts(
            items=tuple(items.tolist()), lists=(tuple(range(len(items))),), **common
        )
        answers = yield Ask(
            [
                Question(own, (1 - OVERALL_SHARE) * budget, f"{PURPOSE}, shares"),
                Question(pooled, OVERALL_SHARE * budget, f"{PURPOSE}, overall"),
            ]
        )
        counts, overall = map(_counts, (own, pooled), answers)
        levels = [column.items[at] for at in items]
        return list(self._figures(name, levels, counts, overall, first, tried))

    def _choose(self, sums: Answer) -> tuple[_Gaps, list[tuple[int, ...]]]:
        totals, deviation = sums.values / LENGTH, sums.deviation / LENGTH
        gaps = self._gaps(
            Noisy(totals, deviation), Noisy(totals.sum(axis=0), deviation * math.sqrt(len(totals)))
        )
        lists = []
        for own, gap, error in zip(totals, gaps.values, gaps.errors, strict=True):
            promising = [at for at in np.argsort(-gap) if gap[at] > PROMISING * error[at]]
            commonest = np.argsort(-own)[:MOST_COMMON]
            common = [commonest[0], *commonest[own[commonest] > 2 * PROMISING * deviation]]
            lists.append(
                tuple(dict.fromkeys([*promising[:MOST_DISTINCTIVE], *common]))[:MOST_SHOWN]
            )
        return gaps, lists

    def _gaps(self, own: Noisy, everyone: Noisy) -> _Gaps:
        """Beside everyone's rate. A unit adds at most 1, so a rate bounds its own variance."""
        sizes, size_error = self.context.counts.sizes
        sizes = sizes.clip(size_error + 1)[:, None]
        rates, usual = own.values / sizes, everyone.values / sizes.sum()
        noise = np.hypot(
            np.hypot(own.deviation, usual * size_error) / sizes, everyone.deviation / sizes.sum()
        )
        inflation = self.context.counts.inflation[:, None]
        spread = np.maximum(rates + usual, 0) / 2 * inflation * (1 / sizes - 1 / sizes.sum())
        return _Gaps(rates - usual, noise, np.sqrt(spread))

    def _least_score(self, scores: Floats, chance: float) -> float:
        """By Benjamini and Hochberg's rule, where `chance` is Bonferroni's for one item."""
        ranked = enumerate(np.sort(scores[~np.isnan(scores)])[::-1].tolist(), start=1)
        passing = (score for rank, score in ranked if score > self.context.critical(rank * chance))
        return min(passing, default=math.inf)

    def _figures(
        self,
        name: str,
        levels: list[str],
        counts: Noisy,
        overall: Noisy,
        first: _Gaps | None,
        tried: int,
    ) -> Iterator[Figures]:
        context, sizes = self.context, self.context.counts.sizes
        everyone = context.everyone.sizes
        second = self._gaps(counts, overall)
        scores = second.values / second.errors
        if first:  # the two tallies have their own noise, but the same people
            shared = first.sampling * second.sampling / (first.errors * second.errors)
            scores = (scores + first.values / first.errors) / np.sqrt(2 + 2 * shared)
        chance = FALSE_ALARM / (len(self._claims) * len(sizes.values) * tried)
        usual = overall.values / everyone.values.clip(1)
        stands_out = (scores >= self._least_score(scores, chance)) & (
            second.values > (LEAST_LIFT - 1) * abs(usual)
        )
        for at, level in enumerate(levels):
            top = Noisy(counts.values[:, at], np.ravel(counts.deviation))
            share = ratio(top, sizes, context.z, context.threshold)
            whole = ratio(
                Noisy(overall.values[:, at], np.ravel(overall.deviation)),
                everyone,
                context.z,
                context.threshold,
            )
            figures = share.share_figures(statistic="share", column=name, level=level)
            marks: list[Mark | None] = [
                None if np.isnan(count) else "distinctive" if out and shown is not None else "shown"
                for count, out, shown in zip(
                    top.values, stands_out[:, at], figures.estimates, strict=True
                )
            ]
            yield figures.model_copy(
                update={
                    "marks": marks,
                    "overall": whole.share_figures(statistic="share", column=name, level=level),
                }
            )


def _counts(query: ItemCounts, answer: Answer) -> Noisy:
    """For each list and item; NaN where it is not listed."""
    counts, values = np.full((len(query.lists), len(query.items)), np.nan), iter(answer.values)
    for row, own in zip(counts, query.lists, strict=True):
        row[list(own)] = [next(values) for _ in own]
    weights = query.weights.clip(1)[:, None]
    return Noisy(counts / weights, answer.deviation / weights)
