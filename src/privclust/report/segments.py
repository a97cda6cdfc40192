"""The report on a release: its segments, its pictures, and the privacy statement."""

from privclust.model.record import Record
from privclust.report import classes, items, rules
from privclust.report.changes import changes_since, signed
from privclust.report.curves import curves_of
from privclust.report.dendrogram import dendrogram
from privclust.report.differences import FALSE_ALARM
from privclust.report.eigen_gap import eigen_gap
from privclust.report.forest import forest_of
from privclust.report.meaning import meaning_of
from privclust.report.measures import is_exact, measures_of, population_shares, weights_of
from privclust.report.methods import methods_of
from privclust.report.microcluster_map import map_microclusters
from privclust.report.paper import paper_table
from privclust.report.profiles import describe, most_telling
from privclust.report.spending import steps_of
from privclust.report.verdict import STABILITY, scores_of, verdict_of
from privclust.report.whom import outsiders_of, units_of, whom_of
from privclust.support.html import render

MOST_PROFILES = 50
MOST_MEASURES = 60


def segments_page(release: Record) -> str:
    """The report as HTML. It is as private as the release, from which alone it is made."""
    measures, weights = measures_of(release), weights_of(release)
    segments = describe(release, measures)
    bounds = zip(release.columns, release.bounds, strict=True)
    telling = most_telling(measures, weights, MOST_MEASURES)
    return render(
        "segments.html",
        release=release,
        published="release.json",
        digest=release.digest,
        guarantee=release.guarantee,
        exact=is_exact(release),
        described=release.description is not None,
        meaning=meaning_of(release, measures),
        verdict=verdict_of(release),
        stability=STABILITY,
        classes=classes.classes_of(release),
        model_meaning=classes.MEANING,
        items=items.items_of(release),
        items_meaning=items.MEANING,
        population=population_shares(release),
        paper=paper_table(release, telling),
        curves=curves_of(release),
        forest=forest_of(release),
        methods=methods_of(release),
        branches=rules.branches_of(release),
        rules_meaning=rules.MEANING,
        scores=scores_of(release),
        false_alarm=FALSE_ALARM,
        units=units_of(release),
        whom=whom_of(release),
        outsiders=outsiders_of(release),
        segments=segments,
        profiled=segments[:MOST_PROFILES],
        measured=len(measures),
        measures=[(measure, measure.overall(weights)) for measure in telling],
        changes=(changes := changes_since(release, measures)),
        moved=most_telling(changes.measures, weights, MOST_MEASURES) if changes else [],
        signed=signed,
        unmeasured=[name for name, column in bounds if column.source == "unknown"],
        map=map_microclusters(release),
        gap=eigen_gap(release),
        tree=dendrogram(release),
        steps=steps_of(release.guarantee.draws),
    )
