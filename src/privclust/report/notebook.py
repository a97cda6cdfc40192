"""How a release shows itself in a notebook."""

from itertools import zip_longest

from privclust.model.record import Record
from privclust.report import items
from privclust.report.changes import changes_since
from privclust.report.meaning import meaning_of
from privclust.report.measures import Shown, measures_of, weights_of
from privclust.report.profiles import describe, most_telling
from privclust.report.verdict import verdict_of
from privclust.report.whom import outsiders_of
from privclust.support.html import render
from privclust.support.numbers import format_share

MOST_SEGMENTS = 12
MOST_FIGURES = 20


def release_view(release: Record) -> str:
    measures = measures_of(release)
    segments = describe(release, measures)[:MOST_SEGMENTS]
    stability = [Shown(format_share(each)) for each in release.stability[:MOST_SEGMENTS]]
    rows = [("size", [segment.size for segment in segments])]
    rows += [("stability", stability)] if stability else []
    rows += [
        (measure.label(most=40), [measure.shown(segment.place) for segment in segments])
        for measure in most_telling(measures, weights_of(release), MOST_FIGURES)
    ]
    meaning = [*map(str, outsiders_of(release)), *meaning_of(release, measures)]
    if listed := items.items_of(release)[:MOST_SEGMENTS]:
        cells = (
            [Shown(f"{'▲' * e.distinctive}{e.name}", str(e.share)) for e in own] for own in listed
        )
        rows += [("item", list(row)) for row in zip_longest(*cells, fillvalue=Shown(""))]
        meaning.append(items.MEANING)
    if len(measures) > MOST_FIGURES or len(release.sizes) > MOST_SEGMENTS:
        meaning.append("These are some of the segments and figures; to_polars() has all.")
    return render(
        "notebook.html",
        segments=segments,
        rows=rows,
        verdict=verdict_of(release),
        meaning=meaning,
        changes=changes_since(release, measures),
        notes=release.notes,
        guarantee=release.guarantee,
    )
