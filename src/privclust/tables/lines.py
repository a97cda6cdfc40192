"""From values back to a table as users have it, with levels as text and gaps as nulls."""

from typing import Any, Literal, TypeAlias, assert_never

import numpy as np
import polars as pl

from privclust.schema.columns import (
    CategoryColumn,
    CollectedColumn,
    Column,
    Columns,
    NumberColumn,
    by_kind,
)
from privclust.support.arrays import Floats
from privclust.support.forks import check_polars_runs

Form: TypeAlias = Literal["array", "pandas", "polars"]


def form_of(data: Any) -> Form:
    if isinstance(data, np.ndarray | list | tuple):
        return "array"
    return "pandas" if hasattr(data, "iloc") else "polars"


def in_form(values: Floats, columns: Columns, form: Form) -> Any:
    if form == "array" and len(by_kind(columns).numbers) == len(columns):
        return values
    frame = frame_of(values, columns)
    if form == "polars":
        return frame
    return frame.to_pandas() if form == "pandas" else frame.to_numpy()


def frame_of(values: Floats, columns: Columns) -> pl.DataFrame:
    check_polars_runs()
    named = zip(columns.items(), values.T, strict=True)
    return pl.DataFrame({name: _cells(own, column) for (name, column), own in named})


def _cells(values: Floats, column: Column) -> pl.Series:
    cells = pl.Series(values, nan_to_null=True)
    match column:
        case NumberColumn():
            fits = ((cells % 1 == 0) & (cells.abs() < 2**53)).all()
            return cells.cast(pl.Int64) if column.is_whole and fits else cells
        case CategoryColumn():
            return pl.Series(column.categories).gather(cells.cast(pl.Int64))
        case CollectedColumn():
            raise AssertionError("sets and vectors were left out")
        case _:
            assert_never(column)
