"""A table in; out, what each method keeps of it and leaks. All of that is confidential."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from privclust.engines import Engine
from privclust.errors import ParameterError, TableError
from privclust.evaluate.compare.comparison import LEAST_TRIALS, Comparison, compare
from privclust.evaluate.compare.dataset import LEAST_ROWS, Dataset
from privclust.evaluate.compare.page import comparison_page, comparison_sheet
from privclust.exact.observed import Observed, scaled
from privclust.handover.subjects import Subjects
from privclust.runs.folder import only_confidential, spare_inputs
from privclust.schema.columns import by_kind
from privclust.support.checks import check_clusters, check_whole
from privclust.support.files import write_file, write_folder
from privclust.support.html import counted
from privclust.support.names import listed
from privclust.support.progress import Notify, Progress
from privclust.tables.options import ReadOptions
from privclust.tables.read import open_table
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


def compare_table(
    source: str | Path,
    out: Path,
    *,
    reading: ReadOptions,
    label: str | None,
    clusters: int | None,
    effort: Effort,
    force: bool,
    engine: Engine,
    progress: Progress | None,
    notify: Notify,
) -> tuple[Comparison, list[Path]]:
    effort.check()
    check_clusters(clusters)
    if clusters == 1:
        raise ParameterError("One cluster leaves nothing to compare. Give -k 2 or more.")
    file, names = open_table(source, reading, engine), only_confidential(PAGE, SHEET)
    spare_inputs([out / name for name in names], file.inputs)
    with write_folder(out, names, overwrite=force) as draft:
        with TemporaryDirectory(prefix="privclust-") as scratch:  # which has mode 0700
            subjects = Subjects.read(file, label, (), Path(scratch), notify)
        dataset, notes = _dataset(subjects, clusters, effort.rows)
        notify(notes)
        comparison = compare(
            dataset,
            repeats=effort.repeats,
            trials=effort.trials,
            slow=effort.ckks,
            progress=progress,
        )
        lead = _lead(Path(source), dataset, len(subjects.values), label)
        page = comparison_page(comparison, lead, [*notes, *subjects.table.notices])
        with write_file(draft.path(PAGE), private=True) as written:
            written.write(page.encode(errors="replace"))
        sheet = comparison_sheet(comparison)
        with write_file(draft.path(SHEET), private=True) as written:
            write_csv(written, sheet.columns, [sheet])
    return comparison, [out / name for name in draft.files]


def _dataset(subjects: Subjects, clusters: int | None, most: int) -> tuple[Dataset, list[str]]:
    table, classes, notes = subjects.table, subjects.classes, []
    numeric = by_kind(table.columns).numbers
    if not numeric:
        raise TableError("The comparison needs numeric columns, and this table has none. Add one.")
    if categories := [name for name in table.columns if name not in numeric]:
        notes.append(f"Not all methods take categories, so this leaves out {listed(categories)}.")
    values = subjects.values[:, [name in numeric for name in table.columns]]
    ends = Observed.of(values).bounds
    for at, column in enumerate(numeric.values()):
        ends[:, at] = column.bounds or ends[:, at]
    if undeclared := [name for name, column in numeric.items() if not column.bounds]:
        notes.append(
            f"The private methods were given the exact range of {listed(undeclared)}, which "
            "flatters them: a real run needs declared bounds, or spends part of ε to find some."
        )

    chosen = np.arange(len(values)) if classes is None else np.flatnonzero(~np.isnan(classes))
    if unlabelled := len(values) - len(chosen):
        notes.append(f"Left out for having no label: {counted(unlabelled, 'row')}.")
    if len(chosen) > most:
        notes.append(
            f"This is a random sample of {most:,} of {len(chosen):,} rows. The private methods do "
            "better on the whole table, where a smaller ε may do. --rows takes more."
        )
        chosen = np.random.default_rng(0).choice(chosen, most, replace=False)
    if missing := int(np.isnan(values[chosen]).sum()):
        notes.append(f"Filled with the column's mean: {counted(missing, 'missing cell')}.")
    truth = None if classes is None else classes[chosen].astype(np.int64)
    if truth is not None:
        notes.append("rppp and upa choose their columns by the label, which flatters them.")
    points = scaled(values[chosen], like=ends)
    return Dataset.of(points, truth, clusters, "person" if table.person else "row"), notes


def _lead(source: Path, dataset: Dataset, total: int, label: str | None) -> str:
    count, width = dataset.points.shape
    part = f"{count:,}" if count == total else f"a sample of {count:,} of {total:,}"
    units = "people" if dataset.unit == "person" else "rows"
    against = "plain k-means" if label is None else repr(label)
    return (
        f"{source.name}: {part} {units} and {counted(width, 'column')}, in {dataset.clusters} "
        f"clusters, scored against {against}."
    )
