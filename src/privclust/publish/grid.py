"""The summary for up to three columns: one noisy histogram, fine enough to follow shapes."""

import math

import numpy as np
from scipy.ndimage import gaussian_filter

from privclust.clustering.microclusters import Microclusters
from privclust.curator.queries import Grid
from privclust.privacy.allowance import Sensitivity
from privclust.publish.search import Search
from privclust.release import Summary

MOST_BINS_A_SIDE = {1: 128, 2: 64, 3: 24}
_BLUR = 0.7
_NOISE_LEFT = 0.64
"""What the blur leaves of the noise's deviation, for each column."""


def grid_summary(search: Search) -> Summary:
    """The bins that stand out from the noise, after a slight blur."""
    width = search.width
    deviation = search.curator.allowance.deviation(Sensitivity.of_counts(1), search.left)
    bins = max(search.population, 1) / (2 * max(deviation, 1))
    side = int(np.clip(bins ** (1 / width), 2, MOST_BINS_A_SIDE[width]))
    noisy = search.curator.ask(Grid(space=search.space, side=side), search.left, "Grid").values
    smooth = gaussian_filter(noisy, _BLUR)
    kept = smooth > max(2.5 * deviation * _NOISE_LEFT**width, 0.5)
    kept.flat[smooth.argmax()] = True

    counts = np.maximum(smooth[kept], 0.5)
    centres = np.zeros((len(counts), len(search.extent)))
    step = search.extent.max() / side
    centres[:, search.extent > 0] = (np.argwhere(kept) + 0.5) * step
    radii = np.full(len(counts), math.sqrt(width / 12) * step)
    micro = Microclusters(
        centres, counts, radii, radii / np.sqrt(counts), np.full(len(counts), deviation)
    )
    return Summary.of(micro.heaviest_first(), bin_width=step)
