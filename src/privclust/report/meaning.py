"""What the figures mean, in the same words on the terminal, the page and the workbook."""

from collections.abc import Sequence

from privclust.model.record import Record
from privclust.report.measures import Measure, is_exact
from privclust.support.numbers import UNKNOWN


def meaning_of(release: Record, measures: Sequence[Measure]) -> list[str]:
    """The main point, and then the terms that these measures need."""
    if is_exact(release):
        return ["Sizes and centres are exact, with no noise to protect anyone."]
    if release.description is None:
        return [
            "This result has no description. Its centres are reference points that define the "
            "segments, not averages of their members, and its sizes are rough. "
            "`privclust describe` buys a description, with intervals, for more ε."
        ]
    units = "rows" if release.schema_.person is None else "people"
    statistics = {measure.statistic for measure in measures}
    cells = {measure.shown(n).value for measure in measures for n in range(len(release.sizes))}
    terms = {
        f"A number is the mean over the segment's {units} that have a value, after clipping to "
        "any declared bounds.": "mean" in statistics,
        "A quarter of the values lie below the lower quartile, half below the median, and three "
        "quarters below the upper quartile.": "median" in statistics,
        "A level's share is among those with a listed level.": "share" in statistics,
        "“Recorded” is the share that has a value.": "recorded" in statistics,
        "An outcome took no part in finding the segments.": any(m.outcome for m in measures),
        "A dash means that the data give no figure at this ε.": UNKNOWN in cells,
        "“At least” or “at most” means that the other side is not known.": any(
            cell.startswith("at ") for cell in cells
        ),
    }
    return [
        "Every figure includes noise, and comes with an interval that holds the segment's true "
        "value in about 95% of runs.",
        *(term for term, needed in terms.items() if needed),
    ]
