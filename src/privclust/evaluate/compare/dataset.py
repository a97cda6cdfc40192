"""The rows that every method is scored on, and the plain clustering that they are set against."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from privclust.engines.threads import Threads
from privclust.errors import TableError
from privclust.evaluate.compare.job import Job
from privclust.evaluate.compare.plain import best_clusters, completed, plain_kmeans
from privclust.evaluate.utility import Utility, utility
from privclust.exact.units import Units
from privclust.model.blanks import blank_units
from privclust.model.space import numeric_names
from privclust.privacy.guarantee import Unit
from privclust.schema.columns import Columns, by_kind
from privclust.support.arrays import Floats, Ints
from privclust.tables.table import Table

LEAST_ROWS = 50
MOST_CLASSES = 50


@dataclass(frozen=True)
class Dataset:
    job: Job
    values: Floats
    """In the job's own columns."""
    points: Floats
    """The same rows in the job's space, where a missing cell is NaN."""
    truth: Ints | None
    clusters: int
    reference: Ints
    """The labels of plain k-means."""

    @classmethod
    def of(cls, job: Job, values: Floats, truth: Ints | None, clusters: int | None = None) -> Self:
        """Without `clusters`, there is one for each class, or else the silhouette chooses."""
        placed = np.delete(np.arange(len(values)), blank_units(job.space, values))
        check_enough(len(placed))
        values = values[placed]
        points = job.place(values, job.known)
        if truth is not None:
            classes = len(np.unique(truth := truth[placed]))
            if not 2 <= classes <= MOST_CLASSES:
                raise TableError(
                    f"The label takes {classes:,} value(s) in the rows compared, and must take "
                    f"2 to {MOST_CLASSES}. Give another --label, or none."
                )
            clusters = clusters or classes
        distinct = len(np.unique(completed(points), axis=0))
        if distinct < (clusters or 2):
            raise TableError(
                f"{distinct:,} distinct row(s) cannot make {clusters or 2:,} clusters. "
                "Use columns that vary more, or a smaller -k."
            )
        clusters = clusters or best_clusters(points, distinct)
        return cls(job, values, points, truth, clusters, plain_kmeans(points, clusters)[0])

    @property
    def unit(self) -> Unit:
        return "person" if self.job.stand_in.schema.person else "row"

    @cached_property
    def numbers(self) -> Floats:
        """In the unit cube and complete, as the papers' methods and outsourcing take them."""
        return self._numbers(self.job.known)

    @cached_property
    def linear_numbers(self) -> Floats:
        """The same with no log scale, as the grouped and obfuscated copies take them."""
        numbers = by_kind(self.job.known).numbers
        linear = {name: own.model_copy(update={"scale": None}) for name, own in numbers.items()}
        return self._numbers({**self.job.known, **linear})

    def table(self, rows: Floats, columns: Columns) -> Table:
        schema = self.job.stand_in.schema
        return Table(dict(columns), Threads().blocks([rows]), person=schema.person, schema=schema)

    def utility(self, labels: Ints) -> Utility:
        truth = self.reference if self.truth is None else self.truth
        return utility(completed(self.points), labels, truth, self.reference)

    def kept(self, labels: Ints, found: Utility) -> float:
        """As a share of plain k-means' score.

        One cloud can be cut in many equally good ways. So where there is no label, as many
        clusters that are as tight do as well as the very same ones.
        """
        plain = self._plain
        kept = found.ari / plain.ari if plain.ari > 0 else 0.0
        if self.truth is None and labels.min() >= 0 and len(np.unique(labels)) == self.clusters:
            return float(np.fmax(kept, found.calinski_harabasz / plain.calinski_harabasz))
        return kept

    @cached_property
    def _plain(self) -> Utility:
        return self.utility(self.reference)

    def _numbers(self, columns: Columns) -> Floats:
        if not numeric_names(columns):
            raise TableError("The comparison gives these numbers only, and the job has none.")
        # On any other ranges than the baseline's, even an exact copy would seem to lose the groups.
        axes = zip(numeric_names(self.job.columns), self.job.space.axes, strict=True)
        ranges = {name: (axis.lower, axis.upper) for name, axis in axes if axis.lower < axis.upper}
        bounded = {n: columns[n].model_copy(update={"bounds": own}) for n, own in ranges.items()}
        return Units.of(self.table(self.values, {**columns, **bounded}), scale=True).collect()


def check_enough(rows: int) -> None:
    if rows < LEAST_ROWS:
        raise TableError(
            f"{rows:,} usable row(s) are too few to compare methods on. Give at least {LEAST_ROWS}."
        )
