"""A table in; out, what each method keeps of it and leaks. All of that is confidential."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from privclust.errors import ParameterError
from privclust.evaluate.compare.advice import Advice, advise
from privclust.evaluate.compare.commands import Commands, excluding, without_password
from privclust.evaluate.compare.comparison import LEAST_TRIALS, Comparison, compare
from privclust.evaluate.compare.dataset import LEAST_ROWS, Dataset, check_enough
from privclust.evaluate.compare.job import Job
from privclust.evaluate.compare.page import comparison_page, comparison_sheet
from privclust.handover.subjects import Subjects
from privclust.model.space import without_outcomes
from privclust.runs.bounds import parse_bounds
from privclust.runs.folder import only_confidential, spare_inputs
from privclust.runs.inputs import TableInput
from privclust.schema.columns import by_kind
from privclust.support.checks import check_clusters, check_whole
from privclust.support.files import write_file, write_folder
from privclust.support.html import counted
from privclust.support.names import find
from privclust.support.progress import Progress
from privclust.tables.declared import declared_table, with_bounds
from privclust.tables.outcomes import keep_plain_columns
from privclust.tables.read import TableFile
from privclust.tables.writing.csv import write_csv

PAGE = "compare.html"
SHEET = "compare.csv"


@dataclass(frozen=True)
class Effort:
    rows: int
    repeats: int
    trials: int
    ckks: bool

    def check(self) -> None:
        check_whole("--rows", self.rows, LEAST_ROWS)
        check_whole("--repeats", self.repeats)
        if self.trials and self.trials < LEAST_TRIALS:
            raise ParameterError(
                f"{self.trials:,} trials could detect nothing. Give --trials {LEAST_TRIALS} or "
                "more, or 0 for no membership test."
            )


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    advice: dict[str, Advice]
    files: list[Path]


def compare_table(
    given: TableInput,
    out: Path,
    *,
    typed: Sequence[str],
    bounds: Sequence[str],
    label: str | None,
    clusters: int | None,
    effort: Effort,
    force: bool,
    progress: Progress | None,
) -> Compared:
    """`typed` are the options that read the table, as the user gave them."""
    effort.check()
    check_clusters(clusters)
    if clusters == 1:
        raise ParameterError("One cluster leaves nothing to compare. Give -k 2 or more.")
    declared = parse_bounds(bounds)
    file, names = given.open(label), only_confidential(PAGE, SHEET)
    spare_inputs([out / name for name in names], file.inputs)
    withheld = _withheld(file, label)
    narrow = replace(
        file, options=replace(file.options, exclude=[*file.options.exclude, *withheld])
    )
    with write_folder(out, names, overwrite=force) as draft:
        with TemporaryDirectory(prefix="privclust-") as scratch:  # which has mode 0700
            # What `cluster` would refuse, no advice could be followed on.
            table = declared_table(with_bounds(narrow.table(Path(scratch)), declared), None)
            table, left_out = keep_plain_columns(table)
            given.notify((*table.notices, *left_out))
            check_enough(sum(table.blocks.run(len, "Counting")))
            job = Job.of(table, clusters)
            subjects = Subjects.of(table.with_levels(job.known)).labelled(file, label)
        dataset, notes = _dataset(job, subjects, clusters, effort.rows)
        given.notify(notes)
        comparison = compare(
            dataset,
            repeats=effort.repeats,
            trials=effort.trials,
            slow=effort.ckks,
            progress=progress,
        )
        commands = Commands(
            [str(given.source), *typed, *excluding(withheld)],
            [word for pair in bounds for word in ("--bounds", pair)],
            dataset.clusters,
            list(by_kind(without_outcomes(job.known)).categories),
        )
        advice = advise(comparison, commands)
        lead = _lead(str(given.source), dataset, len(subjects.values), label)
        page = comparison_page(comparison, advice, lead, [*notes, *table.notices])
        with write_file(draft.path(PAGE), private=True) as written:
            written.write(page.encode(errors="replace"))
        sheet = comparison_sheet(comparison)
        with write_file(draft.path(SHEET), private=True) as written:
            write_csv(written, sheet.columns, [sheet])
    return Compared(comparison, advice, [out / name for name in draft.files])


def _withheld(file: TableFile, label: str | None) -> list[str]:
    """The label, unless the schema already keeps it out of the segments, as an outcome."""
    columns = file.schema.columns
    outcomes = [name for name in columns if name not in without_outcomes(columns)]
    return [] if label is None or find(label, outcomes) else [label]


def _dataset(
    job: Job, subjects: Subjects, clusters: int | None, most: int
) -> tuple[Dataset, list[str]]:
    values, classes, notes = subjects.values, subjects.classes, []
    chosen = np.arange(len(values)) if classes is None else np.flatnonzero(~np.isnan(classes))
    if unlabelled := len(values) - len(chosen):
        notes.append(f"Not scored, for having no label: {counted(unlabelled, 'row')}.")
    if len(chosen) > most:
        notes.append(
            f"Scores are taken on a random sample of {most:,} of {len(chosen):,}. The private "
            "methods and the synthetic copy run at the whole table's size, so their ε is for that. "
            "The others run on the sample."
        )
        chosen = np.random.default_rng(0).choice(chosen, most, replace=False)
    if job.space.weighted or any(axis.knee or axis.weight != 1 for axis in job.space.axes):
        notes.append(
            "All are scored on the job's own scales, weights and categories. The methods without "
            "differential privacy get the numbers alone, with no weight, and the k-anonymous and "
            "obfuscated copies with no log scale."
        )
    truth = None if classes is None else classes[chosen].astype(np.int64)
    if truth is not None:
        notes.append("rppp and upa choose their columns by the label, which flatters them.")
    return Dataset.of(job, values[chosen], truth, clusters), notes


def _lead(source: str, dataset: Dataset, total: int, label: str | None) -> str:
    count, width = dataset.values.shape
    part = f"{count:,}" if count == total else f"{count:,} of {total:,}"
    schema = dataset.job.stand_in.schema
    units = "people" if schema.person and not schema.rows_per_person else "rows"
    against = "plain k-means" if label is None else repr(label)
    return (
        f"{Path(without_password(source)).name}: {counted(width, 'column')} in {dataset.clusters} "
        f"clusters, with {part} {units} scored against {against}."
    )
