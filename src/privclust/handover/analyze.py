"""A protected copy in, a label for each line out. It needs only the copy and its statement."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from privclust.clustering.scaling import bent
from privclust.engines import Engine
from privclust.errors import TableError
from privclust.exact.observed import scaled
from privclust.handover.exchange import (
    CLUSTER,
    check_no_stray_text,
    find_columns,
    open_exchanged,
    read_numbers,
    read_text,
    read_values,
)
from privclust.handover.records import COPY, RANGE_END, STATEMENT, TOKEN, ColumnUse, Statement
from privclust.runs.folder import find_file, spare_inputs
from privclust.runs.registry import SYNTHETIC
from privclust.schema.columns import MAX_CATEGORIES
from privclust.support.arrays import Floats, Ints
from privclust.support.names import listed
from privclust.support.progress import Notify
from privclust.tables.options import ReadOptions
from privclust.tables.read import TableFile
from privclust.tables.writing.formats import extension_notices, write_table

_AS_WRITTEN = f"Give {COPY} as it was written."


def analyze_copy(
    source: Path,
    estimator: Any,
    out: Path,
    *,
    reading: ReadOptions,
    force: bool,
    engine: Engine,
    notify: Notify,
) -> list[int]:
    """Write the labels, and give each segment's size."""
    source = find_file(source, COPY)
    statement = Statement.beside(source)
    synthetic = statement is not None and statement.method == SYNTHETIC
    file, names = open_exchanged(source, reading, engine, tokens=not synthetic)
    spare_inputs([out], [*file.files, *([source.parent / STATEMENT] if statement else [])])
    stated = statement.columns if statement else {}
    uses = {found: stated[name] for name, found in find_columns(stated, file).items()}
    if idle := [name for name in names if name in uses and not uses[name].weight]:
        if reading.columns:
            uses |= {name: uses[name].model_copy(update={"weight": 1}) for name in idle}
        elif names := [name for name in names if name not in idle]:
            notify([f"Not clustered on, as {STATEMENT} says, unless in --columns: {listed(idle)}."])
        else:
            raise TableError(f"{STATEMENT} leaves no column to cluster on. Give --columns.")
    if not statement and not _is_mapped(names, file):
        notify([f"No {STATEMENT} lies beside the copy, so every column is clustered on alike."])

    with write_table(out, overwrite=force) as writer:
        notify(extension_notices(out))
        if not (rows := len(read_text(file, names[:1]))):
            raise TableError(f"{source} has no rows. Give the {COPY} that you were sent.")
        kept = list(file.names) if synthetic else [TOKEN]
        writer.check_size(rows, len(kept) + 1)
        # Elsewhere a blank among numbers is damage.
        blanks = set(names if synthetic else idle)
        if synthetic:  # its noise leaves stray lines, which lie far from all and so attract a start
            estimator.set_params(extra_starts=estimator.extra_starts or 10)
        labels = estimator.fit_predict(_points(file, names, uses, blanks, synthetic))
        spare = CLUSTER
        while spare in kept:
            spare = f"input_{spare}"
        header = [*(spare if name == CLUSTER else name for name in kept), CLUSTER]
        numbers = _numbers(file, uses) if synthetic and writer.typed else {}
        writer.write(header, _labelled(file, kept, header, numbers, labels))
    return [int(size) for size in np.bincount(labels)]


def _labelled(
    file: TableFile,
    names: list[str],
    header: list[str],
    numbers: Mapping[str, pl.Series],
    labels: Ints,
) -> Iterator[pl.DataFrame]:
    start = 0
    for lines in file.text(names).run(pl.DataFrame, "Writing"):
        rows = slice(start, start := start + len(lines))
        cells = (numbers[text.name][rows] if text.name in numbers else text for text in lines)
        yield pl.DataFrame(dict(zip(header, (*cells, pl.Series(labels[rows])), strict=True)))


def _numbers(file: TableFile, uses: Mapping[str, ColumnUse]) -> dict[str, pl.Series]:
    """The columns that are stated to be numbers, unless a cell would be lost by that."""
    numbers = read_numbers(
        file, [name for name, use in uses.items() if use.kind == "number" and not use.since]
    )
    return {
        name: pl.Series(values, nan_to_null=True)
        for name, values in numbers.items()
        if np.isfinite(values).all() or _only_blank(values, read_text(file, [name])[name])
    }


def _is_mapped(names: list[str], file: TableFile) -> bool:
    return set(names) <= {f"t{at}" for at in range(1, len(file.names))}  # as RPPP and RBT name them


def _points(
    file: TableFile,
    names: list[str],
    uses: Mapping[str, ColumnUse],
    blanks: Collection[str],
    synthetic: bool,
) -> Floats:
    numbers = read_values(
        file, {n: uses.get(n) for n in names if n not in uses or uses[n].kind == "number"}
    )
    if not (uses or synthetic) and _is_mapped(names, file):
        for name, values in numbers.items():
            if not np.isfinite(values).all():
                raise TableError(f"Some cells of {name!r} are not numbers. {_AS_WRITTEN}")
        # Scaling would bend the distances that the map kept.
        return np.column_stack(list(numbers.values()))

    whole = {name for name, values in numbers.items() if np.isfinite(values).all()}
    others = [name for name in names if name not in whole]
    texts = {cells.name: cells for cells in read_text(file, others)} if others else {}
    parts = []
    for name in names:
        use = uses.get(name) or ColumnUse(weight=RANGE_END if _is_range_end(name, names) else 1)
        gaps = name in blanks
        if name in whole or (gaps and name in numbers and _only_blank(numbers[name], texts[name])):
            parts.append(scaled(bent(numbers[name], use.knee or 0)[:, None]) * use.weight)
            continue
        if use.kind == "number":
            cells = texts[name].fill_null("")
            check_no_stray_text(cells.filter(cells != "") if gaps else cells, _AS_WRITTEN)
        parts.append(_corners(texts[name], sets=not synthetic) * use.weight)
    return np.hstack(parts)


def _only_blank(values: Floats, cells: pl.Series) -> bool:
    """Whether each cell that is no number is empty."""
    return bool((np.isfinite(values) | (cells.fill_null("") == "").to_numpy()).all())


def _is_range_end(name: str, names: list[str]) -> bool:
    stem, _, end = name.rpartition("_")
    return end in ("min", "max") and f"{stem}_min" in names and f"{stem}_max" in names


def _corners(cells: pl.Series, sets: bool) -> Floats:
    """Categories lie 1 apart, a set such as F|M at their mean, and a blank at the column's."""
    cells = cells.fill_null("")
    kinds = [cell.split("|") if sets else [cell] for cell in cells.unique().sort()]
    levels = {level: at for at, level in enumerate(sorted({one for s in kinds for one in s}))}
    if len(levels.keys() - {""}) > MAX_CATEGORIES:
        raise TableError(
            f"{cells.name!r} holds neither numbers nor a few categories. Leave it out with "
            "--exclude."
        )
    corners = np.zeros((len(kinds), len(levels)))
    for corner, members in zip(corners, kinds, strict=True):
        corner[[levels[member] for member in members]] = np.sqrt(0.5) / len(members)
    places = cells.rank("dense").to_numpy().astype(np.int64) - 1
    if kinds[0] == [""] and len(kinds) > 1:
        corners[0] = np.average(corners[1:], axis=0, weights=np.bincount(places)[1:])
    return np.asarray(corners[places])
