"""The statistics of a description."""

from privclust.publish.statistics.base import Statistic
from privclust.publish.statistics.items import Items
from privclust.publish.statistics.means import Means
from privclust.publish.statistics.quartiles import Quartiles
from privclust.publish.statistics.shares import Shares
from privclust.publish.statistics.sizes import Sizes

STATISTICS: list[type[Statistic]] = [Sizes, Shares, Means, Items, Quartiles]
"""They hear their answers in this order. Sizes come first, as the others divide by them."""
