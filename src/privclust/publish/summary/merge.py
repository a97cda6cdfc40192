"""One summary from releases that were made apart."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, combinations
from typing import Any, assert_never

import numpy as np

from privclust.clustering.microclusters import Microclusters
from privclust.errors import ParameterError
from privclust.model.parts import Summary
from privclust.model.record import Record
from privclust.model.space import Bounds, Space, slopes, without_outcomes
from privclust.privacy.guarantee import Guarantee, Source
from privclust.publish.prepare.lattice import steps_of
from privclust.publish.statement import merged_guarantee
from privclust.publish.summary.grow import MAX_MICROCLUSTERS
from privclust.schema.columns import CategoryColumn, CollectedColumn, Column, NumberColumn
from privclust.schema.schema import About, Schema
from privclust.support.names import listed


def merge_summaries(
    releases: Sequence[Record], *, disjoint: bool
) -> tuple[Summary, Schema, list[Bounds], Guarantee]:
    """`disjoint` is the user's word that nobody is in two of the releases."""
    sources = [_sources(release) for release in releases]
    _check_alike(releases)
    _check_apart(sources, disjoint)
    if not disjoint:
        _check_same_person(releases)
    guarantees = [release.guarantee for release in releases]
    guarantee = merged_guarantee(guarantees, tuple(chain(*sources)), disjoint=disjoint)
    first = releases[0].schema_
    bounds = [_spanning(each) for each in zip(*(r.bounds for r in releases), strict=True)]
    columns = {
        name: _common([release.schema_.columns[name] for release in releases])
        for name in without_outcomes(first.columns)
    }
    schema = first.published(first.person, columns).without_layouts()
    if any(release.schema_.about != first.about for release in releases):
        schema = schema.model_copy(update={"about": About()})
    parts = [_move_to_space(release, Space.of(columns, bounds), bounds) for release in releases]
    fields = zip(*(vars(part).values() for part in parts), strict=True)
    micro = Microclusters(*map(np.concatenate, fields))
    steps = [summary_of(release).steps for release in releases]
    whole = [all(own and own[at] for own in steps) for at in range(len(bounds))]
    summary = Summary.of(
        micro.coarsened(MAX_MICROCLUSTERS).heaviest_first(),
        steps=steps_of(Space.of(columns, bounds), whole),
    )
    return summary, schema, bounds, guarantee


def summary_of(release: Record) -> Summary:
    if not (release.summary and release.guarantee.draws):
        raise ParameterError(
            f"A release of {release.method} holds no private summary to recluster. "
            "Run `privclust cluster` on the table again, or use kmeans, whose release has one."
        )
    return release.summary


def _sources(release: Record) -> list[Source]:
    """The release itself, and all that were merged into it."""
    own = Source(
        summary=hashlib.sha256(summary_of(release).model_dump_json().encode()).hexdigest(),
        ledger_ids=tuple(run.ledger_id for run in release.guarantee.runs if run.ledger_id),
    )
    return [*release.guarantee.sources, own]


def _check_apart(sources: Sequence[list[Source]], disjoint: bool) -> None:
    summaries = [{source.summary for source in each} for each in sources]
    if pair := _sharing(summaries):
        raise ParameterError(
            f"Releases {pair} come from one run, in whole or in part, whose people would count "
            "twice. Drop one."
        )
    ledgers = [{ledger for source in each for ledger in source.ledger_ids} for each in sources]
    if disjoint and (pair := _sharing(ledgers)):
        raise ParameterError(
            f"Releases {pair} were charged to one ledger, which stands for one set of people, so "
            "they cannot be merged as disjoint. Leave out --disjoint (in Python, `disjoint`), and "
            "the result has the sum of their ε and δ."
        )


def _check_same_person(releases: Sequence[Record]) -> None:
    """ε adds up only over one unit: a patient may be many hospital stays."""
    first = releases[0].schema_.person
    for number, release in enumerate(releases, 1):
        if (person := release.schema_.person) != first:
            raise ParameterError(
                f"Release 1 protects each {first!r}, and release {number} each {person!r}, so "
                "their ε do not add up. Make them with one person column, under one name. If "
                "nobody is in two of them, give --disjoint (in Python, `disjoint=True`)."
            )


def _sharing(sets: Sequence[set[str]]) -> str | None:
    """The numbers of the first two that have something in common."""
    pairs = combinations(enumerate(sets, 1), 2)
    return next((f"{i} and {j}" for (i, one), (j, other) in pairs if one & other), None)


def _check_alike(releases: Sequence[Record]) -> None:
    if len(releases) < 2:
        raise ParameterError("Merging takes two releases or more. For one, use recluster.")
    ours = _meaning(releases[0])
    for at, release in enumerate(releases):
        theirs = _meaning(release)
        unlike = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
        if unlike or list(ours) != list(theirs):
            raise ParameterError(
                f"Releases 1 and {at + 1} differ in {listed(unlike or ['the order of columns'])}. "
                "Only releases with the same columns and unit can be merged: make them with one "
                "schema, whose categories are listed."
            )


def _meaning(release: Record) -> dict[str, Any]:
    """What must agree. How a value was written, and the bounds, may differ."""
    free = {"bounds", "cluster_on", "scale", "missing", "date_format", "latest_year", "commonest"}
    schema, columns = release.schema_, without_outcomes(release.schema_.columns)
    return {
        "the unit protected": (bool(schema.person), schema.rows_per_person),
        "the day counted to": schema.as_of,
        **{name: column.model_dump(exclude=free) for name, column in columns.items()},
    }


def _common(columns: Sequence[Column]) -> Column:
    """A number's declared bounds span those of all releases, if all declare any."""
    match first := columns[0]:
        case NumberColumn():
            ranges = [c.bounds for c in columns if isinstance(c, NumberColumn) and c.bounds]
            declared = len(ranges) == len(columns)
            spanning = (np.min(ranges).item(), np.max(ranges).item()) if declared else None
            return first.model_copy(update={"bounds": spanning})
        case CategoryColumn() | CollectedColumn():
            return first
        case _:
            assert_never(first)


def _spanning(each: Sequence[Bounds]) -> Bounds:
    """A column that took no part in one release can take none here."""
    if blank := [bounds for bounds in each if bounds.source == "unknown" or bounds.set_aside]:
        return blank[0]
    knees, axes = [b.knee for b in each if b.knee], [b.focus or (b.lower, b.upper) for b in each]
    return Bounds(
        lower=min(bounds.lower for bounds in each),
        upper=max(bounds.upper for bounds in each),
        source="declared" if {bounds.source for bounds in each} == {"declared"} else "estimated",
        knee=max(knees) if 2 * len(knees) > len(each) else None,
        weight=each[0].weight,
        focus=(np.min(axes), np.max(axes)) if any(bounds.focus for bounds in each) else None,
    )


def _move_to_space(release: Record, space: Space, bounds: list[Bounds]) -> Microclusters:
    """A release's microclusters, in the common space."""
    micro, own = summary_of(release).microclusters.coarsened(MAX_MICROCLUSTERS), release.space
    values = own.values(micro.centres)
    before, after = slopes(release.bounds, values), slopes(bounds, values)
    squares = np.divide(before, after, out=np.zeros_like(after), where=after > 0) ** 2
    levels = len(own.extent) - len(bounds)
    stretch = np.sqrt((squares.sum(axis=1) + levels) / own.width)
    centres = space.points(values, own.levels(micro.centres))
    return replace(
        micro, centres=centres, radii=stretch * micro.radii, errors=stretch * micro.errors
    )
