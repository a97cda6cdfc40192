"""A saved release and a table in; out, a folder with the same segments, described on that table."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from privclust.curator.curator import Terms
from privclust.curator.table import TableCurator
from privclust.errors import ParameterError
from privclust.model.record import Record
from privclust.model.space import without_outcomes
from privclust.publish.statistics.later import (
    also_follow,
    check_describable,
    describe_later,
    overruled,
    schema_for,
)
from privclust.release import Release, as_release
from privclust.runs.cluster import cluster_table
from privclust.runs.folder import RELEASE, Result, find_file
from privclust.runs.inputs import LabelOptions, TableInput
from privclust.runs.methods import Fit, settings_of
from privclust.runs.recluster import release_to_follow, spare_release
from privclust.runs.views import PLAIN, Presentation
from privclust.support.names import find
from privclust.tables.cells.selection import select_named
from privclust.tables.options import ReadOptions
from privclust.tables.people.identifiers import locate_person
from privclust.tables.read import TableFile
from privclust.tables.table import Table


@dataclass(frozen=True)
class _Describing:
    release: Release
    terms: Terms
    earlier: Record | None

    @property
    def settings(self) -> dict[str, str]:
        terms = self.terms
        return settings_of(
            terms.purpose,
            release=self.release,
            epsilon=terms.epsilon,
            delta=terms.delta,
            ledger=terms.ledger,
            seed=terms.seeded and terms.seeded.bit_generator.seed_seq,
            follow=self.earlier,
        )

    def check_funds(self) -> None:
        self.terms.check_funds()

    def fit(self, table: Table) -> Fit:
        curator = TableCurator(table, self.release.schema_, self.terms)
        release = as_release(describe_later(self.release, curator, self.earlier))
        return Fit(release, curator.confidential_labels(release.labeller()))


def describe_table(
    release_path: Path,
    given: TableInput,
    terms: Terms,
    out: Path,
    *,
    labels: LabelOptions,
    force: bool,
    follow: Path | None = None,
    shown: Presentation = PLAIN,
) -> Result:
    release_path = find_file(release_path, RELEASE)
    release = Release.load(release_path)
    check_describable(release, terms)
    spare_release(release_path, out)
    if not follow:
        shown.check_reference(release.numbers)
    earlier = also_follow(release, release_to_follow(follow, out))
    given.notify(overruled(release, given.reading.schema))
    method, opening = _Describing(release, terms, earlier), partial(_as_released, release)
    return cluster_table(
        given, method, out, bounds={}, labels=labels, force=force, shown=shown, open_file=opening
    )


def _as_released(release: Release, given: TableInput, *keep: str) -> TableFile:
    """The file with the release's columns, and the outcomes that the options choose."""
    file = given.open(*keep, saved=release.schema_)
    options, names = file.options, file.names
    schema = schema_for(release, options.schema, names, options.further)
    person = options.person_column or schema.person
    at = None if person is None else locate_person(person, names)
    chosen = select_named(names, schema, options.columns, options.exclude, at)
    assert chosen
    for name in without_outcomes(schema.columns):
        if name not in chosen.columns:
            raise ParameterError(
                f"The release needs the column {name!r}. Do not leave it out with --columns or "
                "--exclude, or give it as --person."
            )
    changes = {"person": person, "layout": options.layout, "columns": chosen.columns}
    narrowed = schema_for(release, schema.model_copy(update=changes), names, options.further)
    reading = ReadOptions(narrowed, further=options.further)
    if options.all_columns:
        gone = [name for name in options.exclude if find(name, names)]
        reading = replace(reading, all_columns=True, exclude=gone)
    return replace(file, options=reading)
