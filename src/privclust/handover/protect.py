"""A table in; out, a copy for an analyst and the confidential way back from it."""

import secrets
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from privclust.errors import PrivclustWarning
from privclust.exact.observed import scaled
from privclust.handover.folder import CopyFolder
from privclust.handover.pages.beside import beside_page, distances_page
from privclust.handover.pages.copy import copy_page
from privclust.handover.records import (
    BESIDE,
    COPY,
    KEY,
    RANGE_END,
    STATEMENT,
    TOKEN,
    ColumnUse,
    Index,
    Records,
    Statement,
    write_json,
    write_page,
)
from privclust.handover.subjects import Subjects
from privclust.model.space import categories_of, numeric_names
from privclust.privacy.guarantee import Guarantee
from privclust.protect.attributes import to_cells
from privclust.protect.loss import distortion_of, paired_distances
from privclust.runs.folder import (
    sort_files,
    write_notes,
)
from privclust.runs.inputs import TableInput
from privclust.runs.labels import LabelSheet
from privclust.runs.registry import GROUPING
from privclust.runs.views import REPORT
from privclust.schema.columns import Columns, by_kind
from privclust.support.arrays import Floats, Mask
from privclust.support.files import write_file, write_folder
from privclust.tables.cells.selection import block_rows
from privclust.tables.writing.csv import write_csv

_TOKEN_BYTES = 12
_MEASURED = 100_000
_DISTORTION = "distortion of distances"
_CLIPPED = "Values are clipped to any declared bounds here."
_AS_CENTRES = "A range counts as its midpoint, and a group's categories as its commonest."


@dataclass(frozen=True)
class Protected:
    unit: str
    units: int
    dropped: int
    columns: int
    selected: Sequence[str]
    losses: dict[str, float]
    shareable: tuple[Path, ...]
    confidential: tuple[Path, ...]


class _Made(NamedTuple):
    copy: pl.DataFrame
    kept: Mask
    losses: dict[str, float]
    uses: list[ColumnUse]
    """For each column of a grouped copy."""
    beside: str
    """The holder's page."""


def protect_table(
    given: TableInput,
    method: str,
    estimator: Any,
    out: Path,
    *,
    label: str | None,
    keep: Sequence[str],
    force: bool,
) -> Protected:
    file = given.open(label, *keep)
    sheet = LabelSheet(file, keep)
    reused = getattr(estimator, "key", None)
    inputs = [*file.inputs, *([Path(reused)] if reused and Path(reused).exists() else [])]
    folder = CopyFolder(out, inputs)

    with write_folder(out, folder.names, overwrite=force) as draft:
        subjects = Subjects.read(
            file, label, keep, draft.root, given.notify, grouping=method in GROUPING
        )
        table = subjects.table
        make = _grouped if method in GROUPING else _obfuscated
        with warnings.catch_warnings(record=True, action="always", category=PrivclustWarning) as w:
            copy, kept, losses, uses, beside = make(method, estimator, subjects)
        notes = [*dict.fromkeys(str(one.message) for one in w), *getattr(estimator, "notes_", ())]
        notes = [note for note in notes if note not in table.notices]
        given.notify(notes)
        guarantee: Guarantee = estimator.guarantee_
        selected = list(map(str, estimator.selected_))
        sensitive = getattr(estimator, "sensitive_", [])

        tokens = _tokens(len(copy))
        path = draft.path(COPY, shareable=guarantee.shareable)
        lines = _write_copy(path, copy, tokens, kept, private=not guarantee.shareable)
        if method in GROUPING:  # the promise is about the file, and not about what it was made from
            written = pl.read_csv(path.read_bytes(), infer_schema=False)
            estimator.verify(pl.DataFrame(written.get_columns()[1:]))
            lines = pl.DataFrame(
                [
                    c.cast(pl.Float64) if use.kind == "number" else c
                    for c, use in zip(lines, uses, strict=True)
                ]
            )
        columns = dict(zip(lines.columns, uses, strict=False))
        statement = Statement(method=method, guarantee=guarantee, columns=columns)
        write_json(draft, STATEMENT, statement, guarantee.shareable)
        page = copy_page(lines, method, guarantee, sensitive)
        write_page(draft, REPORT, page, guarantee.shareable)
        write_page(draft, BESIDE, beside)

        if hasattr(estimator, "save_key") and not reused:
            estimator.save_key(draft.path(KEY))
        index = Index.of(table.columns, selected)
        Records.of(index, subjects, sheet, tokens.set(pl.Series(~kept), None)).save(draft)
        replaced = folder.retire(draft)
        write_notes(draft, (*table.notices, *notes, *replaced))
    given.notify(replaced)
    return Protected(
        "rows" if table.person is None else "people",
        len(kept),
        int((~kept).sum()),
        len(table.columns),
        [*selected, *sensitive],
        losses,
        *sort_files(out, draft.files),
    )


