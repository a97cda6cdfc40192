"""Themes: k-means on the directions of sets, from a start that all pairs of items give."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from privclust.clustering.factors import count_factors, nonnegative_factors
from privclust.curator.curator import Curator
from privclust.curator.queries.items import LENGTH, ItemPairs, ThemeSums
from privclust.model.directions import awaiting_themes
from privclust.publish.items.vocabulary import weighing
from privclust.publish.prepare.steps import Prepared
from privclust.schema.themes import Themes
from privclust.support.arrays import Floats, Ints

MOST_CHOSEN = 20
# Of the search. Both trade a good start against good rounds.
WEIGHING_SHARE, START_SHARE = 0.1, 0.4
ROUNDS, GROWTH = 4, 1.3
"""And each round's budget over the last one's: k-means gets further, against more noise."""
COUNT_WEIGHT = LENGTH // 4  # good sizes, against good directions
MOST_PAIRED, MOST_TALLIES = 300, 20_000
"""Items in the start, and sums in a round: rare items, against the time that noise takes."""
LEAST_WEIGHT = 4  # in deviations, of a declared item that takes part
LEAST_SCALE = 0.1  # added to an item's log rarity, so that one that all have still counts
SURE_EXCESS = 4  # in variances of the noise, past which a theme's excess counts on its own


class Found(NamedTuple):
    sizes: Floats
    """Of the themes, the largest first."""
    size_error: float
    evident: int
    """How many stand out from the noise."""


def find_themes(prepared: Prepared, count: int | None, share: float) -> dict[str, Found]:
    """Give the curator's columns their themes: so many each, or else as many as are evident."""
    curator, found = prepared.curator, {}
    columns = dict(curator.schema.columns)
    names = [name for name, column in awaiting_themes(columns).items() if column.items]
    for name in names:
        position, own = list(columns).index(name), share / len(names)
        weights, least = prepared.item_weights.get(name), 0.0
        if weights is None:
            query = weighing(position, len(awaiting_themes(columns)[name].items), pure=False)
            (weights,), deviation = curator.ask(query, WEIGHING_SHARE * own, "Common items")
            own, weights, least = (
                (1 - WEIGHING_SHARE) * own,
                weights / LENGTH,
                LEAST_WEIGHT * deviation / LENGTH,
            )
        ranked = np.argsort(-weights, kind="stable")[: max(int(np.sum(weights > least)), 2)]
        rarities = np.log(max(prepared.noisy_count, 1) / weights[ranked].clip(1)).clip(0)
        search = _Search(curator, position, ranked, np.sqrt(rarities + LEAST_SCALE).round(3))
        themes, found[name] = search.run(count, own)
        columns[name] = columns[name].model_copy(update={"themes": themes})
    curator.amend(columns)
    return found


@dataclass(frozen=True)
class _Search:
    curator: Curator
    position: int
    items: Ints
    """The commonest first."""
    scales: Floats

    def run(self, count: int | None, share: float) -> tuple[Themes, Found]:
        paired = min(len(self.items), MOST_PAIRED)
        start: Floats = np.ones((count or 1, 1))
        evident = 1
        if paired > 1:
            start, evident = self._start(paired, count, START_SHARE * share)
            share *= 1 - START_SHARE
        width = min(len(self.items), max(MOST_TALLIES // len(start), paired))
        centres = _unit(np.pad(start, ((0, 0), (0, width - paired))))
        shares = GROWTH ** np.arange(ROUNDS)
        for number, part in enumerate(share * shares / shares.sum(), start=1):
            query = ThemeSums(**self._first(width), centres=centres, count_weight=COUNT_WEIGHT)
            noisy, deviation = self.curator.ask(query, part, f"Themes, round {number}")
            sizes = (noisy[:, -1] / COUNT_WEIGHT).clip(1)
            centres = _directions(noisy[:, :-1] / LENGTH, sizes, deviation / LENGTH)
        order, fields = np.argsort(-sizes, kind="stable"), self._first(width)
        del fields["position"]
        themes = Themes(**fields, centres=centres[order].round(4).tolist())
        return themes, Found(sizes[order], deviation / COUNT_WEIGHT, evident)

    def _first(self, count: int) -> dict[str, Any]:
        items, scales = self.items[:count].tolist(), self.scales[:count].tolist()
        return {"position": self.position, "items": items, "scales": scales}

    def _start(self, width: int, count: int | None, share: float) -> tuple[Floats, int]:
        noisy, deviation = self.curator.ask(
            ItemPairs(**self._first(width)), share, "Pairs of items"
        )
        pairs = np.zeros((width, width))
        pairs[np.triu_indices(width, 1)] = noisy / deviation
        pairs += pairs.T
        evident = count_factors(pairs, 2 * math.sqrt(width), max(count or 0, MOST_CHOSEN))
        return nonnegative_factors(pairs, count or evident, self.curator.generator), evident


def _directions(sums: Floats, sizes: Floats, deviation: float) -> Floats:
    """Each item's excess over its rate in all themes is shrunk by how noisy it is."""
    usual, noise = np.outer(sizes / sizes.sum(), sums.sum(axis=0).clip(0)), deviation**2
    excess = sums - usual
    spread = np.maximum((excess**2).mean(axis=0) - noise, excess**2 - SURE_EXCESS * noise).clip(0)
    return _unit(usual + excess * spread / (spread + noise))


def _unit(rows: Floats) -> Floats:
    rows = rows.clip(1e-9)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))
