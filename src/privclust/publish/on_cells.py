"""What the methods share that spend all on the summary, and give a row its nearest cell's label."""

from privclust.clustering.space import numeric_names, width_of
from privclust.privacy.budget import Form
from privclust.publish.estimator import PrivateClusterer
from privclust.publish.grid import MOST_BINS_A_SIDE, grid_summary
from privclust.publish.segments import Segments
from privclust.publish.summary import grow, quieter_form
from privclust.publish.survey import Survey
from privclust.release import Summary
from privclust.tables.table import Table

_MOST_CELLS = 256


class CellClusterer(PrivateClusterer):
    @property
    def _aim(self) -> tuple[int, int]:
        """The clusters to plan for, and the most cells worth growing for them."""
        clusters = getattr(self, "n_clusters", None) or 4
        return clusters, max(_MOST_CELLS, 2 * clusters)

    def _form(self, forms: list[Form], table: Table, noisy_count: float) -> Form:
        return quieter_form(forms, table, noisy_count, *self._aim)

    def _segment(self, survey: Survey) -> Segments:
        return self._cluster(self._summarise(survey), survey.generator)

    def _summarise(self, survey: Survey) -> Summary:
        cells, _ = grow(survey, *self._aim, reserve=False)
        # A cell that may be all noise would bridge clusters, or pass for one.
        solid = (cells.counts > 2 * cells.count_errors) | (cells.counts == cells.counts.max())
        return Summary.of(survey.topped_up(cells[solid]))


class ShapeClusterer(CellClusterer):
    """A method that follows shapes, and so takes a grid where there are few columns."""

    def _form(self, forms: list[Form], table: Table, noisy_count: float) -> Form:
        width = width_of(table.columns)
        if width in MOST_BINS_A_SIDE and width == len(numeric_names(table.columns)):
            return forms[0]  # for a single histogram, Laplace noise is the smaller
        return super()._form(forms, table, noisy_count)

    def _summarise(self, survey: Survey) -> Summary:
        if survey.extent.any() and survey.width in MOST_BINS_A_SIDE and not survey.space.weighted:
            return grid_summary(survey)
        return super()._summarise(survey)


def lacks_grid(summary: Summary) -> list[str]:
    """A note if a fresh run would have used a grid, which this summary is not."""
    if summary.bin_width or len(summary.centers[0]) not in MOST_BINS_A_SIDE:
        return []
    return [
        "This summary has no grid, and its cells may be too coarse to follow shapes. A fresh run "
        "of this method on up to three numeric columns makes one."
    ]
