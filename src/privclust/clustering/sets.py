"""Sets of items as directions, and how near those lie to some themes."""

from collections.abc import Sequence

import numpy as np

from privclust.schema.themes import Themes
from privclust.support.arrays import Floats
from privclust.support.units import Sets, sets_at


def directions_of(sets: Sets, scales: Sequence[float], power: int = 2) -> Sets:
    """Each set with its items scaled, at length 1 in this norm. It depends on that set alone."""
    sets.sort_indices()
    values = np.take(scales, sets.indices).astype(np.float64)
    lengths = Sets((values**power, sets.indices, sets.indptr), sets.shape) @ np.ones(len(scales))
    values /= np.repeat(lengths ** (1 / power), np.diff(sets.indptr))
    return Sets((values, sets.indices, sets.indptr), sets.shape)


def affinities(block: Floats, position: int, themes: Themes) -> Floats:
    """Each unit's cosines with the themes, less their least, at length 1. NaN if it has no item."""
    sets = sets_at(block, position, themes.items)
    cosines = directions_of(sets, themes.scales) @ np.array(themes.centres).T
    # All themes have the commonest items, which would blur them.
    excess = cosines - cosines.min(axis=1, keepdims=True) + 1e-9
    excess[np.diff(sets.indptr) == 0] = np.nan
    return np.asarray(excess / np.linalg.norm(excess, axis=1, keepdims=True))
