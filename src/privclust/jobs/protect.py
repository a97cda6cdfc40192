"""A table in; out, a copy for an analyst and the confidential way back from it."""

import secrets
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from privclust.arrays import Floats, Mask
from privclust.clustering.observed import scaled
from privclust.engines import Engine
from privclust.errors import PrivclustWarning
from privclust.jobs import Notify
from privclust.jobs.labels import LabelSheet
from privclust.jobs.methods import GROUPING
from privclust.jobs.records import (
    COPY,
    INDEX,
    KEY,
    ROWS,
    SEGMENTS,
    STATEMENT,
    TOKEN,
    UNITS,
    Index,
    Records,
    Statement,
    write_json,
)
from privclust.jobs.result import (
    LABELS,
    NOTES,
    only_confidential,
    sort_files,
    spare_inputs,
    write_notes,
)
from privclust.jobs.subjects import Subjects
from privclust.privacy.guarantee import Guarantee
from privclust.protect.anonymity import verify
from privclust.protect.loss import distance_distortion
from privclust.tables.columns.selection import block_rows
from privclust.tables.csv_output import write_csv
from privclust.tables.options import ReadOptions
from privclust.tables.output import CONFIDENTIAL, DraftFolder, write_file, write_folder
from privclust.tables.read import open_table

_FILES = (COPY, STATEMENT, *only_confidential(INDEX, UNITS, ROWS, NOTES, LABELS, SEGMENTS))
_TOKEN_BYTES = 12
_MEASURED = 100_000


@dataclass(frozen=True)
class Protected:
    guarantee: Guarantee
    unit: str
    units: int
    dropped: int
    columns: int
    selected: Sequence[str]
    losses: dict[str, float]
    shareable: tuple[Path, ...]
    confidential: tuple[Path, ...]


def protect_table(
    source: str | Path,
    method: str,
    estimator: Any,
    out: Path,
    *,
    reading: ReadOptions,
    label: str | None,
    keep: Sequence[str],
    force: bool,
    engine: Engine,
    notify: Notify,
) -> Protected:
    file = open_table(source, reading, engine)
    sheet = LabelSheet(file, keep)
    reused = getattr(estimator, "key", None)
    inputs = [*file.inputs, *([Path(reused)] if reused and Path(reused).exists() else [])]
    old_key = out / CONFIDENTIAL / KEY
    retiring = old_key.is_file() and not any(map(old_key.samefile, inputs))
    names = (*_FILES, *only_confidential(KEY)) if retiring else _FILES
    spare_inputs((home / name for home in (out, out / CONFIDENTIAL) for name in names), inputs)
    replacing = (out / CONFIDENTIAL / INDEX).exists()

    with write_folder(out, names, overwrite=force) as draft:
        subjects = Subjects.read(file, label, keep, draft.root, notify)
        table = subjects.table
        make = _grouped if method in GROUPING else _obfuscated
        with warnings.catch_warnings(record=True, action="always", category=PrivclustWarning) as w:
            copy, kept, losses = make(estimator, subjects)
        notes = [*dict.fromkeys(str(one.message) for one in w), *getattr(estimator, "notes_", ())]
        notify(notes)
        guarantee: Guarantee = estimator.guarantee_
        selected = list(map(str, estimator.selected_))

        tokens = _tokens(len(copy))
        path = draft.path(COPY, shareable=guarantee.shareable)
        _write_copy(path, copy, tokens, kept, private=not guarantee.shareable)
        if method in GROUPING:  # the promise is about the file, and not about what it was made from
            written = pl.read_csv(path.read_bytes(), infer_schema=False)
            verify(pl.DataFrame(written.get_columns()[1:]), estimator.group_size)
        statement = Statement(method=method, guarantee=guarantee)
        write_json(draft, STATEMENT, statement, guarantee.shareable)

        if hasattr(estimator, "save_key") and not reused:
            estimator.save_key(draft.path(KEY))
        Records(
            Index(columns={n: c.categories for n, c in table.columns.items()}, selected=selected),
            pl.DataFrame({TOKEN: tokens.set(pl.Series(~kept), None), "values": subjects.values}),
            pl.concat(sheet.frames(subjects.owners, table.input_sizes).run(pl.DataFrame, "Saving")),
        ).save(draft)
        replaced = [f"The earlier copy in {out} can no longer be rejoined."] if replacing else []
        if retiring:
            replaced.append(f"The earlier key is kept as {out / _retire(old_key, draft)}.")
        write_notes(draft, (*table.notices, *notes, *replaced))
    notify(replaced)
    return Protected(
        guarantee,
        "rows" if table.person is None else "people",
        len(kept),
        int((~kept).sum()),
        len(table.columns),
        selected,
        losses,
        *sort_files(out, draft.files),
    )


def _grouped(estimator: Any, subjects: Subjects) -> tuple[pl.DataFrame, Mask, dict[str, float]]:
    centres = estimator.fit_transform(subjects.table, subjects.classes)
    numeric = [not subjects.table.columns[name].categories for name in estimator.selected_]
    losses = {"normalised certainty penalty": float(estimator.loss_)}
    if any(numeric):
        own = subjects.values[:, [*map(list(subjects.table.columns).index, estimator.selected_)]]
        losses |= _distortion(subjects, scaled(centres, like=own)[:, numeric])
    return estimator.copy_, np.ones(len(subjects.values), bool), losses


def _obfuscated(estimator: Any, subjects: Subjects) -> tuple[pl.DataFrame, Mask, dict[str, float]]:
    table = subjects.table
    points = estimator.fit(table, subjects.classes).transform(table)
    kept = estimator.kept(table) if hasattr(estimator, "kept") else np.ones(len(points), bool)
    copy = pl.DataFrame(points, schema=list(estimator.get_feature_names_out()), orient="row")
    return copy, kept, _distortion(subjects, points)


def _distortion(subjects: Subjects, points: Floats) -> dict[str, float]:
    """Against all the numeric columns, so that those left out count as lost."""
    numeric = [not column.categories for column in subjects.table.columns.values()]
    if not any(numeric):
        return {}
    step = 1 + len(points) // _MEASURED
    original = scaled(subjects.values[::step, numeric])
    return {"distortion of distances": distance_distortion(original, points[::step])}


def _tokens(count: int) -> pl.Series:
    """Random text. The letter in front keeps a spreadsheet from reading one as a number."""
    digits = np.frombuffer(secrets.token_hex(_TOKEN_BYTES * count).encode(), f"S{2 * _TOKEN_BYTES}")
    return ("t" + pl.Series(digits).cast(pl.String)).alias(TOKEN)


def _write_copy(
    path: Path, copy: pl.DataFrame, tokens: pl.Series, kept: Mask, *, private: bool
) -> None:
    spare = TOKEN
    while spare in copy.columns:
        spare = f"input_{spare}"
    names = [TOKEN, *(spare if name == TOKEN else name for name in copy.columns)]
    # The tokens are secure random values, so their order is a secure shuffle.
    order = tokens.arg_sort().to_numpy()
    frame = pl.DataFrame(dict(zip(names, (tokens, *copy), strict=True)))[order[kept[order]]]
    with write_file(path, private=private) as file:
        write_csv(file, names, frame.iter_slices(block_rows(frame.width)))


def _retire(key: Path, draft: DraftFolder) -> Path:
    """Keep a key under a name that no run removes, as copies made with it may be out there."""
    content = key.read_bytes()
    name = f"earlier-key-{sha256(content).hexdigest()[:12]}.json"
    with write_file(draft.path(name), private=True) as file:
        file.write(content)
    return Path(CONFIDENTIAL, name)
