"""An analyst's labels in; out, a label for every original row, and segments in original units."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from privclust.clustering.kmeans import group_means
from privclust.engines import Engine
from privclust.errors import TableError
from privclust.exact.observed import scaled
from privclust.handover.exchange import check_no_stray_text, find_columns, open_exchanged, read_text
from privclust.handover.lookalikes import nearest_labels
from privclust.handover.records import COPY, SEGMENTS, TOKEN, Records
from privclust.runs.folder import LABELS, only_confidential, spare_inputs
from privclust.support.arrays import Floats, Ints
from privclust.support.files import write_file, write_folder
from privclust.support.names import listed
from privclust.tables.options import ReadOptions
from privclust.tables.people.combining import NO_LABEL
from privclust.tables.people.identifiers import to_identifiers
from privclust.tables.read import TableFile
from privclust.tables.writing.csv import write_csv

_USUAL_NAMES = ("cluster", "label", "labels", "segment")


@dataclass(frozen=True)
class Rejoined:
    segments: pl.DataFrame
    """Each segment's name and size, then each column's mean or most common level."""
    spans: dict[str, float]
    """The range of each numeric column of `segments`."""
    rows: int
    by_nearest: int
    agreement: float | None
    """For a synthetic copy, the share of its lines whose nearest others give their own label."""
    confidential: tuple[Path, ...]


def rejoin_labels(
    folder: Path, source: Path, *, reading: ReadOptions, force: bool, engine: Engine
) -> Rejoined:
    records = Records.load(folder)
    synthetic = records.index.synthetic
    file, others = open_exchanged(source, reading, engine, tokens=not synthetic)
    names = only_confidential(LABELS, SEGMENTS)
    spare_inputs((folder / name for name in names), file.files)
    filtered, agreement = 0, None
    if synthetic:
        found = find_columns(synthetic, file)
        given = _read_labels(file, [name for name in others if name not in found.values()])
        labels, agreement = nearest_labels(records, file, found, given)
    else:
        tokens = read_text(file, [TOKEN])[TOKEN].fill_null("")
        given = _read_labels(file, others)
        labels = _matched(
            pl.DataFrame({TOKEN: tokens, "label": given}), records.units[TOKEN], source
        )
        if filtered := labels.null_count():
            labels = _completed(labels, records)

    owners = records.rows["cluster"]
    cells = labels.gather(owners.set(owners < 0, None))
    rows = records.rows.with_columns(cluster=cells.fill_null(pl.lit(NO_LABEL).cast(cells.dtype)))
    segments, spans = _profile(labels, records)
    with write_folder(folder, names, overwrite=force) as draft:
        for name, frame in ((LABELS, rows), (SEGMENTS, segments)):
            with write_file(draft.path(name), private=True) as out:
                write_csv(out, frame.columns, [frame])
    files = tuple(folder / name for name in draft.files)
    return Rejoined(segments, spans, len(rows), filtered, agreement, files)


def _read_labels(file: TableFile, others: list[str]) -> pl.Series:
    if not others:
        raise TableError("The file has no labels. Add them as a column 'cluster'.")
    usual = [name for name in others if name.lower() in _USUAL_NAMES]
    if len(usual or others) > 1:
        raise TableError(
            f"The labels could be in any of {listed(usual or others)}. Name one with --columns."
        )
    (labels,) = read_text(file, usual or others)
    if blank := to_identifiers(labels).null_count():
        raise TableError(
            f"Rows with no label in {labels.name!r}: {blank:,}. Use {NO_LABEL} for no segment."
        )
    numbers = labels.cast(pl.Float64, strict=False)
    check_no_stray_text(labels, "Give each row a number, or each a name.")
    if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all(ignore_nulls=False):
        labels = numbers.cast(pl.Int64)  # some tools write 1.0, and 10 should sort after 9
    return labels.alias("label")


def _matched(given: pl.DataFrame, tokens: pl.Series, source: Path) -> pl.Series:
    """Each unit's label, or null if it was not in the copy."""
    issued = tokens.drop_nulls()
    faults = {
        "tokens that are not in it": (~given[TOKEN].is_in(issued.implode())).sum(),
        "its tokens with no label": (~issued.is_in(given[TOKEN].implode())).sum(),
        "repeated tokens": len(given) - given[TOKEN].n_unique(),
    }
    if found := [f"{fault}: {count:,}" for fault, count in faults.items() if count]:
        raise TableError(
            f"{source} does not match this folder's copy ({'; '.join(found)}). Give one label for "
            f"each token of its {COPY}. Each run of `privclust protect` makes new tokens."
        )
    return tokens.to_frame().join(given, on=TOKEN, how="left", maintain_order="left")["label"]


def _completed(labels: pl.Series, records: Records) -> pl.Series:
    """Give each filtered unit the nearest centre, on the scaled columns that the copy came from."""
    clustered = (labels.cast(pl.String) != str(NO_LABEL)).fill_null(False)
    if not clustered.any():
        return labels.fill_null(NO_LABEL)
    names = list(records.index.columns)
    points = scaled(
        records.units["values"].to_numpy()[:, [*map(names.index, records.index.selected)]]
    )
    known = labels.filter(clustered)
    places = known.rank("dense").cast(pl.Int64).to_numpy() - 1
    centres = group_means(points[clustered.to_numpy()], np.ones(len(places)), places)
    waiting = labels.is_null().arg_true()
    nearest = _nearest(points[waiting.to_numpy()], centres)
    return labels.clone().scatter(waiting, known.unique().sort().gather(nearest))


def _nearest(points: Floats, centres: Floats) -> Ints:
    return np.asarray(((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1))


def _profile(labels: pl.Series, records: Records) -> tuple[pl.DataFrame, dict[str, float]]:
    values = records.units["values"].to_numpy()
    columns, summaries, spans = [labels], {"size": pl.len()}, {}
    for cells, (name, levels) in zip(values.T, records.index.columns.items(), strict=True):
        while name in summaries or name == "cluster":
            name = f"input_{name}"
        # Named by place until the end, as Polars reads some names as patterns.
        place, column = str(len(columns)), pl.Series(cells, nan_to_null=True)
        if levels:
            column = pl.Series(levels).gather(column.cast(pl.Int64))
            summaries[name] = pl.col(place).drop_nulls().mode().min()
        else:
            spans[name] = float(np.fmax.reduce(cells)) - float(np.fmin.reduce(cells))
            summaries[name] = pl.col(place).mean()
        columns.append(column.alias(place))
    segments = pl.DataFrame(columns).group_by(labels.name).agg(summaries.values()).sort(labels.name)
    segments.columns = ["cluster", *summaries]
    return segments, spans
