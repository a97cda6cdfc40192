"""A protected copy in, a label for each token out. It needs nothing but the copy."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from privclust.arrays import Floats
from privclust.clustering.observed import scaled
from privclust.engines import Engine
from privclust.errors import TableError
from privclust.jobs.exchange import check_no_stray_text, open_exchanged, read_text
from privclust.jobs.records import COPY, TOKEN
from privclust.jobs.result import find_file, spare_inputs
from privclust.tables.csv_output import write_csv
from privclust.tables.declarations import MAX_CATEGORIES
from privclust.tables.options import ReadOptions
from privclust.tables.output import write_file
from privclust.tables.read import TableFile


def analyze_copy(
    source: Path, estimator: Any, out: Path, *, reading: ReadOptions, force: bool, engine: Engine
) -> list[int]:
    """Write the labels, and give each segment's size."""
    source = find_file(source, COPY)
    file, names = open_exchanged(source, reading, engine)
    spare_inputs([out], file.files)
    with write_file(out, private=True, overwrite=force) as sheet:
        frame = read_text(file, [TOKEN])
        if frame.is_empty():
            raise TableError(f"{source} has no rows. Give the {COPY} that you were sent.")
        labels = estimator.fit_predict(_points(file, names))
        write_csv(sheet, [TOKEN, "cluster"], [frame.with_columns(cluster=pl.Series(labels))])
    return [int(size) for size in np.bincount(labels)]


def _points(file: TableFile, names: list[str]) -> Floats:
    table = replace(file, options=replace(file.options, columns=names)).table()
    names = list(table.columns)
    values = np.concatenate(list(table.blocks.run(np.asarray, "Reading")))
    numeric = np.isfinite(values).all(axis=0)
    if set(names) <= {f"t{at}" for at in range(1, len(file.names))}:  # as RPPP and RBT name them
        if not numeric.all():
            raise TableError(
                f"Some cells of {names[numeric.argmin()]!r} are not numbers. Give {COPY} as it "
                "was written."
            )
        return values  # scaling would bend the distances that the map kept

    # A range's two ends share the weight of one column.
    weights = [np.sqrt(0.5) if _is_range_end(name, names) else 1 for name in names]
    parts = [(scaled(values) * weights)[:, numeric]]
    if text := [name for name, number in zip(names, numeric, strict=True) if not number]:
        parts += map(_corners, read_text(file, text))
    return np.hstack(parts)


def _is_range_end(name: str, names: list[str]) -> bool:
    stem, _, end = name.rpartition("_")
    return end in ("min", "max") and f"{stem}_min" in names and f"{stem}_max" in names


def _corners(cells: pl.Series) -> Floats:
    """Categories lie 1 apart, and a set of them, such as F|M, lies at their mean."""
    cells = cells.fill_null("")
    check_no_stray_text(cells, f"Give {COPY} as it was written.")
    sets = [cell.split("|") for cell in cells.unique().sort()]
    levels = {level: at for at, level in enumerate(sorted({one for s in sets for one in s}))}
    if len(levels) > MAX_CATEGORIES:
        raise TableError(
            f"{cells.name!r} holds neither numbers nor a few categories. Leave it out with "
            "--exclude."
        )
    corners = np.zeros((len(sets), len(levels)))
    for corner, members in zip(corners, sets, strict=True):
        corner[[levels[member] for member in members]] = np.sqrt(0.5) / len(members)
    return np.asarray(corners[cells.rank("dense").to_numpy() - 1])
