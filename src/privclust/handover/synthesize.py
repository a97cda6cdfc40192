"""A table in; out, a private synthetic copy, and the holder's confidential way back from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import file_digest
from itertools import chain
from pathlib import Path

import polars as pl

from privclust.curator.table import TableCurator
from privclust.errors import ParameterError
from privclust.estimators.synthesizer import PrivateSynthesizer
from privclust.handover.folder import CopyFolder
from privclust.handover.pages.beside import beside_page
from privclust.handover.pages.regressions import regressions_of
from privclust.handover.pages.synthetic import synthetic_page
from privclust.handover.records import (
    BESIDE,
    COPY,
    STATEMENT,
    ColumnUse,
    Index,
    Records,
    Statement,
    write_json,
    write_page,
)
from privclust.handover.saved_model import MODEL, SavedModel
from privclust.handover.subjects import Subjects, withhold
from privclust.model.space import categories_of
from privclust.runs.bounds import DeclaredBounds
from privclust.runs.folder import paid_folder, sort_files, write_notes
from privclust.runs.inputs import TableInput
from privclust.runs.labels import LabelSheet
from privclust.runs.methods import settings_of
from privclust.runs.receipt import Receipt
from privclust.runs.registry import SYNTHETIC
from privclust.runs.views import REPORT
from privclust.schema.columns import by_kind
from privclust.support.files import DraftFolder, write_file
from privclust.tables.declared import with_bounds
from privclust.tables.lines import dated, event_names, frame_of, with_dates
from privclust.tables.outcomes import keep_plain_columns, with_gaps
from privclust.tables.repeats.refusal import check_unit
from privclust.tables.table import Table
from privclust.tables.writing.csv import write_csv

_CLIPPED = "The table's values are clipped to any declared bounds here."
_NO_WAY_BACK = "This run wrote none of the confidential files, which `privclust rejoin` needs."


@dataclass(frozen=True)
class Synthesized:
    model: PrivateSynthesizer
    shareable: tuple[Path, ...]
    confidential: tuple[Path, ...]


def synthesize_table(
    given: TableInput,
    model: PrivateSynthesizer,
    out: Path,
    *,
    bounds: DeclaredBounds,
    label: str | None,
    keep: Sequence[str],
    way_back: bool,
    force: bool,
) -> Synthesized:
    """The `way_back` is the holder's page and what `rejoin` needs. It loads the whole table."""
    if keep and not way_back:
        raise ParameterError("--keep adds to the labels, which --copy-only rules out. Drop one.")
    receipt = Receipt(out, MODEL, settings_of(SYNTHETIC, **vars(model)))
    if not receipt.paid:
        model.check()
    file = given.open(*keep)
    sheet, folder = LabelSheet(file, keep), CopyFolder(out, file.inputs)
    saved = (
        f"The copy and its guarantee are saved in {out}, and can be used, but the folder is "
        "incomplete, so `privclust rejoin` may not work."
    )
    with paid_folder(receipt, folder.names, COPY, saved, force=force, notify=given.notify) as draft:
        replaced, sample = folder.retire(draft), None
        if receipt.paid:  # written first, so that it arrives whatever has become of the table
            SavedModel.load(receipt.file).restore(model)
            sample = _write_shareable(draft, model)
        narrow, notices = withhold(file, label, keep, numbering=False)
        table, left_out = keep_plain_columns(
            with_bounds(narrow.table(draft.root), bounds), times=True
        )
        drawn = with_gaps(table)  # which also checks the rules
        check_unit(table)
        given.notify(notices := [*notices, *table.notices, *left_out, *file.unit_notices()])
        sheet.check()

        # Privacy is spent here, so every check of the user's arguments belongs above.
        if sample is None:
            _fit_and_keep(model, table, drawn, receipt, draft.root)
            sample = _write_shareable(draft, model)
        else:
            receipt.check_table(table, _NO_WAY_BACK)
        table = table.with_levels(model.columns_)

        write_notes(draft, (*notices, *replaced))
        if way_back:
            subjects = Subjects.of(table)
            real, names = frame_of(subjects.values, model.columns_), list(model.columns_)
            for name in by_kind(model.columns_).times:
                subjects.values[:, names.index(name)] = real[name]
            index = Index.of(model.columns_, names, _uses(model))
            nobody = pl.repeat(None, len(subjects.values), dtype=pl.String, eager=True)
            Records.of(index, subjects, sheet, nobody).save(draft)
            fits = regressions_of(real, sample, model.columns_)
            page = beside_page(
                real,
                sample,
                SYNTHETIC,
                model.guarantee_,
                note=_CLIPPED,
                lines=model.n_lines_,
                fits=fits,
            )
            write_page(draft, BESIDE, page)
    given.notify(replaced)
    return Synthesized(model, *sort_files(out, draft.files))


def _fit_and_keep(
    model: PrivateSynthesizer, table: Table, drawn: Table, receipt: Receipt, scratch: Path
) -> None:
    with receipt.paying(table, scratch) as keep:
        model.fit_from(curator := TableCurator(drawn, None, model.check()), declared=table.columns)
        saved = SavedModel.of(model, curator.generator)
        keep(f"{saved.model_dump_json()}\n".encode())
    saved.restore(model)  # so that a later run would draw the same lines


def _write_shareable(draft: DraftFolder, model: PrivateSynthesizer) -> pl.DataFrame:
    """From the noisy model alone. Gives the first of the lines, which are a fair sample."""
    flags = dict.fromkeys(event_names(model.columns_).values(), ColumnUse(weight=0))
    statement = Statement(
        method=SYNTHETIC, guarantee=model.guarantee_, columns=_uses(model) | flags
    )
    shareable = statement.guarantee.shareable
    write_json(draft, STATEMENT, statement, shareable)
    frames = (frame_of(block, model.columns_) for block in model.blocks())
    path, first = draft.path(COPY, shareable=shareable), next(frames)
    with write_file(path, private=not shareable) as file:
        written = (
            with_dates(each, model.columns_, model.as_of_) for each in chain([first], frames)
        )
        write_csv(file, first.columns, written)
    with path.open("rb") as file:
        digest = file_digest(file, "sha256").hexdigest()
    write_page(draft, REPORT, synthetic_page(model, first, digest), shareable)
    return first


def _uses(model: PrivateSynthesizer) -> dict[str, ColumnUse]:
    """As `privclust cluster` would weigh the columns."""
    weights = {category.name: category.weight for category in categories_of(model.columns_)}
    uses, dates = {}, dated(model.columns_)
    for name, column in model.columns_.items():
        if name in weights:
            uses[name] = ColumnUse(kind="category", weight=weights[name])
        elif bounds := model.bounds_.get(name):
            used = column.role == "cluster" and bounds.source != "unknown"
            since = (model.as_of_, dates[name]) if model.as_of_ and name in dates else None
            uses[name] = ColumnUse(weight=bounds.weight * used, knee=bounds.knee, since=since)
        else:  # a time to an event
            uses[name] = ColumnUse(weight=0)
    return uses
