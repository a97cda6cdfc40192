"""A saved release's segments, described on a table at a new cost."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from privclust.curator.curator import Curator, Terms
from privclust.errors import ParameterError
from privclust.model.codes import Code
from privclust.model.record import Record
from privclust.model.space import without_outcomes
from privclust.privacy.allowance import Allowance, Sensitivity
from privclust.publish.following import check_alike, followed, still_comparable, to_follow
from privclust.publish.prepare.steps import Needs, prepare
from privclust.publish.statement import later_guarantee
from privclust.publish.statistics.plan import describe
from privclust.publish.verdict import note_doubtful
from privclust.schema.columns import Column, also_read, by_kind, source_of
from privclust.schema.redeclared import KEPT, changed, redeclared
from privclust.schema.schema import Schema
from privclust.support.names import find, listed
from privclust.support.sentences import without_codes


def check_describable(release: Record, terms: Terms) -> None:
    kind = release.guarantee.kind
    if kind not in ("differential-privacy", "none") or not release.guarantee.draws:
        raise ParameterError(
            "This release is exact, so no description of its segments could be private. "
            "Find the segments with `privclust cluster` and a private method first."
        )
    if kind == "none" and terms.ledger:
        raise ParameterError(
            "This release is not private, so its description is not either, and no ledger can "
            "account for it. Drop the ledger, or find the segments again without a seed."
        )


def schema_for(
    release: Record, given: Schema | None, names: Sequence[str], further: Collection[str] = ()
) -> Schema:
    """The columns that define the segments, and the outcomes, for a table with these names.

    `further` are the further tables that are at hand.
    """
    own, given = release.schema_, given or Schema()
    defining = without_outcomes(own.columns)
    tables = own.tables | given.tables

    def at_hand(name: str, column: Column) -> bool:
        if column.table:
            return column.table in further or bool(
                tables[column.table].file or tables[column.table].name
            )
        needed = filter(None, [source_of(name, column), *also_read(column)])
        return all(find(each, names) for each in needed)

    if given.rows_per_person not in (None, own.rows_per_person):
        raise ParameterError(
            "The schema's rows_per_person is not the release's, so the sizes would count other "
            "things. Remove it, and the release's own applies."
        )
    kept = {
        name: column
        for name, column in own.columns.items()
        if name in defining or (not given.columns and at_hand(name, column))
    }
    carried = redeclared(own, kept, given)
    columns: dict[str, Column] = {}
    for name, column in (given.columns or kept).items():
        if same := find(name, list(defining)):
            columns[same] = carried.columns[same]
        else:
            columns[name] = changed(column, role="describe", weight=None)
    if [name for name in columns if name in defining] != list(defining):
        columns = without_outcomes(carried.columns) | columns
    survey = given.survey or own.survey
    if survey and not (given.survey or find(survey.weight, names)):
        raise ParameterError(
            f"The release's figures are weighted by {survey.weight!r}, which this table lacks. "
            "Give a schema whose [survey] names its weights."
        )
    contrasts = given.contrasts or own.contrasts
    return Schema(
        cohort=carried.cohort,
        survey=survey,
        contrasts=contrasts if contrasts and not contrasts.lacking(columns) else None,
        about=given.about,  # the release's own may be of another table
        person=given.person or own.person or (False if given.states_unit else None),
        layout=carried.layout,
        rows_per_person=own.rows_per_person,
        as_of=carried.as_of,
        tables=tables,
        columns=columns,
    )


def overruled(release: Record, given: Schema | None) -> list[str]:
    """A notice if the schema tries to change the space that the segments were found in."""
    defining = without_outcomes(release.schema_.columns)
    columns = given.columns if given else {}
    categories = by_kind(defining).categories
    undiscovered = {name for name, column in by_kind(columns).categories.items() if column.discover}
    names = [
        same
        for name, column in columns.items()
        if (same := find(name, list(defining)))
        and not (name in undiscovered and same in categories)
        and any(
            getattr(column, key) != getattr(defining[same], key, None)
            for key in column.model_fields_set & KEPT
        )
    ]
    notice = (
        f"The release's own declaration of {listed(names)} is kept, as its segments rest on it. "
        "A schema cannot change its bounds, scale, weight or categories."
    )
    return [notice] if names else []


def also_follow(release: Record, given: object) -> Record | None:
    """The earlier release that a description is to follow, checked before anything is spent."""
    if given is None:
        return None
    check_alike(earlier := to_follow(given, release.guarantee.shareable), release.schema_)
    return earlier


def describe_later(release: Record, curator: Curator, earlier: Record | None = None) -> Record:
    """Spend the budget of a curator whose schema came from `schema_for`."""
    check_describable(release, curator.terms)
    _check_table(release.schema_, curator.schema)
    # The partition's bounds are paid for. An outcome's are found afresh, as its values may move.
    known = dict(zip(release.columns, release.bounds, strict=True))
    prepared = prepare(curator, Needs(partial(_least_noisy, curator.schema), known_bounds=known))
    bounds, noisy_count, discovered = prepared.bounds, prepared.noisy_count, prepared.notes
    sizes = np.maximum(release.sizes, 1.0)
    notes = without_codes(release.notes, Code.UNDESCRIBED)
    described = describe(
        release.model_copy(update={"notes": (*notes, *discovered)}),
        curator,
        bounds,
        sizes * max(noisy_count, 1) / sizes.sum(),
    )
    guarantee = later_guarantee(release, curator, list(bounds.values()))
    changes = {"guarantee": guarantee, "earlier": still_comparable(release, curator.schema)}
    described = note_doubtful(described).model_copy(update=changes)
    if earlier is None:
        return described
    return followed(described, earlier, its_source=earlier.digest == release.digest)


def _check_table(own: Schema, read: Schema) -> None:
    if (own.person is None) != (read.person is None):
        was, now = ("row", "person") if read.person else ("person", "row")
        raise ParameterError(
            f"The release protects each {was}, and this description would protect each {now}. "
            "The two do not add up. Give a person column to both, or to neither."
        )
    if list(without_outcomes(read.columns)) != (needed := list(without_outcomes(own.columns))):
        raise ParameterError(f"The release needs the columns {listed(needed)}, in that order.")


def _least_noisy(schema: Schema, allowances: list[Allowance], noisy_count: float) -> Allowance:
    """A description asks many things at once, which favours Gaussian noise unless δ is tiny."""
    usual = Sensitivity.of_counts(max(4, len(schema.columns)))
    return min(allowances, key=lambda allowance: allowance.deviation(usual, 0.1))
