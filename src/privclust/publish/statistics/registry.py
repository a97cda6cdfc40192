"""The statistics of a description."""

from privclust.publish.statistics.adjusting import Adjusting
from privclust.publish.statistics.base import Statistic
from privclust.publish.statistics.deviations import Deviations
from privclust.publish.statistics.items import Items
from privclust.publish.statistics.means import Means
from privclust.publish.statistics.quartiles import Quartiles
from privclust.publish.statistics.shares import Shares
from privclust.publish.statistics.sizes import Sizes
from privclust.publish.statistics.survival import Survival

STATISTICS: list[type[Statistic]] = [
    Sizes,
    Shares,
    Means,
    Deviations,
    Survival,
    Adjusting,
    Items,
    Quartiles,
]
"""They hear their answers in this order. Each may use the figures of those before it."""
