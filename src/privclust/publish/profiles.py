"""Each cluster's make-up in the declared categories, from one noisy histogram."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from privclust.arrays import Floats, Ints
from privclust.privacy.budget import Budget, Sensitivity
from privclust.release import Profile
from privclust.release.parts import MARGIN
from privclust.release.space import Category, categories_of
from privclust.tables.table import Table

PROFILE_SHARE = 0.15
_PURPOSE = "Category profiles"


def measure_profiles(
    table: Table, label: Callable[[Floats], Ints], clusters: int, budget: Budget
) -> list[Profile]:
    """Spend what is left of the budget."""
    categories = categories_of(table.columns)
    sensitivity, share = Sensitivity.of_counts(len(categories)), budget.left
    ends = np.cumsum([category.levels for category in categories])
    count = partial(_count_levels, label, clusters, categories)
    exact = sum(table.blocks.run(count, _PURPOSE), np.zeros((clusters, ends[-1]), np.int64))
    noisy = budget.draw(_PURPOSE, exact, sensitivity, share)
    deviation = budget.form.deviation(sensitivity, share)

    profiles = []
    for category, counts in zip(categories, np.split(noisy, ends[:-1], axis=1), strict=True):
        totals = np.maximum(counts.sum(axis=1), 1)
        shares = np.array([_onto_simplex(row) for row in counts / totals[:, None]])
        # A share's noise is its own count's and the total's; the largest share has the most.
        top = shares.max(axis=1)
        spread = np.sqrt(np.maximum(1, (1 - top) ** 2 + (category.levels - 1) * top**2))
        profiles.append(
            Profile(
                name=category.name,
                levels=table.columns[category.name].categories,
                weight=category.weight,
                shares=shares.tolist(),
                margins=np.minimum(MARGIN * deviation * spread / totals, 1).tolist(),
            )
        )
    return profiles


def _count_levels(
    label: Callable[[Floats], Ints], clusters: int, categories: Sequence[Category], block: Floats
) -> Ints:
    """A unit adds one to at most one level of each category, in its own cluster."""
    labels, counts = label(block), []
    for category in categories:
        codes = block[:, category.position]
        known = (labels >= 0) & (codes >= 0) & (codes < category.levels)
        slots = labels[known].astype(int) * category.levels + codes[known].astype(int)
        counts.append(np.bincount(slots, minlength=clusters * category.levels))
    return np.hstack([count.reshape(clusters, -1) for count in counts])


def _onto_simplex(values: Floats) -> Floats:
    """The nearest shares that are not negative and add up to one.

    Clipping alone would hand every empty level some of the noise, at the large levels' expense.
    """
    falling = np.sort(values)[::-1]
    excess = (falling.cumsum() - 1) / np.arange(1, len(values) + 1)
    return np.clip(values - float(excess.max()), 0, 1)
