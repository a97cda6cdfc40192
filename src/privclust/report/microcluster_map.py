"""The summary's microclusters, laid out in a plane."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from privclust.clustering.scaling import bent
from privclust.model.record import Record, microclusters_of
from privclust.report.axes import Axis
from privclust.report.measures import span_of
from privclust.schema.columns import by_kind
from privclust.support.arrays import Floats
from privclust.support.html import shortened

MOST_LABELS = 20
MOST_MARKS = 5000


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    count: float
    segment: int
    """-1 for none."""


@dataclass(frozen=True)
class MicroclusterMap:
    x: Axis
    y: Axis
    marks: list[Mark]
    labels: list[Mark]
    """Where to number each of the largest segments."""
    exemplars: list[Mark]
    tile: tuple[float, float] | None
    """For a grid that lies in the plane, a bin's sides as shares of the axes."""
    kept: float | None
    """For principal axes, the share of the microclusters' spread that the plane shows."""


def map_microclusters(release: Record) -> MicroclusterMap | None:
    """None where the microclusters have nothing to show."""
    microclusters, scaler = microclusters_of(release), release.space.numbers
    bin_width = release.summary.bin_width if release.summary else None
    centres, counts = microclusters.centres, microclusters.counts
    known = [at for at, b in enumerate(release.bounds) if span_of(b) and not b.set_aside]
    width = len(release.columns)
    columns = by_kind(release.schema_.columns).categories
    levels = [
        f"{c.name} = {columns[c.name].categories[at]}"
        for c in release.space.weighted
        for at in c.placed
    ]
    names = [*(release.columns[place] for place in known), *levels]
    is_modelled = release.rule_ and not release.summary
    if len(counts) < 2 or not names or is_modelled or release.space.directions:
        return None

    kept = sides = None
    knees = [0.0, 0.0]
    if levels or len(known) > 2:
        used = np.hstack([centres[:, known], centres[:, width:]])
        points, titles, kept = _principal_plane(used, counts, names)
    else:
        points, titles = bent(scaler.unscale(centres[:, :width]), scaler.knees)[:, known], names
        knees[: len(known)] = [release.bounds[at].knee or 0 for at in known]
        if len(known) == 1:
            points, titles = np.column_stack([points, counts]), [*names, "size of the microcluster"]
        elif bin_width:
            spans = bent(scaler.upper, scaler.knees) - bent(scaler.lower, scaler.knees)
            sides = bin_width * (spans / scaler.weights)[known]

    segments = release.cell_numbers.tolist()
    marks = [
        Mark(x, y, count, segment)
        for (x, y), count, segment in zip(points, counts, segments, strict=True)
    ]
    numbered = release.numbers[:MOST_LABELS]
    exemplars = [marks[place] for place in release.exemplars]
    extent = points if sides is None else np.vstack([points - sides / 2, points + sides / 2])
    x, y = (
        Axis.around(titles[n], extent[:, n], numbered=kept is None, knee=knees[n]) for n in (0, 1)
    )
    return MicroclusterMap(
        x,
        y,
        [marks[place] for place in np.sort(np.argsort(-counts)[:MOST_MARKS])],
        [mark for mark in exemplars if mark.segment in numbered]
        or _middles(marks, numbered, on_a_mark=bin_width is not None),
        exemplars,
        None if sides is None else (x.place(x.lower + sides[0]), y.place(y.lower + sides[1])),
        kept,
    )


def _middles(marks: Sequence[Mark], segments: Sequence[int], *, on_a_mark: bool) -> list[Mark]:
    """A shape's number goes on a mark of its own, since a ring's middle lies outside it."""
    middles = []
    for segment in segments:
        if own := [mark for mark in marks if mark.segment == segment]:
            points, counts = np.array([(m.x, m.y) for m in own]), np.array([m.count for m in own])
            x, y = middle = counts / counts.sum() @ points
            if on_a_mark:
                gaps = (points - middle) / (np.ptp(points, axis=0) + 1e-300)
                x, y = points[np.hypot(*gaps.T).argmin()]
            middles.append(Mark(x, y, counts.sum(), segment))
    return middles


def _principal_plane(
    points: Floats, counts: Floats, names: Sequence[str]
) -> tuple[Floats, list[str], float]:
    """The points on their two principal axes, what these mean, and the share of spread kept."""
    weights = counts / counts.sum()
    # A spare column of zeros gives a second axis to a category with a single level.
    centred = np.pad(points - weights @ points, ((0, 0), (0, 1)))
    _, spreads, axes = np.linalg.svd(np.sqrt(weights)[:, None] * centred, full_matrices=False)
    axes = np.array([axis * np.sign(axis[np.abs(axis).argmax()]) for axis in axes[:2]])
    # An axis of rounding errors would be stretched to look like structure.
    axes[spreads[:2] <= 1e-9] = 0
    variances = spreads**2
    kept = float(variances[:2].sum() / variances.sum()) if variances.any() else 1.0
    return centred @ axes.T, [_meaning(axis[:-1], names) for axis in axes], kept


def _meaning(axis: Floats, names: Sequence[str]) -> str:
    strength = np.abs(axis)
    parts = [
        f"{'higher' if axis[place] > 0 else 'lower'} {shortened(names[place], 18)}"
        for place in np.argsort(-strength)[:3]
        if strength[place] > strength.max() / 2
    ]
    return f"{', '.join(parts)} →" if parts else ""
