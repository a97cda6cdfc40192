"""A study from files: the coordinator's result, and a site's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from privclust.curator.table import TableCurator
from privclust.errors import OutputError, ParameterError
from privclust.release import Release
from privclust.runs.cluster import cluster_table
from privclust.runs.folder import FILES, RELEASE, Result, find_file, write_release
from privclust.runs.inputs import LabelOptions, TableInput
from privclust.runs.methods import Fit, settings_of
from privclust.sites import Study, coordinate
from privclust.sites.joining import Member
from privclust.sites.journal import RELEASE as RECORDED
from privclust.sites.journal import Journal
from privclust.support.files import CONFIDENTIAL, check_finished, check_slots, write_folder
from privclust.tables.table import Table

_RECORD = Path(CONFIDENTIAL, "study")


@dataclass(frozen=True)
class _AtSite:
    member: Member
    record: Path

    @property
    def settings(self) -> dict[str, str]:
        member = self.member
        return settings_of("study", study=member.study.fingerprint, name=member.name)

    def check_funds(self) -> None:
        """The site does so itself, as its journal may show that it has paid."""

    def fit(self, table: Table) -> Fit:
        curator = TableCurator(table, None, self.member.study.terms)
        release = self.member.take_part(curator, self.record)
        return Fit(release, curator.confidential_labels(release.labeller()))


def join_study(
    given: TableInput, member: Member, out: Path, *, labels: LabelOptions, force: bool
) -> Result:
    reading = given.reading
    if (
        reading.schema
        or reading.columns
        or reading.all_columns
        or reading.exclude
        or reading.person
    ):
        raise ParameterError(
            "The study's schema chooses the columns and the person for all sites. Drop --schema, "
            "--columns, --all-columns, --exclude and --person."
        )
    given = replace(given, reading=replace(reading, schema=member.study.schema))
    method = _AtSite(member, out / _RECORD)
    result = cluster_table(given, method, out, bounds={}, labels=labels, force=force)
    return replace(result, confidential=(*result.confidential, out / _RECORD))


def run_study(study: Study, out: Path, force: bool, **options: Any) -> Result:
    """`options` are the rest of `coordinate`'s."""
    force = force or _holds_own_release(out)  # then only the delivery is left
    check_finished(out)
    check_slots(out, FILES, force)  # before any site is charged
    results = []

    def keep(release: Release) -> None:
        try:
            with write_folder(out, FILES, overwrite=force) as draft:
                write_release(draft, release)
        except OutputError as error:
            raise OutputError(
                f"The release is kept in {out / _RECORD}. Run the same command again, which "
                f"finishes the study at no new cost. The cause: {error}"
            ) from error
        results.append(Result.of(release, out, draft.files))

    coordinate(study, folder=out / _RECORD, keep=keep, **options)
    return results[0]


def _holds_own_release(out: Path) -> bool:
    """Another command may have put its result in the folder since the study stopped."""
    journal, file = Journal(out / _RECORD), find_file(out, RELEASE)
    if not (journal.has(RECORDED) and file.is_file()):
        return False
    return Release.load(file).digest == journal.get(RECORDED, Release).digest
