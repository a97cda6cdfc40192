"""The time from one date to another, and whether it ended in an event."""

from datetime import date

import numpy as np
import polars as pl

from privclust.schema.columns import DAYS_IN, DateColumn, NumberColumn
from privclust.support.arrays import Floats
from privclust.support.follow_up import packed
from privclust.tables.cells.categories import filled_text
from privclust.tables.cells.dates import day_number
from privclust.tables.cells.texts import Texts, only


def elapsed(text: Texts, cells: pl.Series, column: DateColumn, as_of: date) -> Floats:
    """To the event's date if there is one, or else to `until` where filled, or else to `as_of`."""

    def days(cells: pl.Series) -> Floats:
        return text.counted(cells, text.days(cells, column), column)

    end = np.full(len(cells), float(day_number(as_of)))
    if column.until:
        until = filled_text(text.cells(column.until), column.missing)
        end = np.where(until.is_null().to_numpy(), end, days(until))
    if column.event:
        dates = _event_dates(text, column)
        event = days(dates)
        end = np.where(event <= day_number(as_of), event, np.minimum(end, day_number(as_of)))
        end[dates.is_not_null().to_numpy() & np.isnan(event)] = np.nan
    return np.asarray((end - days(filled_text(cells, column.missing))) / DAYS_IN[column.since])


def followed(text: Texts, times: Floats, column: NumberColumn, as_of: date | None) -> Floats:
    """The times, packed with their events. A negative one is missing."""
    assert column.event
    events = text.says_yes(text.cells(column.event), column)
    if isinstance(column, DateColumn) and as_of:  # a later one had not happened by then
        until = text.days(filled_text(text.cells(column.until or column.event)), column)
        event = text.days(_event_dates(text, column), column)
        events &= ~(np.where(np.isnan(event), until, event) > day_number(as_of))
    return packed(np.where(times >= 0, times, np.nan), events)


def _event_dates(text: Texts, column: DateColumn) -> pl.Series:
    """The cells that are meant as dates, readable or not. The others are flags."""
    assert column.event
    cells = filled_text(text.cells(column.event), column.missing)
    dated = cells.str.contains("[0-9].*[0-9].*[0-9].*[0-9]").fill_null(False)
    return only(cells, dated.to_numpy())
