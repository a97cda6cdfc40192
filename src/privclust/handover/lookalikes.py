"""Labels for the real rows, from the labelled synthetic lines that are nearest to them."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from sklearn.neighbors import KNeighborsClassifier

from privclust.clustering.kmeans import group_means
from privclust.clustering.scaling import bent
from privclust.errors import TableError
from privclust.exact.observed import Observed, filled
from privclust.handover.exchange import read_text, read_values
from privclust.handover.records import COPY, ColumnUse, Records
from privclust.support.arrays import Floats, Ints
from privclust.support.names import category_key, listed
from privclust.tables.cells.selection import block_rows
from privclust.tables.read import TableFile

_NEIGHBOURS = 9
_MOST_LINES = 20_000
_MOST_LEVELS = 32


def nearest_labels(
    records: Records, file: TableFile, found: Mapping[str, str], labels: pl.Series
) -> tuple[pl.Series, float]:
    """Each unit's label, and how often this rule gives a synthetic line its own.

    `found` has the copy's columns' names in the file.
    """
    index, uses = records.index, records.index.synthetic or {}
    if absent := [name for name, use in uses.items() if use.weight and name not in found]:
        raise TableError(
            f"The labelled copy lacks {listed(absent)}. Give the lines of {COPY} with a column "
            "'cluster' added, as `privclust analyze` writes them."
        )
    if len(labels) < 2 * _NEIGHBOURS:
        raise TableError(f"The labelled copy has too few lines. Give all those of {COPY}.")
    some = np.random.default_rng(0).permutation(len(labels))[:_MOST_LINES]
    lines = _values(file, found, index.columns, uses)[some]
    names, classes = np.unique(labels.rank("dense").to_numpy()[some], return_inverse=True)
    placers = [
        _Placer(own, uses[name], bool(index.columns[name]))
        for name, own in zip(found, lines.T, strict=True)
    ]
    parts = [place(own) for place, own in zip(placers, lines.T, strict=True)]

    def points(values: Floats, weights: Sequence[float]) -> Floats:
        columns = zip(placers, values.T, weights, strict=True)
        return np.hstack([place(own) * weight for place, own, weight in columns], dtype=np.float32)

    def tried(weights: list[float]) -> tuple[float, list[float], KNeighborsClassifier]:
        model = KNeighborsClassifier(_NEIGHBOURS, algorithm="brute")
        model.fit(points(lines, weights), classes)
        return float(np.mean(model.predict(None) == classes)), weights, model

    # The analyst may have used other columns than were suggested, which the labels then show.
    stated, telling = [uses[name].weight for name in found], [_explained(p, classes) for p in parts]
    agreement, weights, model = max(map(tried, (stated, telling)), key=lambda each: each[0])
    real = records.units["values"].to_numpy()[:, [*map(list(index.columns).index, found)]]
    step = block_rows(sum(part.shape[1] for part in parts))
    blocks = (points(real[at : at + step], weights) for at in range(0, len(real), step))
    nearest = np.concatenate([model.predict(block) for block in blocks])
    return labels.unique().sort().gather(names[nearest] - 1), agreement


class _Placer:
    """A column's coordinates, as `analyze` makes them from the copy's own values."""

    def __init__(self, lines: Floats, use: ColumnUse, category: bool) -> None:
        levels, counts = np.unique(lines[np.isfinite(lines)], return_counts=True)
        self._levels = levels[np.argsort(-counts)[:_MOST_LEVELS]] if category else None
        self._knee = use.knee or 0
        self._scaler = Observed.of(bent(lines, self._knee)[:, None]).scaler
        self._means = Observed.of(self._with_gaps(lines)).means

    def __call__(self, values: Floats) -> Floats:
        return filled(self._with_gaps(values), self._means)

    def _with_gaps(self, values: Floats) -> Floats:
        if self._levels is None:
            return self._scaler.scale(bent(values, self._knee)[:, None])
        corners = (values[:, None] == self._levels) * np.sqrt(0.5)
        return np.where(np.isnan(values)[:, None], np.nan, corners)


def _explained(points: Floats, classes: Ints) -> float:
    """The share of a column's variance that lies between the segments."""
    means = group_means(points, np.ones(len(points)), classes)
    return float(means[classes].var(axis=0).sum() / (points.var(axis=0).sum() or 1))


def _values(
    file: TableFile,
    found: Mapping[str, str],
    levels: Mapping[str, tuple[str, ...]],
    uses: Mapping[str, ColumnUse],
) -> Floats:
    numbers = read_values(
        file, {own: uses[name] for name, own in found.items() if not levels[name]}
    )
    return np.column_stack(
        [
            _places(read_text(file, [own])[own], levels[name]) if levels[name] else numbers[own]
            for name, own in found.items()
        ]
    )


def _places(cells: pl.Series, levels: Sequence[str]) -> Floats:
    known = {
        category_key(mark + level): at for mark in ("'", "") for at, level in enumerate(levels)
    }
    places = {cell: known.get(category_key(cell)) for cell in cells.drop_nulls().unique() if cell}
    if strays := [cell for cell, at in places.items() if at is None]:
        raise TableError(
            f"{cells.name!r} holds {min(strays)[:40]!r}, which is no level of this folder's copy. "
            f"Give the lines of its {COPY}, with their cells unchanged."
        )
    return cells.replace_strict(places, default=None, return_dtype=pl.Float64).to_numpy()
