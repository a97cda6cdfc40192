"""From values back to a table as users have it, with levels as text and gaps as nulls."""

from datetime import date
from typing import Any, Literal, TypeAlias, assert_never

import numpy as np
import polars as pl

from privclust.schema.columns import (
    DAYS_IN,
    CategoryColumn,
    CollectedColumn,
    Column,
    Columns,
    DateColumn,
    NumberColumn,
    by_kind,
)
from privclust.support.arrays import Floats
from privclust.support.follow_up import unpacked
from privclust.support.forks import check_polars_runs
from privclust.tables.cells.dates import day_number

Form: TypeAlias = Literal["array", "pandas", "polars"]
_CALENDAR = day_number(date(1000, 1, 1)), day_number(date.max)


def form_of(data: Any) -> Form:
    if isinstance(data, np.ndarray | list | tuple):
        return "array"
    return "pandas" if hasattr(data, "iloc") else "polars"


def in_form(values: Floats, columns: Columns, form: Form, as_of: date | None = None) -> Any:
    if form == "array" and len(by_kind(columns).numbers) == len(columns):
        return values
    frame = with_dates(frame_of(values, columns), columns, as_of)
    if form == "polars":
        return frame
    return frame.to_pandas() if form == "pandas" else frame.to_numpy()


def frame_of(values: Floats, columns: Columns) -> pl.DataFrame:
    check_polars_runs()
    found, events = {}, event_names(columns)
    for (name, column), own in zip(columns.items(), values.T, strict=True):
        if name in events:
            times, happened = unpacked(own)
            found[name] = _cells(times.round(9), column)
            found[events[name]] = pl.Series(happened + 0 * times, nan_to_null=True).cast(pl.Int64)
        else:
            found[name] = _cells(own, column)
    return pl.DataFrame(found)


def event_names(columns: Columns) -> dict[str, str]:
    """For each time to an event, the name of the flag that goes beside it."""
    found: dict[str, str] = {}
    for name, column in by_kind(columns).times.items():
        flag = column.event or name
        while flag in columns or flag in found.values():
            flag = f"{flag}_event"
        found[name] = flag
    return found


def dated(columns: Columns) -> dict[str, float]:
    """The dates, each with the days in its unit. One that was renamed, like age, is a time."""
    return {
        name: DAYS_IN[column.since]
        for name, column in columns.items()
        if isinstance(column, DateColumn) and column.is_one_date and column.source in (None, name)
    }


def with_dates(frame: pl.DataFrame, columns: Columns, as_of: date | None) -> pl.DataFrame:
    if as_of is None:
        return frame
    days = (
        -(frame[name] * unit).round() + day_number(as_of) for name, unit in dated(columns).items()
    )
    return frame.with_columns(each.clip(*_CALENDAR).cast(pl.Int32).cast(pl.Date) for each in days)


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
