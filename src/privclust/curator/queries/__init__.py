"""Every question that the rows can be asked."""

from privclust.curator.queries.base import Query
from privclust.curator.queries.counts import (
    Beyond,
    Count,
    Dropped,
    Grid,
    Hashes,
    Histogram,
    Levels,
    Magnitudes,
    Pairs,
    Places,
    Ranks,
    Recorded,
    Wholes,
)
from privclust.curator.queries.items import ItemCounts, ItemPairs, ItemSums, ThemeSums
from privclust.curator.queries.mixtures import Indicators, Memberships, Sharpness
from privclust.curator.queries.placed import PlacedCount, PlacedOffsets
from privclust.curator.queries.strata import CurveSums
from privclust.curator.queries.sums import (
    Lengths,
    Moments,
    Offsets,
    Products,
    Residuals,
    Scores,
    Tails,
)

_COUNTS = Beyond, Count, Grid, Hashes, Levels, Recorded, Wholes
_HISTOGRAMS = Histogram, Magnitudes, Pairs, Places, Ranks
_SUMS = CurveSums, Lengths, Moments, Offsets, Products, Residuals, Scores, Tails
_OF_WHOM = Dropped, PlacedCount, PlacedOffsets
_ITEMS = ItemCounts, ItemPairs, ItemSums, ThemeSums
_MIXTURES = Indicators, Memberships, Sharpness

QUERIES: dict[str, type[Query]] = {
    kind.__name__: kind for kind in (*_COUNTS, *_HISTOGRAMS, *_SUMS, *_MIXTURES, *_ITEMS, *_OF_WHOM)
}
"""Those that a site will answer. The test of sensitivities asks for examples of each."""
