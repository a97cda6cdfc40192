"""Growing the private summary: rounds that split cells for as long as the noise allows."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from privclust.arrays import Floats, Ints
from privclust.clustering.density import typical
from privclust.clustering.microclusters import Microclusters
from privclust.clustering.space import width_of
from privclust.privacy.budget import Form
from privclust.publish.survey import Precision, Survey
from privclust.tables.table import Table

MAX_CELLS = 512
_MOST_REPEATS = 8


@dataclass(frozen=True)
class Plan:
    """How many cells to aim for, in how many rounds. It follows from noisy and public values."""

    signal: float
    """The units over the size of a cell whose centre the whole budget could just place."""
    clusters: int
    most_cells: int
    ample: bool = False
    """Whether the noise is so slight that rounds are better added when needed than planned."""

    @property
    def cells(self) -> float:
        return min(max(0.4 * self.signal, self.supported_clusters), self.most_cells)

    @property
    def supported_clusters(self) -> float:
        return min(max(0.55 * self.signal, 1), self.clusters)

    @property
    def rounds(self) -> int:
        spare = 0 if self.ample else math.log2(min(self.signal, 50 * self.cells) / self.cells)
        return max(0, round(0.88 * math.log2(self.cells) + 0.47 * spare + 0.15))

    def cells_in(self, round_: int) -> int:
        return round(math.pow(self.cells, min((round_ + 4) / (self.rounds + 3), 1)))

    def share_of(self, round_: int, reserve: bool) -> float:
        """The part of the budget left that this round takes. Later rounds matter more."""
        weights = 1.5 ** np.arange(max(self.rounds - round_, 1))
        kept = weights[-1] * 1.4 if reserve else 0
        return float(1 / (weights.sum() + kept))


def signal_of(form: Form, width: int, population: float, share: float = 1) -> float:
    return max(population / Precision.of(form, width, share).offset, 1)


def quieter_form(
    forms: list[Form], table: Table, noisy_count: float, clusters: int, most_cells: int
) -> Form:
    """The form with less noise in each round. Laplace noise wins for few rounds on few columns."""
    if any(not (column.bounds or column.categories) for column in table.columns.values()):
        return forms[-1]  # estimated bounds rest on thresholds, which thin tails keep low
    width = width_of(table.columns)
    rounds = Plan(signal_of(forms[-1], width, noisy_count), clusters, most_cells).rounds + 1
    return min(forms, key=lambda form: Precision.of(form, width, 1 / rounds).offset)


def grow(
    survey: Survey, clusters: int, most_cells: int, reserve: bool
) -> tuple[Microclusters, Plan]:
    """Spend the budget on a summary; with `reserve`, keep enough for one more round."""
    available = survey.left
    diagonal, population = np.array([[survey.space.diagonal], [max(survey.population, 1)]])
    cells = Microclusters(
        survey.space.middle[None],
        population,
        0.28 * diagonal,
        0.1 * diagonal,
        population,
    )
    signal = partial(signal_of, survey.budget.form, survey.width, share=available)
    ample = signal(survey.population) > 250 * most_cells
    done = repeats = 0
    while True:
        # Each round sharpens the noisy count, so the plan is made afresh.
        plan = Plan(signal(survey.population), clusters, most_cells, ample)
        if reserve and done >= plan.rounds:
            return cells, plan
        share = survey.left * plan.share_of(done, reserve)
        smallest = 1.35 * survey.precision(share).offset
        cells = split(survey, cells, plan.cells_in(done), smallest)
        expected = typical(cells.radii, cells.counts)
        cells = survey.measure(cells, share, f"Summary, round {done + repeats + 1}")
        if not reserve and done + 1 >= plan.rounds:  # that round took all that was left
            return cells, plan
        # Cells that shrink this fast are still closing in, on rows that fill little of the bounds.
        closing_in = typical(cells.radii, cells.counts) < 0.3 * expected
        if ample and closing_in and repeats < _MOST_REPEATS:
            repeats += 1
        else:
            done += 1


def split(
    survey: Survey, cells: Microclusters, target: int, smallest: float = 0, step: float = 0.57
) -> Microclusters:
    """Divide the costliest cells, up to `target` in all, into parts of `smallest` units or more."""
    parts = np.ones(len(cells), int)
    costs = cells.counts * cells.radii
    for _ in range(target - len(cells)):
        gains = np.where(cells.counts / (parts + 1) >= smallest, costs / parts, -1)
        if gains.max() < 0:
            break
        parts[gains.argmax()] += 1
    parents = cells[np.repeat(np.arange(len(cells)), parts)]
    siblings = np.repeat(parts, parts)
    steps = (
        _directions(survey, cells, parts)
        * (step * parents.radii / math.sqrt(survey.width))[:, None]
    )
    # The share of a ball's variance that lies between its parts.
    between = 1 - siblings ** (-2 / survey.width)
    return Microclusters(
        np.clip(parents.centres + steps, 0, survey.extent),
        parents.counts / siblings,
        parents.radii * np.sqrt(1 - 0.3 * between),
        np.hypot(parents.errors, 0.5 * parents.radii * np.sqrt(between)),
        np.hypot(parents.count_errors, (siblings > 1) * parents.counts / siblings / 2),
    )


def _directions(survey: Survey, cells: Microclusters, parts: Ints) -> Floats:
    """Steps of mean length 1 for the parts of each cell, adding up to nothing within a cell."""
    generator, total = survey.generator, parts.sum()
    parent = np.repeat(np.arange(len(cells)), parts)
    # Rows tend to spread as their cells do, so lean toward the lines between cells.
    anchors = np.vstack([cells.centres, survey.space.middle])
    others = anchors[generator.integers(len(anchors) - 1, size=len(cells))]
    others[(others == cells.centres).all(axis=1)] = anchors[-1]
    lines = _unit(others - cells.centres)[parent] * generator.normal(size=(total, 1))
    random = _unit(generator.normal(size=(total, len(survey.extent))) * survey.extent)
    # Measurements also tend to rise together, which is along the box's diagonal.
    diagonal = _unit(survey.extent[None]) * generator.normal(size=(total, 1))
    steps = random + 1.3 * lines + 1.8 * diagonal
    starts = np.cumsum(parts) - parts
    steps -= (np.add.reduceat(steps, starts) / parts[:, None])[parent]
    lengths = np.add.reduceat(np.linalg.norm(steps, axis=1), starts) / parts
    return steps / np.maximum(lengths, 1e-12)[parent, None]


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-12)
