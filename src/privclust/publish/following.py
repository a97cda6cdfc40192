"""Numbering and naming a release's segments after an earlier one's. It spends nothing."""

from os import PathLike

from privclust.errors import ParameterError
from privclust.model.earlier import Earlier
from privclust.model.figures import Description
from privclust.model.names import suggested_names
from privclust.model.parts import LAST_NUMBER
from privclust.model.record import Record
from privclust.model.space import without_outcomes
from privclust.publish.matching import matches
from privclust.publish.statement import add_following, cost_of_following
from privclust.publish.verdict import note_doubtful
from privclust.schema.columns import Column, by_kind
from privclust.schema.redeclared import same_cohort
from privclust.schema.schema import Schema
from privclust.support.names import find, listed


def to_follow(given: object, private: bool) -> Record:
    """The earlier release, unless a result that is `private` could not repeat its figures."""
    if not isinstance(given, Record | str | PathLike):
        raise ParameterError(f"follow must be a Release or its path, not {given!r}.")
    earlier = given if isinstance(given, Record) else Record.load(given)
    if private and earlier.guarantee.kind != "differential-privacy":
        raise ParameterError(
            "The release to follow is not private, and a private one would repeat its figures. "
            "Follow a release that was made by a private method, with no seed."
        )
    return earlier


def check_alike(earlier: Record, schema: Schema) -> None:
    """Refuse a release whose segments were found in something else. Outcomes may differ."""
    old, new = (without_outcomes(each.columns) for each in (earlier.schema_, schema))
    lacking, added = ([n for n in a if not find(n, list(b))] for a, b in ((old, new), (new, old)))
    unlike = [n for n in new if (own := find(n, list(old))) and not _same(old[own], new[n])]
    faults = [
        *([f"it has {listed(lacking)}, which this run lacks"] if lacking else []),
        *([f"it lacks {listed(added)}"] if added else []),
        *([f"it defines {listed(unlike)} in another way"] if unlike else []),
    ]
    if faults:
        raise ParameterError(
            f"The release to follow was clustered on other columns: {'; '.join(faults)}. Use its "
            'columns, and give any new one role = "describe"; or follow nothing.'
        )
    if _unit(earlier.schema_) != _unit(schema):
        raise ParameterError(
            f"The release to follow counts {_unit(earlier.schema_)}, and this run {_unit(schema)}. "
            "Neither their figures nor their guarantees compare. Give both the same `person` and "
            "`rows_per_person`."
        )


def followed(release: Record, earlier: Record, *, its_source: bool = False) -> Record:
    """The same segments, with the same units in each, under their earlier numbers and names.

    If `earlier` is `its_source`, the release's guarantee counts all of that one's already.
    """
    check_alike(earlier, release.schema_)
    found = matches(earlier, release)
    numbers = {match.after: earlier.numbers[match.before] for match in found}
    fresh = max(earlier.numbers[-1] + 1, earlier.earlier.next_number if earlier.earlier else 0)
    for place in range(len(release.sizes)):
        if place not in numbers:
            numbers[place], fresh = fresh, fresh + 1
    if fresh > LAST_NUMBER:
        raise ParameterError("The release to follow has no numbers left to give. Follow nothing.")

    overlaps = {match.before: match.overlap for match in found}
    runs = earlier.guarantee.runs
    shared_run = (
        runs[0] if runs and release.summary and earlier.summary == release.summary else None
    )
    epsilon, delta = cost_of_following(earlier, earlier.guarantee if its_source else shared_run)
    record = Earlier(
        digest=earlier.digest,
        period=runs[-1].about.period or runs[-1].date if runs else None,
        epsilon=epsilon,
        delta=delta,
        numbers=earlier.numbers,
        names=earlier.names,
        sizes=earlier.sizes,
        description=_comparable(earlier.description, earlier.schema_, release.schema_),
        overlaps=[overlaps.get(place) for place in range(len(earlier.sizes))],
        next_number=fresh,
    )
    release = release.reordered(sorted(numbers, key=numbers.__getitem__))
    changes = {
        "numbers_": sorted(numbers.values()),
        "earlier": record,
        "guarantee": add_following(release.guarantee, record),
    }
    release = release.model_copy(update=changes)
    # The vanished keep their names, so that a new segment cannot pass for one of them.
    names = dict(zip(earlier.numbers, earlier.names, strict=True))
    return note_doubtful(release.model_copy(update={"names_": suggested_names(release, names)}))


def still_comparable(release: Record, schema: Schema) -> Earlier | None:
    """What a release keeps of an earlier one, once it is described under another schema."""
    if release.earlier is None:
        return None
    description = _comparable(release.earlier.description, release.schema_, schema)
    return release.earlier.model_copy(update={"description": description})


def _unit(schema: Schema) -> str:
    if schema.rows_per_person:
        return f"up to {schema.rows_per_person} rows of each person"
    return "people" if schema.person else "rows"


def _same(old: Column, new: Column) -> bool:
    """Whether it measures the same thing. Its source and its codes may differ."""
    keys = {"aggregate", "since", "embed", "vector", "words", "prefix", "event", "until", "groups"}
    return type(old) is type(new) and old.model_dump(include=keys) == new.model_dump(include=keys)


def _comparable(description: Description | None, was: Schema, now: Schema) -> Description | None:
    """The figures that mean the same under both schemas, with the new one's names."""
    if description is None or bool(was.survey) != bool(now.survey) or not same_cohort(was, now):
        return None
    old, new = was.columns, now.columns
    old_levels, new_levels = by_kind(old).categories, by_kind(new).categories
    names = {n: own for n in old if (own := find(n, list(new))) and _same(old[n], new[own])}

    def agree(name: str, level: str | None) -> bool:
        """A share is among the listed levels, and that of "other" depends on all the rest."""
        if name not in old_levels:
            return True
        both = old_levels[name], new_levels[names[name]]
        return set(both[0].categories) == set(both[1].categories) or all(
            column.other and level in (None, *column.categories[:-1]) for column in both
        )

    figures = [
        each.model_copy(update={"column": names.get(each.column or ""), "overall": None})
        for each in description.figures
        if each.column is None or (each.column in names and agree(each.column, each.level))
    ]
    bounds = {names[n]: each for n, each in description.bounds.items() if n in names}
    return Description(figures=figures, bounds=bounds, apart=description.apart)
