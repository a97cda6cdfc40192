"""What a method has found, and the record that states it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from privclust.clustering.microclusters import Microclusters
from privclust.model.codes import Code
from privclust.model.parts import MARGIN, Summary
from privclust.model.record import Record
from privclust.model.rules import Rule
from privclust.model.space import Bounds, Space, numeric_names, slopes
from privclust.privacy.guarantee import Guarantee
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints
from privclust.support.sentences import Sentence

_WELL_PLACED = 0.5  # a centre's error, in radii: needless notes, against guesses unflagged
_SMALL_ERROR = 0.02  # in ranges; so little is good enough for any radius


@dataclass(frozen=True)
class Partition:
    clusters: Microclusters
    """One for each segment, in the prepared space."""
    summary: Summary | None = None
    notes: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """The fields of a release that only some methods fill."""
    chosen: Mapping[str, Any] = field(default_factory=dict)
    """The method's parameters that would give these segments with no search."""
    rule: Rule | None = None
    """Unless a unit follows its nearest centre or microcluster."""

    @property
    def anchors(self) -> tuple[Floats, Ints]:
        """The points that a row is set beside, and the segment of each."""
        if self.summary and "cell_clusters" in self.details:
            return np.array(self.summary.centers), np.array(self.details["cell_clusters"])
        return self.clusters.centres, np.arange(len(self.clusters))

    @property
    def labels(self) -> Ints:
        """Each microcluster's segment, or -1."""
        points, labels = self.anchors
        if not self.summary or "cell_clusters" in self.details:
            return labels
        return np.asarray(cdist(self.summary.centers, points).argmin(axis=1))

    @classmethod
    def of_microclusters(
        cls, summary: Summary, labels: Ints, notes: Sequence[str] = (), **details: Any
    ) -> Self:
        """Sets of microclusters. `labels` may have gaps, and -1 for no cluster."""
        inside = labels >= 0
        compact = np.unique(labels[inside], return_inverse=True)[1]
        clusters = summary.microclusters[inside].merged(compact)
        order = np.argsort(-clusters.counts, kind="stable")
        ranked = np.full(len(labels), -1)
        ranked[inside] = np.argsort(order)[compact]
        return cls(
            clusters[order], summary, (*notes,), {"cell_clusters": ranked.tolist(), **details}
        )

    def record(
        self,
        method: str,
        schema: Schema,
        bounds: list[Bounds],
        notes: Sequence[str],
        guarantee: Guarantee,
    ) -> Record:
        space, clusters = Space.of(schema.columns, bounds), self.clusters
        per_column = clusters.errors / math.sqrt(space.width)
        steps = np.outer(MARGIN * per_column, np.ones(len(bounds)))
        centres = space.values(clusters.centres)
        spans = np.array([b.upper - b.lower for b in bounds])
        margins = np.minimum(steps * slopes(bounds, centres), spans)
        margins = np.where([b.set_aside for b in bounds], spans, margins)
        return Record(
            method=method,
            columns=numeric_names(schema.columns),
            centers=centres.tolist(),
            margins=margins.tolist(),
            sizes=np.rint(clusters.counts).astype(int).tolist(),
            size_margins=(MARGIN * clusters.count_errors).tolist(),
            notes=(*notes, *self.notes),
            guarantee=guarantee,
            bounds=bounds,
            schema=schema,
            center_levels={name: v.tolist() for name, v in space.levels(clusters.centres).items()},
            summary=self.summary,
            rule=self.rule,
            **self.details,
        )


def shortfall_notes(measured: Microclusters, wanted: int) -> tuple[str, ...]:
    """A note if fewer than the wanted clusters were placed to within half their radius."""
    placed = int(np.sum(measured.errors < np.maximum(_WELL_PLACED * measured.radii, _SMALL_ERROR)))
    if placed >= wanted:
        return ()
    note = (
        f"The rows support only {placed} of the {wanted} clusters at this level of noise; any "
        "others are little more than guesses. Ask for fewer clusters, use fewer "
        "columns or tighter bounds, or raise epsilon."
    )
    return (Sentence(note, Code.SHORTFALL),)
