"""Whether the segments are real, in plain words, and the scores that chose their number."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from privclust.model.record import Record
from privclust.report.axes import Axis

STABILITY = (
    "Stability is how much of a segment is found again when the noise is drawn afresh. "
    "Under 75%, expect another run to draw its borders elsewhere."
)


class Verdict(NamedTuple):
    headline: str
    meaning: str


_VERDICTS = {
    "separate": Verdict("Separate groups.", "The table has groups with few rows between them."),
    "continuous": Verdict(
        "One continuous cloud.",
        "The segments are slices of it, and not natural groups. They can still be useful.",
    ),
    "overlapping": Verdict(
        "Overlapping classes.",
        "Some rows could well be in more than one. Such classes can be real, or be grades of one "
        "trait.",
    ),
    "single": Verdict(
        "No classes.",
        "One class explains the table as well as several do, as far as the noise shows.",
    ),
    "unclear": Verdict(
        "Unclear whether there are separate groups.",
        "The noise is too great to say. Fewer columns, tighter bounds or more ε would help.",
    ),
}


def verdict_of(release: Record) -> Verdict | None:
    return _VERDICTS[release.structure] if release.structure else None


@dataclass(frozen=True)
class Scores:
    x: Axis
    y: Axis
    points: list[tuple[int, float]]


def scores_of(release: Record) -> Scores | None:
    points = [(k, score) for k, score in release.scores if k <= max(3 * len(release.sizes), 30)]
    if len(points) < 2:
        return None
    numbers, scores = np.transpose(points)
    x = Axis("number of segments", numbers.min() - 1, numbers.max() + 1, finest=1)
    # A flat curve must look flat.
    return Scores(x, Axis.around("score", np.append(scores, [0, 0.5])), points)
