"""The finished clusters' sizes and make-up in the declared categories, from one noisy histogram."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from privclust.arrays import Floats, Ints
from privclust.clustering.space import Category, categories_of
from privclust.clustering.tiles import Tiles
from privclust.engines import Blocks
from privclust.privacy.budget import Budget, Sensitivity
from privclust.release import Profile, Release
from privclust.release.parts import MARGIN
from privclust.tables.table import Table

_PURPOSE = "Sizes and profiles"


def profile_share(table: Table, signal: float) -> float:
    """The part of the budget to hold back for `with_profiles`.

    Rows change sides when the centres last move. That shows in the sizes only where the noise is
    small, and there a fresh count is easily afforded.
    """
    return 0.2 if categories_of(table.columns) else 0.1 if signal > 100 else 0


def with_profiles(release: Release, table: Table, points: Blocks[Tiles], budget: Budget) -> Release:
    """Spend what is left of the budget."""
    categories, clusters = categories_of(table.columns), len(release.sizes)
    sensitivity, share = Sensitivity.of_counts(1 + len(categories)), budget.left
    ends = np.cumsum([1, *(category.levels for category in categories)])
    if categories:
        tallies = table.blocks.map(partial(_count_levels, release.labeller(), clusters, categories))
    else:  # which spares reading and scaling the rows again
        tallies = points.map(release.tile_labeller()).map(partial(_count_sizes, clusters))
    exact = sum(tallies.run(np.asarray, _PURPOSE), np.zeros((clusters, ends[-1]), np.int64))
    noisy = budget.draw(_PURPOSE, exact, sensitivity, share)
    order = np.argsort(-noisy[:, 0], kind="stable")
    sizes, *counts = np.split(noisy[order], ends[:-1], axis=1)
    margin = MARGIN * budget.form.deviation(sensitivity, share)
    return release.reordered(order).model_copy(
        update={
            "sizes": np.maximum(sizes[:, 0], 0).astype(int).tolist(),
            "size_margins": [margin] * clusters,
            "categories": [
                _profile(category, table.columns[category.name].categories, found, margin)
                for category, found in zip(categories, counts, strict=True)
            ],
        }
    )


def _profile(category: Category, levels: tuple[str, ...], noisy: Floats, margin: float) -> Profile:
    totals = np.maximum(noisy.sum(axis=1), 1)
    shares = np.array([_onto_simplex(row) for row in noisy / totals[:, None]])
    return Profile(
        name=category.name,
        levels=levels,
        weight=category.weight,
        shares=shares.tolist(),
        # A share has its own count's noise and the total's, so the largest share has the most.
        margins=np.minimum(
            margin / totals * np.sqrt(1 + (len(levels) - 1) * shares.max(axis=1) ** 2), 1
        ).tolist(),
    )


def _count_sizes(clusters: int, labels: Ints) -> Ints:
    return np.bincount(labels + 1, minlength=clusters + 1)[1:, None]


def _count_levels(
    label: Callable[[Floats], Ints], clusters: int, categories: Sequence[Category], block: Floats
) -> Ints:
    """In its own cluster, a unit adds one to the size and to at most one level of each category."""
    labels = label(block).astype(int)
    counts = [_count_sizes(clusters, labels)]
    for category in categories:
        codes = block[:, category.position]
        known = (labels >= 0) & (codes >= 0) & (codes < category.levels)
        slots = labels[known] * category.levels + codes[known].astype(int)
        counts.append(np.bincount(slots, minlength=clusters * category.levels))
    return np.hstack([count.reshape(clusters, -1) for count in counts])


def _onto_simplex(values: Floats) -> Floats:
    """The nearest shares that are not negative and add up to one.

    Clipping alone would hand every empty level some of the noise, at the large levels' expense.
    """
    falling = np.sort(values)[::-1]
    excess = (falling.cumsum() - 1) / np.arange(1, len(values) + 1)
    return np.asarray(np.maximum(values - excess.max(), 0))
