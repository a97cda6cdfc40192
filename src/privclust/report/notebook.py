"""How a release, a guarantee and a ledger's account show themselves in a notebook."""

from privclust.privacy.account import Account
from privclust.privacy.guarantee import Guarantee
from privclust.release import Release
from privclust.report.account import charges, outlook, totals
from privclust.report.changes import changes_since
from privclust.report.meaning import meaning_of
from privclust.report.measures import Shown, measures_of, weights_of
from privclust.report.numbers import format_share
from privclust.report.pages import render
from privclust.report.profiles import describe, most_telling
from privclust.report.verdict import verdict_of

MOST_SEGMENTS = 12
MOST_FIGURES = 20


def release_view(release: Release) -> str:
    measures = measures_of(release)
    segments = describe(release, measures)[:MOST_SEGMENTS]
    stability = [Shown(format_share(each)) for each in release.stability[:MOST_SEGMENTS]]
    rows = [("size", [segment.size for segment in segments])]
    rows += [("stability", stability)] if stability else []
    rows += [
        (measure.label(most=40), [measure.shown(segment.place) for segment in segments])
        for measure in most_telling(measures, weights_of(release), MOST_FIGURES)
    ]
    meaning = meaning_of(release, measures)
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


def guarantee_view(guarantee: Guarantee) -> str:
    return render("notebook.html", guarantee=guarantee)


def account_view(account: Account) -> str:
    lines = [*charges(account), *totals(account)]
    return render("notebook.html", account=lines, unit=account.unit, outlook=outlook(account))
