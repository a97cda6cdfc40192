"""The methods that build a private summary, and find the segments in that alone."""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from privclust.model.directions import awaiting_themes
from privclust.model.parts import Summary
from privclust.model.space import numeric_names, width_of
from privclust.privacy.allowance import Allowance
from privclust.publish.items.themes import find_themes
from privclust.publish.methods.base import USUAL_CLUSTERS, Method
from privclust.publish.methods.partition import Partition
from privclust.publish.prepare.lattice import find_lattice, steps_of
from privclust.publish.prepare.steps import Needs, Prepared
from privclust.publish.summary.grid import MOST_BINS_A_SIDE, grid_summary
from privclust.publish.summary.grow import grow, quieter_allowance
from privclust.publish.summary.search import Search
from privclust.publish.verdict import add_verdict
from privclust.schema.columns import Columns

_MOST_MICROCLUSTERS = 256
_LEAST_FILLED = 0.1  # of a declared range: a squeezed column, against overriding the user's scale
_LEAST_FILLED_ON_GRID = 0.4  # a grid wastes its bins on empty space
_LEAST_COMPLETE = 0.4  # of the units, for a grid: shapes, against units left out
_COARSEST_ON_GRID = 0.15  # of its side, a step that a grid can blur away and still show shapes
_THEMES_SHARE = 0.7  # of the search: good themes of items, against good segments made of those
_SOLID_DEVIATIONS = 2  # for a microcluster to be kept: false ones, against small groups


class SummaryMethod(Method):
    def needs(self, columns: Columns) -> Needs:
        least_filled = self._least_filled(len(numeric_names(columns)))
        return Needs(
            partial(self._allowance, columns),
            gaussian=bool(awaiting_themes(columns)),
            clusters=self.clusters or 1,
            least_filled=None if self._in_ranges else least_filled,
            keep_tails=least_filled < _LEAST_FILLED_ON_GRID,
        )

    def find(self, prepared: Prepared, reserved: float) -> Partition:
        find_themes(prepared, None, _THEMES_SHARE * (prepared.curator.left - reserved))
        recorded = list(prepared.recorded.values())
        whole = find_lattice(prepared)
        search = Search(prepared.curator, prepared.space, recorded, reserved, prepared.count)
        return self._segment(search, steps_of(prepared.space, whole))

    @abstractmethod
    def cluster(self, summary: Summary, generator: np.random.Generator) -> Partition: ...

    def add_verdict(self, partition: Partition, generator: np.random.Generator) -> Partition:
        assert partition.summary
        again = partial(self._repeating(partition).cluster, generator=generator)
        return add_verdict(partition, partition.summary, again, not self.clusters, generator)

    def _repeating(self, partition: Partition) -> Method:
        """This method, with whatever it chose for these segments fixed."""
        return replace(self.with_clusters(len(partition.clusters)), **partition.chosen)

    @property
    def _in_ranges(self) -> bool:
        """Whether a parameter is a distance, and so needs the declared bounds to set the scale."""
        return False

    def _least_filled(self, width: int) -> float:
        """The fraction of its declared range below which a column is too loose."""
        return _LEAST_FILLED

    @property
    def _aim(self) -> tuple[int, int]:
        """The clusters to plan for, and the most microclusters worth growing for them."""
        clusters = self.clusters or USUAL_CLUSTERS
        return clusters, max(_MOST_MICROCLUSTERS, 2 * clusters)

    def _allowance(
        self, columns: Columns, allowances: list[Allowance], noisy_count: float
    ) -> Allowance:
        return quieter_allowance(allowances, columns, noisy_count, *self._aim)

    def _segment(self, search: Search, steps: list[float]) -> Partition:
        return self.cluster(self._summarise(search, steps), search.generator)

    def _summarise(self, search: Search, steps: list[float]) -> Summary:
        micro, _ = grow(search, *self._aim, reserve=False)
        # A microcluster that may be all noise would bridge clusters, or pass for one.
        solid = (micro.counts > _SOLID_DEVIATIONS * micro.count_errors) | (
            micro.counts == micro.counts.max()
        )
        return Summary.of(search.restore_total(micro[solid]), steps=steps)


class GridMethod(SummaryMethod):
    """A method that looks for shapes or gaps, and so takes a grid where there are few columns."""

    laplace_discount = 0.35
    grid_widths: ClassVar[Collection[int]] = MOST_BINS_A_SIDE

    def _allowance(
        self, columns: Columns, allowances: list[Allowance], noisy_count: float
    ) -> Allowance:
        width = width_of(columns)
        if width in self.grid_widths and width == len(numeric_names(columns)) > len(columns) - 3:
            return allowances[0]  # for a single histogram, Laplace noise is the smaller
        return super()._allowance(columns, allowances, noisy_count)

    def _least_filled(self, width: int) -> float:
        return _LEAST_FILLED_ON_GRID if width in self.grid_widths else super()._least_filled(width)

    def _summarise(self, search: Search, steps: list[float]) -> Summary:
        complete = (
            search.recorded.prod() > _LEAST_COMPLETE
        )  # a unit that lacks a value is in no bin
        numeric = search.extent.any() and not (search.space.weighted or search.space.directions)
        fine = max(steps, default=0) <= _COARSEST_ON_GRID * search.extent.max()
        if numeric and complete and fine and search.width in self.grid_widths:
            return grid_summary(search, steps)
        return super()._summarise(search, steps)


def grid_notes(summary: Summary) -> list[str]:
    """A note if a fresh run would have used a grid, which this summary is not."""
    if summary.bin_width or summary.steps or len(summary.centers[0]) not in MOST_BINS_A_SIDE:
        return []
    return [
        "This summary has no grid, and may be too coarse to follow shapes. A fresh run "
        "of this method on up to three numeric columns makes one."
    ]
