"""The main job: a table in, a folder with a release and the rows' labels out."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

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
from privclust.runs.inputs import LabelOptions, TableInput
from privclust.runs.labels import FOR_ROWS, LabelSheet, PersonSheet
from privclust.runs.methods import Fit, Fitter
from privclust.runs.receipt import Receipt
from privclust.runs.views import PLAIN, Presentation
from privclust.support.files import slots_of, write_file
from privclust.tables.declared import with_bounds
from privclust.tables.people.labels import check_one_label_each
from privclust.tables.read import TableFile
from privclust.tables.repeats.refusal import check_unit
from privclust.tables.table import Table

_NO_LABELS = (
    "This run wrote no labels or notes; `privclust predict` labels any table by that release."
)


def cluster_table(
    given: TableInput,
    method: Fitter,
    out: Path,
    *,
    bounds: DeclaredBounds,
    labels: LabelOptions,
    force: bool,
    shown: Presentation = PLAIN,
    open_file: Callable[..., TableFile] = TableInput.open,
) -> Result:
    """`open_file` takes `given` and the columns to keep. It can choose the others."""
    receipt = Receipt(out, RELEASE, method.settings)
    saved = f"The release is saved in {out}, but the result is incomplete."
    with paid_folder(receipt, FILES, RELEASE, saved, force=force, notify=given.notify) as draft:
        if not receipt.paid:
            method.check_funds()
        table_file = open_file(given, *labels.keep)
        spare_inputs(slots_of(out, FILES), table_file.inputs)
        paid = Release.load(receipt.file) if receipt.paid else None
        if paid:  # written first, so that it arrives whatever has become of the table
            paid = shown.applied(paid, given.notify)
            write_release(draft, paid, plots=shown.plots)
        sheet = LabelSheet(table_file, labels.keep)
        if labels.per_person:
            options = table_file.options
            check_one_label_each(options.person_column, options.schema, FOR_ROWS)
        table = table_file.table(scratch=draft.root, per_person=labels.per_person)
        if method.settings is not None:
            check_unit(table)
        if labels.per_person:
            sheet = PersonSheet(table_file, labels.keep, table)
        table = replace(table, notices=(*table.notices, *table_file.unit_notices()))
        given.notify(table.notices)
        table = with_bounds(table, bounds)
        sheet.check()
        parts = draft.path(LABEL_PARTS) if given.engine.remote and not labels.skip else None
        if parts:
            sheet.prepare_parts(parts)

        # Privacy is spent here, so every check of the user's arguments belongs above.
        if paid:
            receipt.check_table(table, _NO_LABELS)
            fit = Fit(paid, table.with_levels(paid.schema_.columns).row_labels(paid.labeller()))
        else:
            fit = _fit_and_keep(method, table, receipt, draft.root)
            fit = fit._replace(release=shown.applied(fit.release, given.notify))
            write_release(draft, fit.release, plots=shown.plots)

        if parts:
            sheet.write_parts(parts, fit.labels, table.input_sizes)
        elif not labels.skip:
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
