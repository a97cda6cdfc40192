"""What the figures mean, in the same words on the terminal, the page and the workbook."""

from collections.abc import Sequence

from privclust.model.figures import FIGURE_KINDS
from privclust.model.record import Record
from privclust.report.measures import Measure, Shown, is_exact
from privclust.report.whom import units_of
from privclust.support.numbers import UNKNOWN

_DROPPED = (
    "The share of all rows that were dropped is known only from below, as one person can have any "
    "number. A figure over all rows could differ much."
)
_NOT_APART = "In this older release, anyone with no clustered value is counted in a segment."


def meaning_of(release: Record, measures: Sequence[Measure]) -> list[str]:
    """The main point, and then the terms that these measures need."""
    if is_exact(release):
        return ["Sizes and centres come straight from the rows, with no noise to protect anyone."]
    if release.description is None:
        return [
            "This result has no description. Its centres are reference points that define the "
            "segments, not averages of their members, and its sizes are rough. "
            "`privclust describe` buys a description, with intervals, for more ε."
        ]
    statistics = {measure.statistic for measure in measures}
    shown = {measure.shown(n) for measure in measures for n in range(len(release.sizes))}
    kinds = [kind for name, kind in FIGURE_KINDS.items() if name in statistics and kind.meaning]
    terms = {
        _DROPPED: bool(release.schema_.rows_per_person),
        _NOT_APART: not release.description.apart,
        "A column that is described only took no part in finding the segments.": any(
            measure.outcome for measure in measures
        ),
        "A dash means that the data give no figure at this ε.": Shown(UNKNOWN) in shown,
        "“At least” or “at most” means that the other side is not known.": any(
            each.one_sided for each in shown
        ),
    }
    return [
        "Every figure includes noise, and comes with an interval that holds the segment's true "
        "value in about 95% of runs. The intervals are about this table, and leave out sampling: "
        "they do not say how a wider population would differ.",
        *filter(None, [weighting_of(release)]),
        *(kind.meaning.format(units=units_of(release)) for kind in kinds),
        *(term for term, needed in terms.items() if needed),
    ]


def weighting_of(release: Record) -> str:
    survey, found = release.schema_.survey, release.description and release.description.weighting
    if not (survey and found):
        return ""
    return (
        f"Sizes count the table's {units_of(release)}. Every other figure is weighted by "
        f"{survey.weight!r}, up to {survey.most:,.12g}, which makes its noise "
        f"{found.noise_factor:.1f} times as great. The design effect is {found.design_effect:.1f}."
    )
