"""The noisy model that lines are drawn from. It holds no row, so drawing costs no privacy."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from privclust.publish.synthesis.links import Link
from privclust.publish.synthesis.margins import Marginal
from privclust.publish.synthesis.outcomes import Outcome
from privclust.support.arrays import Floats, Ints

_BLOCK_CELLS = 4_000_000


@dataclass(frozen=True)
class Population:
    margins: list[Marginal]
    sizes: Floats
    """Of the segments."""
    shares: list[Floats]
    """For each column, each segment's shares of its coarse bins."""
    correlations: Floats | None
    """Of the numeric columns' normal scores, within segments."""
    links: dict[int, Link]
    """By child, with parents first."""
    noise: tuple[float, float]
    """The standard deviation on a count of the whole table, and on one of a segment."""
    positions: list[int]
    """In the table, of its own columns and then of the outcomes."""
    outcomes: list[Outcome] = field(default_factory=list)

    def blocks(self, count: int, generator: np.random.Generator) -> Iterator[Floats]:
        """So many lines, in a random order. A category is its place in the list."""
        widths = (max(each.slopes.shape) for each in self.outcomes)
        most = max(_BLOCK_CELLS // max([len(self.positions), *widths]), 1)
        for start in range(0, max(count, 1), most):
            lines = self.lines(min(most, count - start), generator)
            yield lines[:, np.argsort(self.positions)] if self.outcomes else lines

    def lines(self, count: int, generator: np.random.Generator) -> Floats:
        """With the columns in the order that they are drawn."""
        lines, margins = self._block(count, generator), list(self.margins)
        for outcome in self.outcomes:
            lines = np.column_stack([lines, outcome.draw(lines, margins, generator)])
            margins.append(outcome.margin)
        return lines

    def _block(self, count: int, generator: np.random.Generator) -> Floats:
        ends = np.floor(self.sizes.cumsum() / self.sizes.sum() * count + generator.random())
        homes = np.split(generator.permutation(count), ends[:-1].astype(int))
        numeric = [at for at, margin in enumerate(self.margins) if not margin.levels]
        root = None if self.correlations is None else np.linalg.cholesky(self.correlations)
        block = np.empty((count, len(self.margins)))
        for segment, lines in enumerate(homes):
            scores = generator.standard_normal((len(self.margins), len(lines)), np.float32)
            if root is not None:
                scores[numeric] = root.astype(np.float32) @ scores[numeric]
            block[lines] = self._segment(segment, scores, generator).T
        return block

    def _segment(self, segment: int, scores: Floats, generator: np.random.Generator) -> Floats:
        values, coarse = np.empty(scores.shape), np.empty(scores.shape, np.int16)
        for at in (*(at for at in range(len(scores)) if at not in self.links), *self.links):
            margin, link = self.margins[at], self.links.get(at)
            chances = link.chances[segment] if link else self.shares[at][segment, None]
            groups = coarse[link.parent] if link else np.zeros(scores.shape[1], np.int16)
            order, bins, fractions = _deal_quantiles(
                margin.refined(chances), groups, scores[at], generator
            )
            values[at, order], coarse[at, order] = (
                margin.values(bins, fractions),
                margin.groups[bins],
            )
        return values


def _deal_quantiles(
    chances: Floats, groups: Ints, scores: Floats, generator: np.random.Generator
) -> tuple[Ints, Ints, Floats]:
    """Deal out each group's even quantiles in the order of its scores: there is no sampling noise.

    Gives the lines in that order, and for each a fine bin and a fraction of the way through it.
    """
    if chances[:, -1].max() > 1e-6:  # whether a cell is missing does not follow its score
        gaps = generator.random(len(scores)) < chances[groups, -1]
        scores = np.where(gaps, scores + 100, scores)
    order = np.lexsort((scores, groups)) if len(chances) > 1 else scores.argsort()
    counts = np.bincount(groups, minlength=len(chances))
    starts = np.append(0, (chances * counts[:, None]).cumsum())
    quantiles = np.arange(len(scores)) + generator.uniform(1e-6, 1 - 1e-6, len(scores))
    places = np.interp(quantiles, starts, np.arange(len(starts)))
    bins = places.astype(np.intp)
    return order, bins % chances.shape[1], places - bins
