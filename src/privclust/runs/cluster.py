"""The main job: a table in, a folder with a release and the rows' labels out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from privclust.engines import Engine
from privclust.errors import ParameterError
from privclust.release import Release
from privclust.runs.bounds import DeclaredBounds
from privclust.runs.folder import (
    FILES,
    LABEL_PARTS,
    LABELS,
    RELEASE,
    Result,
    paid_folder,
    spare_inputs,
    write_notes,
    write_release,
)
from privclust.runs.labels import FOR_ROWS, LabelSheet, PersonSheet
from privclust.runs.methods import Fit, Fitter
from privclust.runs.receipt import Receipt
from privclust.support.files import slots_of, write_file
from privclust.support.progress import Notify
from privclust.tables.declared import with_bounds
from privclust.tables.options import ReadOptions
from privclust.tables.people.labels import check_one_label_each
from privclust.tables.read import TableFile, open_table
from privclust.tables.repeats.refusal import check_unit
from privclust.tables.table import Table

_NO_LABELS = (
    "This run wrote no labels or notes; `privclust predict` labels any table by that release."
)


def cluster_table(
    source: str | Path,
    method: Fitter,
    out: Path,
    *,
    reading: ReadOptions,
    bounds: DeclaredBounds,
    keep: Sequence[str],
    labels: bool,
    force: bool,
    engine: Engine,
    notify: Notify,
    per_person: bool = False,
    prepare: Callable[[TableFile], TableFile] = lambda file: file,
) -> Result:
    """`prepare` can choose the columns, once the file's names are known."""
    if keep and not labels:
        raise ParameterError("--keep adds to the labels, which --no-labels skips. Drop one.")
    if per_person and not labels:
        raise ParameterError("--per-person shapes the labels, which --no-labels skips. Drop one.")
    receipt = Receipt(out, RELEASE, method.settings)
    saved = f"The release is saved in {out}, but the result is incomplete."
    with paid_folder(receipt, FILES, RELEASE, saved, force=force, notify=notify) as draft:
        if not receipt.paid:
            method.check_funds()
        table_file = prepare(open_table(source, reading, engine))
        spare_inputs(slots_of(out, FILES), table_file.inputs)
        paid = Release.load(receipt.file) if receipt.paid else None
        if paid:  # written first, so that it arrives whatever has become of the table
            write_release(draft, paid)
        sheet = LabelSheet(table_file, keep)
        if per_person:
            options = table_file.options
            check_one_label_each(options.person_column, options.schema, FOR_ROWS)
        table = table_file.table(scratch=draft.root, per_person=per_person)
        if method.settings is not None:
            check_unit(table)
        if per_person:
            sheet = PersonSheet(table_file, keep, table)
        table = replace(table, notices=(*table.notices, *table_file.unit_notices()))
        notify(table.notices)
        table = with_bounds(table, bounds)
        sheet.check()
        parts = draft.path(LABEL_PARTS) if labels and engine.remote else None
        if parts:
            sheet.prepare_parts(parts)

        # Privacy is spent here, so every check of the user's arguments belongs above.
        if paid:
            receipt.check_table(table, _NO_LABELS)
            fit = Fit(paid, table.with_levels(paid.schema_.columns).row_labels(paid.labeller()))
        else:
            fit = _fit_and_keep(method, table, receipt, draft.root)
            write_release(draft, fit.release)

        if parts:
            sheet.write_parts(parts, fit.labels, table.input_sizes)
        elif labels:
            with write_file(draft.path(LABELS), private=True) as file:
                sheet.write(file, fit.labels, table.input_sizes)
        write_notes(draft, table.notices)
    return Result.of(fit.release, out, draft.files, fit.convergence)


def _fit_and_keep(method: Fitter, table: Table, receipt: Receipt, scratch: Path) -> Fit:
    if method.settings is None:
        return method.fit(table)
    with receipt.paying(table, scratch) as keep:
        fit = method.fit(table)
        keep(fit.release.model_dump_json(indent=1).encode() + b"\n")
    return fit
