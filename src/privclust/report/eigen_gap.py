"""The smallest eigenvalues of a spectral release's graph, and where the segments end."""

from dataclasses import dataclass

import numpy as np

from privclust.model.record import Record
from privclust.report.axes import Axis

MOST_EIGENVALUES = 60


@dataclass(frozen=True)
class EigenGap:
    x: Axis
    y: Axis
    values: list[float]
    cut: int | None
    """The number of segments, if the plot reaches beyond it."""


def eigen_gap(release: Record) -> EigenGap | None:
    clusters = len(release.sizes)
    # Later eigenvalues are far larger, and would flatten the gap.
    shown = min(max(2 * clusters, 10), MOST_EIGENVALUES)
    # Rounding errors about 0 would be stretched to look like structure.
    values = np.round(release.eigenvalues[:shown], 9)
    if len(values) < 2:
        return None
    return EigenGap(
        Axis("eigenvalue, from the smallest", 0.5, len(values) + 0.5, finest=1),
        Axis.around("value", values),
        values.tolist(),
        clusters if clusters < len(values) else None,
    )
