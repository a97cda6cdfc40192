"""Whether the segments are real, and how firm each is. It all comes from the noisy summary."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from privclust.clustering.density import typical
from privclust.clustering.hierarchy import cut, ward
from privclust.clustering.microclusters import Microclusters, jitter_points
from privclust.model.codes import Code
from privclust.model.parts import Structure, Summary
from privclust.model.record import Record
from privclust.publish.methods.choosing import choose_cut
from privclust.publish.methods.partition import Partition
from privclust.publish.valleys import FEW_ROWS, groups_of
from privclust.support.arrays import Floats, Ints
from privclust.support.sentences import Sentence, code_of, without_codes

_REPEATS = 6
_STAND_INS = 2000
_UNFOUNDED = {
    "continuous": "The table shows no separate groups, so no number of segments is the right one.",
    "unclear": "This ε is too small, or the values too coarse, to tell groups or shapes apart, so "
    "the number of segments is a guess.",
}
_FEW_CLASSES = 4  # cuts that are always searched for classes among flags
_SHARP_BINS = 11  # across a grid, to show a gap: "continuous" in error, against "unclear"
_SHARP_COUNT = 10  # the same, in microclusters
_SHARP_ERROR = 0.6  # and a centre's typical error, in radii
_BLURRED_NOISE = 0.4  # the part of a bin's noise that the blur leaves


def add_verdict(
    segments: Partition,
    summary: Summary,
    again: Callable[[Summary], Partition],
    chosen: bool,
    generator: np.random.Generator,
) -> Partition:
    """Add the structure and stabilities. `again` clusters a summary as these segments were.

    If their number was `chosen` for the user, a note says where it rests on nothing.
    """
    structure, groups = _structure(summary, segments.labels)
    count, notes = len(segments.clusters), []
    if 1 < groups < count:
        notes = [f"Only {groups} groups stand apart, so some of the {count} segments cut a group."]
    elif chosen and structure != "separate":
        notes = [_UNFOUNDED[structure]]
    details = {
        "structure": structure,
        "stability": _stability(segments, summary, again, generator).tolist(),
    }
    return replace(
        segments, notes=(*segments.notes, *notes), details={**segments.details, **details}
    )


def note_doubtful(release: Record) -> Record:
    notes = without_codes(release.notes, Code.DOUBTFUL)
    doubtful, count = np.array(release.numbers)[release.doubtful], len(release.sizes)
    which = f"segment{'s' * (len(doubtful) > 1)} {', '.join(map(str, doubtful))}"
    note = f"The noise alone could have made {which}."
    if Code.SHORTFALL not in map(code_of, notes):
        note += f" At this ε the table supports only {count - len(doubtful)} of the {count}."
    if len(doubtful):
        notes += (Sentence(note, Code.DOUBTFUL),)
    return release.model_copy(update={"notes": notes})


def _structure(summary: Summary, labels: Ints) -> tuple[Structure, int]:
    inside = labels >= 0
    labels[inside] = np.unique(labels[inside], return_inverse=True)[1]
    if (count := _count_groups(summary, labels, wary=False)) < 2:
        return "continuous" if _is_sharp(summary) and not _hides_groups(summary) else "unclear", 1
    return ("separate", count) if _count_groups(summary, labels, wary=True) > 1 else ("unclear", 1)


def _count_groups(summary: Summary, labels: Ints, wary: bool, hinted: bool = False) -> int:
    sizes = np.bincount(labels[labels >= 0], summary.microclusters.counts[labels >= 0])
    totals = np.bincount(groups_of(summary, labels, wary, hinted), sizes)
    return int(np.sum(totals > max(summary.least_cluster / 2, FEW_ROWS * (1 + wary))))


def _hides_groups(summary: Summary) -> bool:
    """Segments may follow a lattice's steps, across groups that it is too coarse to show well."""
    if summary.bin_width or not summary.lattice.any():
        return False
    micro = summary.microclusters
    tree = ward(micro.centres, micro.counts)
    tried = {*range(2, _FEW_CLASSES + 1), choose_cut(micro, tree, summary).clusters}
    cuts = (cut(tree, clusters) for clusters in tried if clusters <= len(micro))
    return any(_count_groups(summary, labels, wary=True, hinted=True) > 1 for labels in cuts)


def _is_sharp(summary: Summary) -> bool:
    """Whether it would show the gaps between groups, if there were any."""
    micro = summary.microclusters
    if summary.bin_width:
        across = np.ptp(micro.centres, axis=0).max() / summary.bin_width
        return bool(
            across >= _SHARP_BINS and typical(micro.counts, micro.counts) > micro.count_errors[0]
        )
    return (
        len(micro) >= _SHARP_COUNT
        and typical(micro.errors / micro.radii.clip(1e-9), micro.counts) < _SHARP_ERROR
    )


def _stability(
    segments: Partition,
    summary: Summary,
    again: Callable[[Summary], Partition],
    generator: np.random.Generator,
) -> Floats:
    """The mean overlap (Jaccard's) of each segment with its best match under fresh noise."""
    micro, count = summary.microclusters, len(segments.clusters)
    drawn = micro[generator.choice(len(micro), _STAND_INS, p=micro.counts / micro.counts.sum())]
    rows = jitter_points(drawn.centres, drawn.radii, generator)

    def labels(found: Partition) -> Ints:
        anchors, own = found.anchors
        return np.asarray(own[((anchors**2).sum(axis=1) - 2 * rows @ anchors.T).argmin(axis=1)] + 1)

    ours, overlaps = labels(segments), []
    for _ in range(_REPEATS if len(micro) < 1000 else _REPEATS // 3):
        theirs = labels(again(_with_noise(summary, generator)))
        shared = np.zeros((count + 1, theirs.max() + 2))
        np.add.at(shared, (ours, theirs), 1)
        either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
        overlaps.append((shared / np.maximum(either, 1))[1:, 1:].max(axis=1))
    return np.asarray(np.mean(overlaps, axis=0).round(2))


def _with_noise(summary: Summary, generator: np.random.Generator) -> Summary:
    micro: Microclusters = summary.microclusters
    # A grid's counts were blurred, which leaves a part of their noise, and its bins stay put.
    noise = generator.normal(0, micro.count_errors * (_BLURRED_NOISE if summary.bin_width else 1))
    centres = (
        micro.centres
        if summary.bin_width
        else jitter_points(micro.centres, micro.errors, generator)
    )
    counts = np.maximum(micro.counts + noise, 0.5)
    return Summary.of(
        replace(micro, centres=centres, counts=counts), summary.bin_width, summary.steps
    )
