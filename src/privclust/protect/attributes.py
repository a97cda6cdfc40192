"""A table's columns as grouping needs them: whole, with no gaps, and as coordinates."""

from dataclasses import dataclass
from typing import assert_never

import numpy as np
import polars as pl

from privclust.clustering.scaling import Scaler
from privclust.errors import ParameterError, TableError
from privclust.exact.observed import Observed
from privclust.schema.columns import CategoryColumn, CollectedColumn, Column, NumberColumn
from privclust.support.arrays import Floats
from privclust.tables.table import Table

_MOST_AXES = 16
_FIGURES = 12


@dataclass(frozen=True)
class Attribute:
    name: str
    column: Column
    values: Floats
    """A finite value for each unit. A category is its place in the declared list."""

    @property
    def levels(self) -> tuple[str, ...]:
        return _levels(self.column)

    def scaled(self) -> Floats:
        return Scaler(self.values.min(), self.values.max()).scale(self.values)

    def coordinates(self) -> Floats:
        """A row for each unit. Numbers span 1, and two categories lie their weight apart."""
        if not self.levels:
            return self.scaled().astype(np.float32)[:, None]
        count = len(self.levels)
        if count <= _MOST_AXES:
            corners = np.eye(count)
        else:
            # Random directions are nearly at right angles, and keep the table narrow.
            corners = np.random.default_rng(0).normal(size=(count, _MOST_AXES))
            corners /= np.linalg.norm(corners, axis=1, keepdims=True)
        corners *= (self.column.weight or 1) / np.sqrt(2)
        return corners.astype(np.float32)[self.values.astype(np.intp)]


def read_attributes(
    table: Table, group_size: int
) -> tuple[list[Attribute], list[pl.Series], list[str]]:
    """The columns to group on, the sensitive ones, and notes for the holder on what was changed."""
    blocks = table.blocks.run(np.asarray, "Reading")
    rows = np.concatenate([np.empty((0, len(table.columns))), *blocks])
    units = "people" if table.person else "rows"
    if len(rows) < group_size:
        raise ParameterError(
            f"The group size is {group_size:,}, but the number of {units} is only {len(rows):,}. "
            "Use a smaller group size, of 2 or more, or a larger table."
        )
    attributes, sparse, missing, clipped = [], [], 0, 0
    sensitive, averaged = [], []
    for (name, column), values in zip(table.columns.items(), rows.T, strict=True):
        if column.role == "describe":
            cells = to_cells(name, column, values)
            # Equal values must not pass for different by the rounding errors of a person's mean.
            rounded = table.person and isinstance(column, NumberColumn)
            sensitive.append(_rounded(cells) if rounded else cells)
            averaged += [repr(name)] if rounded and column.aggregate == "mean" else []
            continue
        known = np.isfinite(values)
        present = values[known]
        # What fills the gaps is published, so it too must come from a group's worth of units.
        if len(present) < group_size:
            sparse.append(repr(name))
            continue
        if isinstance(column, NumberColumn) and column.bounds:
            present = np.clip(present, *column.bounds)
            clipped += int((present != values[known]).sum())
        missing += len(values) - len(present)
        filled = np.full(len(values), _typical(present, column))
        filled[known] = present
        attributes.append(Attribute(name, column, filled))
    if not attributes:
        raise TableError(
            f"No column has a value for {group_size:,} or more {units}. "
            "Choose fuller columns, or a smaller group size."
        )
    notes = {
        f"Left out, with fewer than {group_size:,} values: {', '.join(sparse)}. A column of text "
        "needs its categories in a schema.": sparse,
        f"{missing:,} missing cell(s) took their column's mean or commonest category.": missing,
        f"{clipped:,} cell(s) were clipped to their column's declared bounds.": clipped,
        f"Published as each person's mean: {', '.join(averaged)}. Means of a yes or no can differ "
        'where all say yes: give such a column aggregate = "any".': averaged,
    }
    return attributes, sensitive, [note for note, applies in notes.items() if applies]


def to_cells(name: str, column: Column, values: Floats) -> pl.Series:
    """Numbers, or categories by name, and null where missing."""
    cells = pl.Series(name, np.where(np.isfinite(values), values + 0.0, np.nan), nan_to_null=True)
    if levels := _levels(column):
        return pl.Series(name, levels).gather(cells.cast(pl.Int64))
    return cells


def _levels(column: Column) -> tuple[str, ...]:
    """Empty for a number."""
    match column:
        case NumberColumn():
            return ()
        case CategoryColumn():
            return column.categories
        case CollectedColumn():
            raise AssertionError("sets and vectors were left out")
        case _:
            assert_never(column)


def _rounded(cells: pl.Series) -> pl.Series:
    sizes = np.abs(cells.fill_null(0).to_numpy())
    cells = cells.clone().scatter(np.flatnonzero((sizes > 0) & (sizes < _residue(sizes))), 0)
    return cells.zip_with(cells % 1 == 0, cells.round_sig_figs(_FIGURES))


def _residue(sizes: Floats) -> float:
    """Below this, a sum is what is left when its terms cancel."""
    return min(float(sizes.max()), 1000) * 10.0**-_FIGURES


def _typical(values: Floats, column: Column) -> float:
    if _levels(column):
        return float(np.bincount(values.astype(np.intp)).argmax())
    return float(Observed.of(values[:, None]).means[0])
