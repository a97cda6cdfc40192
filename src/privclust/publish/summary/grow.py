"""Growing the private summary: rounds that split microclusters for as long as the noise allows."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from privclust.clustering.density import typical
from privclust.clustering.microclusters import Microclusters
from privclust.model.space import width_of
from privclust.privacy.allowance import Allowance
from privclust.publish import tuning
from privclust.publish.summary.projecting import projected
from privclust.publish.summary.search import Precision, Search
from privclust.schema.columns import Columns
from privclust.support.arrays import Floats, Ints

MAX_MICROCLUSTERS = 512
_MOST_REPEATS = 8


@dataclass(frozen=True)
class Plan:
    """How many microclusters to aim for, in how many rounds."""

    signal: float
    """The units over the size of a microcluster whose centre the whole budget could just place."""
    clusters: int
    most: int
    ample: bool = False
    """Whether the noise is so slight that rounds are better added when needed than planned."""

    @property
    def size(self) -> float:
        afforded = tuning.MICROCLUSTERS_PER_SIGNAL * self.signal
        return min(max(afforded, self.supported_clusters), self.most)

    @property
    def supported_clusters(self) -> float:
        return min(max(tuning.CLUSTERS_PER_SIGNAL * self.signal, 1), self.clusters)

    @property
    def rounds(self) -> int:
        spare = 0 if self.ample else math.log2(min(self.signal, 50 * self.size) / self.size)
        needed = tuning.ROUNDS_PER_DOUBLING * math.log2(self.size)
        return max(0, round(needed + tuning.ROUNDS_PER_SPARE_DOUBLING * spare + 0.15))

    def size_in(self, round_: int) -> int:
        return round(math.pow(self.size, min((round_ + 4) / (self.rounds + 3), 1)))

    def share_of(self, round_: int, reserve: bool) -> float:
        """The part of the budget left that this round takes. Later rounds matter more."""
        weights = tuning.ROUND_GROWTH ** np.arange(max(self.rounds - round_, 1))
        kept = weights[-1] * tuning.FINAL_WEIGHT if reserve else 0
        return float(1 / (weights.sum() + kept))


def signal_of(allowance: Allowance, width: int, population: float, share: float = 1) -> float:
    return max(population / Precision.of(allowance, width, share).offset, 1)


def quieter_allowance(
    allowances: list[Allowance], columns: Columns, noisy_count: float, clusters: int, most: int
) -> Allowance:
    """The one with less noise in each round. Laplace noise wins for few rounds on few columns."""
    if any(each.discover or not (each.bounds or each.categories) for each in columns.values()):
        return allowances[
            -1
        ]  # estimated bounds and levels rest on thresholds, which thin tails keep low
    width = width_of(columns)
    if len(columns) > width + 2:
        return allowances[-1]  # describing many columns takes many tallies
    rounds = Plan(signal_of(allowances[-1], width, noisy_count), clusters, most).rounds + 1
    return min(allowances, key=lambda allowance: Precision.of(allowance, width, 1 / rounds).offset)


def grow(search: Search, clusters: int, most: int, reserve: bool) -> tuple[Microclusters, Plan]:
    """Spend the budget on a summary; with `reserve`, keep enough for one more round."""
    diagonal, population = np.array([[search.space.diagonal], [max(search.population, 1)]])
    micro = Microclusters(
        search.space.middle[None],
        population,
        tuning.FIRST_RADIUS * diagonal,
        0.1 * diagonal,
        population,
    )
    if reserve:  # only a further round can measure the directions that a projection leaves out
        micro = projected(search, micro, clusters)
    available = search.left
    signal = partial(signal_of, search.curator.allowance, search.width, share=available)
    ample = signal(search.population) > 250 * most
    rate = max(
        tuning.SAMPLE_SIGNAL * most / signal(search.population), tuning.SAMPLE_UNITS / population[0]
    )
    if rate < 0.5 and not search.curator.terms.parties:  # sites take no sample
        search.try_sample(rate)
    done = repeats = 0
    while True:
        # Each round sharpens the noisy count, so the plan is made afresh.
        plan = Plan(signal(search.population), clusters, most, ample)
        if done + (not reserve) >= plan.rounds:
            search.sample = None  # the last round reads every unit
        if reserve and done >= plan.rounds:
            return micro, plan
        share = search.left * plan.share_of(done, reserve)
        smallest = tuning.SMALLEST_PART * search.precision(share).offset
        micro = split(search, micro, plan.size_in(done), smallest)
        expected = typical(micro.radii, micro.counts)
        micro = search.measure(micro, share, f"Summary, round {done + repeats + 1}")
        if not reserve and done + 1 >= plan.rounds:  # that round took all that was left
            return micro, plan
        # Those that shrink this fast are still closing in, on rows that fill little of the bounds.
        closing_in = typical(micro.radii, micro.counts) < 0.3 * expected
        if ample and closing_in and repeats < _MOST_REPEATS:
            repeats += 1
        else:
            done += 1


def split(
    search: Search, micro: Microclusters, target: int, smallest: float = 0, stride: float = 1
) -> Microclusters:
    """Divide the costliest, up to `target` in all, into parts of `smallest` units or more."""
    parts = np.ones(len(micro), int)
    costs = micro.counts * micro.radii
    for _ in range(target - len(micro)):
        gains = np.where(micro.counts / (parts + 1) >= smallest, costs / parts, -1)
        if gains.max() < 0:
            break
        parts[gains.argmax()] += 1
    parents = micro[np.repeat(np.arange(len(micro)), parts)]
    siblings = np.repeat(parts, parts)
    steps = (
        _directions(search, micro, parts)
        * (stride * tuning.SPLIT_STEP * parents.radii / math.sqrt(search.width))[:, None]
    )
    # The share of a ball's variance that lies between its parts.
    between = 1 - siblings ** (-2 / search.width)
    return Microclusters(
        np.clip(parents.centres + steps, 0, search.extent),
        parents.counts / siblings,
        parents.radii * np.sqrt(1 - 0.3 * between),
        np.hypot(parents.errors, 0.5 * parents.radii * np.sqrt(between)),
        np.hypot(parents.count_errors, (siblings > 1) * parents.counts / siblings / 2),
    )


def _directions(search: Search, micro: Microclusters, parts: Ints) -> Floats:
    """Steps of mean length 1 for the parts of each parent, which add up to nothing."""
    generator, total = search.generator, parts.sum()
    parent = np.repeat(np.arange(len(micro)), parts)
    # Rows tend to spread as their microclusters do, so lean toward the lines between those.
    anchors = np.vstack([micro.centres, search.space.middle])
    others = anchors[generator.integers(len(anchors) - 1, size=len(micro))]
    others[(others == micro.centres).all(axis=1)] = anchors[-1]
    lines = _unit(others - micro.centres)[parent] * generator.normal(size=(total, 1))
    random: Floats = generator.normal(size=(total, len(search.extent))) * search.extent
    flat = search.projection.basis.T @ search.projection.basis if search.projection else None
    random = _unit(random if flat is None else random @ flat)
    # Measurements also tend to rise together, which is along the box's diagonal.
    diagonal = _unit(search.extent[None]) * generator.normal(size=(total, 1))
    steps = random + tuning.LEAN_TO_NEIGHBOURS * lines + tuning.LEAN_TO_DIAGONAL * diagonal
    steps = steps if flat is None else steps @ flat
    starts = np.cumsum(parts) - parts
    steps -= (np.add.reduceat(steps, starts) / parts[:, None])[parent]
    lengths = np.add.reduceat(np.linalg.norm(steps, axis=1), starts) / parts
    return steps / np.maximum(lengths, 1e-12)[parent, None]


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-12)
