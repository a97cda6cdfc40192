"""The main job: a table in, a folder with a release and the rows' labels out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from privclust.engines import Engine
from privclust.errors import ParameterError
from privclust.jobs import Notify
from privclust.jobs.bounds import DeclaredBounds, with_bounds
from privclust.jobs.labels import LabelSheet
from privclust.jobs.methods import Method
from privclust.jobs.result import FILES, LABEL_PARTS, LABELS, Result, write_notes, write_release
from privclust.tables.options import ReadOptions
from privclust.tables.output import write_file, write_folder
from privclust.tables.read import open_table


def cluster_table(
    source: Path,
    method: Method,
    out: Path,
    *,
    reading: ReadOptions,
    bounds: DeclaredBounds,
    keep: Sequence[str],
    labels: bool,
    force: bool,
    engine: Engine,
    notify: Notify,
) -> Result:
    if keep and not labels:
        raise ParameterError("--keep adds to the labels, which --no-labels skips. Drop one.")
    with write_folder(out, FILES, overwrite=force) as draft:
        table_file = open_table(source, reading, engine)
        sheet = LabelSheet(table_file, keep)
        table = table_file.table(scratch=draft.root)
        table = replace(table, notices=(*table.notices, *table_file.unit_notices()))
        notify(table.notices)
        table = with_bounds(table, bounds)
        parts = draft.path(LABEL_PARTS) if labels and engine.remote else None
        if parts:
            sheet.prepare_parts(parts)

        # Privacy is spent here, so every check of the user's arguments belongs above.
        fit = method.fit(table)

        write_release(draft, fit.release)
        if parts:
            sheet.write_parts(parts, fit.labels, table.input_sizes)
        elif labels:
            with write_file(draft.path(LABELS), private=True) as file:
                sheet.write(file, fit.labels, table.input_sizes)
        write_notes(draft, table.notices)
    return Result.of(fit.release, out, draft.files, fit.convergence)