def _grouped(method: str, estimator: Any, subjects: Subjects) -> _Made:
    centres = estimator.fit_transform(subjects.table, subjects.classes)
    columns, ranges = subjects.table.columns, estimator.publish == "ranges"
    chosen = {name: columns[name] for name in estimator.selected_}
    numbers = by_kind(columns).numbers
    numeric = [name in numbers for name in chosen]
    losses = {"normalised certainty penalty": float(estimator.loss_)}
    if any(numeric):
        own = subjects.values[:, [*map(list(columns).index, chosen)]]
        points = scaled(centres, like=own)[:, numeric]
        losses[_DISTORTION] = distortion_of(*_distances(subjects, points))

    uses, weights = [], {category.name: category.weight for category in categories_of(chosen)}
    for name in chosen:
        if name in weights:
            uses.append(ColumnUse(kind="category", weight=weights[name]))
        else:
            uses += [ColumnUse(weight=RANGE_END)] * 2 if ranges else [ColumnUse()]
    real, shown = _named(columns, subjects.values), _named(chosen, centres)
    for name in estimator.sensitive_:
        uses.append(ColumnUse(kind="number" if name in numbers else "category", weight=0))
        shown[name] = real[name]
    notes = [_AS_CENTRES] * ranges + [_CLIPPED] * any(c.bounds for c in numbers.values())
    frames = pl.DataFrame(real), pl.DataFrame(shown)
    page = beside_page(*frames, method, estimator.guarantee_, note=" ".join(notes))
    return _Made(estimator.copy_, np.ones(len(centres), bool), losses, uses, page)


def _named(columns: Columns, rows: Floats) -> dict[str, pl.Series]:
    return {n: to_cells(n, c, v) for (n, c), v in zip(columns.items(), rows.T, strict=True)}


def _obfuscated(method: str, estimator: Any, subjects: Subjects) -> _Made:
    table = subjects.table
    points = estimator.fit(table, subjects.classes).transform(table)
    kept = estimator.kept(table) if hasattr(estimator, "kept") else np.ones(len(points), bool)
    copy = pl.DataFrame(points, schema=list(estimator.get_feature_names_out()), orient="row")
    distances = _distances(subjects, points)
    loss, sizes = distortion_of(*distances), (len(kept), int(kept.sum()))
    absent = [name for name in table.columns if name not in estimator.selected_]
    page = distances_page(distances, loss, sizes, absent, method, estimator.guarantee_)
    return _Made(copy, kept, {_DISTORTION: loss}, [], page)


def _distances(subjects: Subjects, points: Floats) -> tuple[Floats, Floats]:
    """Against all the numeric columns to cluster on, so that those left out count as lost."""
    names = set(numeric_names(subjects.table.columns))
    step = 1 + len(points) // _MEASURED
    original = scaled(subjects.values[::step, [name in names for name in subjects.table.columns]])
    return paired_distances(original, points[::step])


def _tokens(count: int) -> pl.Series:
    """Random text. The letter in front keeps a spreadsheet from reading one as a number."""
    digits = np.frombuffer(secrets.token_hex(_TOKEN_BYTES * count).encode(), f"S{2 * _TOKEN_BYTES}")
    return ("t" + pl.Series(digits).cast(pl.String)).alias(TOKEN)


def _write_copy(
    path: Path, copy: pl.DataFrame, tokens: pl.Series, kept: Mask, *, private: bool
) -> pl.DataFrame:
    """Gives the lines as they were written, less their tokens."""
    spare = TOKEN
    while spare in copy.columns:
        spare = f"input_{spare}"
    names = [TOKEN, *(spare if name == TOKEN else name for name in copy.columns)]
    # The tokens are secure random values, so their order is a secure shuffle.
    order = tokens.arg_sort().to_numpy()
    frame = pl.DataFrame(dict(zip(names, (tokens, *copy), strict=True)))[order[kept[order]]]
    with write_file(path, private=private) as file:
        write_csv(file, names, frame.iter_slices(block_rows(frame.width)))
    return pl.DataFrame(frame.get_columns()[1:])
