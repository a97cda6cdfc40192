"""The finished clusters' sizes and make-up in the declared categories, from one noisy histogram."""

import numpy as np

from privclust.arrays import Floats
from privclust.clustering.space import Category, categories_of
from privclust.curator.curator import Curator
from privclust.curator.queries import Levels
from privclust.release import Profile, Release
from privclust.release.parts import MARGIN
from privclust.tables.schema import Columns


def profile_share(columns: Columns, signal: float) -> float:
    """The part of the budget to hold back for `with_profiles`.

    Rows change sides when the centres last move. That shows in the sizes only where the noise is
    small, and there a fresh count is easily afforded.
    """
    return 0.2 if categories_of(columns) else 0.1 if signal > 100 else 0


def with_profiles(release: Release, curator: Curator) -> Release:
    """Spend what is left of the budget."""
    columns, clusters = curator.schema.columns, len(release.sizes)
    categories = categories_of(columns)
    ends = np.cumsum([1, *(category.levels for category in categories)])
    query = Levels(labeller=release.labeller(), categories=tuple(categories))
    noisy, deviation = curator.ask(query, curator.left, "Sizes and profiles")
    order = np.argsort(-noisy[:, 0], kind="stable")
    sizes, *counts = np.split(noisy[order], ends[:-1], axis=1)
    margin = MARGIN * deviation
    return release.reordered(order).model_copy(
        update={
            "sizes": np.maximum(sizes[:, 0], 0).astype(int).tolist(),
            "size_margins": [margin] * clusters,
            "categories": [
                _profile(category, columns[category.name].categories, found, margin)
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


def _onto_simplex(values: Floats) -> Floats:
    """The nearest shares that are not negative and add up to one.

    Clipping alone would hand every empty level some of the noise, at the large levels' expense.
    """
    falling = np.sort(values)[::-1]
    excess = (falling.cumsum() - 1) / np.arange(1, len(values) + 1)
    return np.asarray(np.maximum(values - excess.max(), 0))
