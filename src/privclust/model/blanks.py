"""The units that have no clustered value, and so no place among the segments."""

from dataclasses import replace

import numpy as np

from privclust.clustering.tiles import Tiles
from privclust.model.space import Space
from privclust.support.arrays import Floats, Ints
from privclust.support.units import some_units


def blank_units(space: Space, block: Floats) -> Ints:
    """Their places in the block. A column that cannot vary tells nothing, unless none can."""
    varying = [at for at, extent in zip(space.numeric, space.numbers.extent, strict=True) if extent]
    varying += (each.position for each in space.weighted)
    telling = varying if varying or space.directions else space.numeric
    blank = np.flatnonzero(np.isnan(block[:, telling[0]])) if telling else np.arange(len(block))
    for position in telling[1:]:
        blank = blank[np.isnan(block[blank, position])]
    for each in space.directions:
        blank = blank[each.is_blank(some_units(block, blank))]
    return blank


def points_of(space: Space, block: Floats) -> Tiles:
    """With the blank units marked, which a projection would pass off as lying at its origin."""
    if space.sample:
        block, space = space.sample.of(block), replace(space, sample=None)
    return replace(space.tiles(block), blank=blank_units(space, block))
