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
from privclust.publish.prepare.sampling import fair_sample
from privclust.publish.summary.projecting import project_search
from privclust.publish.summary.search import Precision, Search
from privclust.schema.columns import Columns, by_kind
from privclust.support.arrays import Floats, Ints

MAX_MICROCLUSTERS = 512
_MOST_REPEATS = 8
_SAMPLE_UNITS = 150_000  # the least that early rounds read: speed, against rare groups
_SAMPLE_SIGNAL = 40  # the least that the sample leaves each microcluster
_MOST_SPARE = 50  # signal for each microcluster, past which more rounds gain nothing
_ROUND_UP = 0.15  # a round too many costs less than one too few
_FIRST_ERROR = 0.1  # in diagonals, how far the mean is expected to lie from the box's middle
_AMPLE_SIGNAL = 250  # for each microcluster, past which rounds are added only as needed
_MOST_SAMPLED = 0.5  # a larger sample saves too little time for what it loses
_FAST_SHRINKING = 0.3  # a round's ratio of radii that earns a repeat: convergence, against time
_RADIUS_POWER = 1.5  # in choosing whom to split: small groups found, against noisy radii
_SPLIT_GAIN = 0.3  # of an ideal split's: smaller clipping radii, against more clipping


@dataclass(frozen=True)
class GrowthPlan:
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
        spare = (
            0 if self.ample else math.log2(min(self.signal, _MOST_SPARE * self.size) / self.size)
        )
        needed = tuning.ROUNDS_PER_DOUBLING * math.log2(self.size)
        return max(0, round(needed + tuning.ROUNDS_PER_SPARE_DOUBLING * spare + _ROUND_UP))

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
    numbers, categories, *_ = by_kind(columns)
    if any(not c.bounds for c in numbers.values()) or any(c.discover for c in categories.values()):
        return allowances[-1]  # finding those takes thresholds, which Gaussian tails keep low
    width = width_of(columns)
    if len(columns) > width + 2 or by_kind(columns).sets:
        return allowances[-1]  # describing many columns takes many tallies
    rounds = GrowthPlan(signal_of(allowances[-1], width, noisy_count), clusters, most).rounds + 1
    return min(allowances, key=lambda allowance: Precision.of(allowance, width, 1 / rounds).offset)


def grow(
    search: Search, clusters: int, most: int, reserve: bool
) -> tuple[Microclusters, GrowthPlan]:
    """Spend the budget on a summary; with `reserve`, keep enough for one more round."""
    diagonal, population = np.array([[search.space.diagonal], [max(search.population, 1)]])
    micro = Microclusters(
        search.space.middle[None],
        population,
        tuning.FIRST_RADIUS * diagonal,
        _FIRST_ERROR * diagonal,
        population,
    )
    if reserve:  # only a further round can measure the directions that a projection leaves out
        micro = project_search(search, micro, clusters)
    available = search.left
    signal = partial(signal_of, search.curator.allowance, search.width, share=available)
    ample = signal(search.population) > _AMPLE_SIGNAL * most
    rate = max(_SAMPLE_SIGNAL * most / signal(search.population), _SAMPLE_UNITS / population[0])
    if rate < _MOST_SAMPLED:
        search.sample = fair_sample(search.curator, rate, search.left)
    done = repeats = 0
    while True:
        # Each round sharpens the noisy count, so the plan is made afresh.
        plan = GrowthPlan(signal(search.population), clusters, most, ample)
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
        closing_in = typical(micro.radii, micro.counts) < _FAST_SHRINKING * expected
        if ample and closing_in and repeats < _MOST_REPEATS:
            repeats += 1
        else:
            done += 1


def split(
    search: Search, micro: Microclusters, target: int, smallest: float = 0, stride: float = 1
) -> Microclusters:
    """Split the largest and widest, into `target` parts in all, none under `smallest`."""
    parts = np.ones(len(micro), int)
    costs = micro.counts * micro.radii**_RADIUS_POWER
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
        parents.radii * np.sqrt(1 - _SPLIT_GAIN * between),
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
