"""The summary for up to three columns: one noisy histogram, fine enough to follow shapes."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter

from privclust.clustering.microclusters import Microclusters
from privclust.curator.queries.counts import Grid
from privclust.model.parts import Summary
from privclust.model.space import without_outcomes
from privclust.privacy.allowance import Sensitivity
from privclust.publish.summary.search import Search
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats

MOST_BINS_A_SIDE = {1: 128, 2: 96, 3: 24}
_UNITS_A_BIN = 2  # in noise deviations: a fine grid, against bins that stand out
_BLUR_SIDES = [8, 30]  # bins a side, between which the blur grows
_BLURS = [0.45, 0.8]  # in bins: less noise, against gaps that fill in
_STEP_BLUR = 0.5  # in steps between whole numbers, which then leave no ripple
_KEPT_DEVIATIONS = 2.5  # for a bin to be kept: false bins, against thin shapes


def grid_summary(search: Search, steps: list[float]) -> Summary:
    """The bins that stand out from the noise, after a slight blur."""
    width = search.width
    deviation = search.curator.allowance.deviation(Sensitivity.of_counts(1), search.left)
    bins = max(search.population, 1) / (_UNITS_A_BIN * max(deviation, 1))
    side = int(np.clip(bins ** (1 / width), 2, MOST_BINS_A_SIDE[width]))
    noisy = search.curator.ask(Grid(space=search.space, side=side), search.left, "Grid").values
    # Coarse bins are full, and a gap is few of them.
    blur = float(np.interp(side, _BLUR_SIDES, _BLURS))
    step = search.extent.max() / side
    # Whole numbers leave empty bins between them, and none beyond the rim to reflect.
    spread = (_STEP_BLUR * np.array(steps or 0 * search.extent) / step)[search.extent > 0]
    blurs, modes = np.maximum(blur, spread), np.where(spread > blur, "constant", "reflect")
    smooth = gaussian_filter(_without_tails(noisy, search), blurs, mode=modes.tolist())
    left = math.prod(np.linalg.norm(gaussian_filter(np.eye(129)[64], each)) for each in blurs)
    kept = smooth > max(_KEPT_DEVIATIONS * deviation * left, 0.5)  # `left` of the noise remains
    kept.flat[smooth.argmax()] = True

    counts = np.maximum(smooth[kept], 0.5)
    centres = np.zeros((len(counts), len(search.extent)))
    centres[:, search.extent > 0] = (np.argwhere(kept) + 0.5) * step
    radii = np.full(len(counts), math.sqrt(width / 12) * step)
    micro = Microclusters(
        centres, counts, radii, radii / np.sqrt(counts), np.full(len(counts), deviation)
    )
    return Summary.of(micro.heaviest_first(), bin_width=step, steps=steps)


def _without_tails(counts: Floats, search: Search) -> Floats:
    """At narrowed or estimated bounds, the tails pile up on the rim and would pass for groups."""
    columns, space = search.curator.schema.columns, search.space
    declared = [column.bounds for column in by_kind(without_outcomes(columns)).numbers.values()]
    counts = counts.copy()
    for way, at in enumerate(np.flatnonzero(space.extent)):
        bins, axis = np.moveaxis(counts, way, 0), space.axes[at]
        # Of estimated bounds, those on the side away from zero cut off a tail.
        lower, upper = declared[at] or (2 * axis.lower, 2 * axis.upper)
        for narrowed, rim, inner in ((axis.lower > lower, 0, 1), (axis.upper < upper, -1, -2)):
            if narrowed:
                bins[rim] = np.minimum(bins[rim], bins[inner])
    return counts
