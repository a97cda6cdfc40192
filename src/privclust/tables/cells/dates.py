"""Cells to dates. Each cell is read alone, so nothing about dates is inferred."""

import re
from datetime import date

import numpy as np
import polars as pl

from privclust.support.arrays import Floats, Mask

_EPOCH = date(1970, 1, 1)
_FIRST_DAY = (date(1000, 1, 1) - _EPOCH).days  # %Y would take 66 for a year
_SECONDS = 86_400
_TIME = r"[T ,]+[0-9]{1,2}:[0-9]{2}.*$"
_CLOCK = r"(?i)([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}(?:\.[0-9]+)?))? ?([ap]m)?"
_OFFSET = r"(?i):[0-9]{2}(?:[.,][0-9]+)? ?(?:[ap]m ?)?(?:UTC|GMT)?([+-])([0-9]{1,2}):?([0-9]{2})?"
_ZONED = re.compile(r"%([:#]*z|\+)")
_SHORT_YEAR = re.compile(r"%([-_0]?y|[Dx])")
_DOUBTFUL = r"^[0-9]{1,2}([-/][0-9]{1,2}[-/][0-9]{4}|[-/.][0-9]{1,2}[-/.][0-9]{2})\b"
_FORMS = {
    r"^[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}$": "%Y %m %d",
    r"^[0-9]{8}$": "%Y%m%d",
    r"^[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}$": "%d %m %Y",
    r"^[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{4}$": "%d %B %Y",
    r"^[A-Za-z]{3,9} [0-9]{1,2},? [0-9]{4}$": "%B %d %Y",
}


def day_number(day: date) -> int:
    return (day - _EPOCH).days


def written_days(
    cells: pl.Series, date_format: str | None = None, latest_year: int | None = None
) -> Floats:
    """The day that each cell names, in its own time zone, since 1970; or NaN.

    >>> written_days(pl.Series(["1970-01-03T23:30-05:00", "5 Jan 1970", "05/01/1970"])).tolist()
    [2.0, 4.0, nan]
    """
    return np.floor(_days(cells, date_format, latest_year, in_utc=False))


def moments(
    cells: pl.Series, date_format: str | None = None, latest_year: int | None = None
) -> Floats:
    """To order cells by: days since 1970 with their fraction, in UTC where a cell has an offset.

    >>> moments(pl.Series(["1970-01-03T06:00:00Z", "1970-01-03 21:00-06"])).tolist()
    [2.25, 3.125]
    """
    return _days(cells, date_format, latest_year, in_utc=True)


def has_short_year(date_format: str | None) -> bool:
    return bool(date_format and _SHORT_YEAR.search(date_format) and "%C" not in date_format)


def _days(
    cells: pl.Series, date_format: str | None, latest_year: int | None, *, in_utc: bool
) -> Floats:
    cells = cells.str.strip_chars()
    timed = cells.str.contains(":", literal=True).any()
    dates = cells.str.replace(_TIME, "") if timed else cells
    distinct = dates.drop_nulls().unique()
    found = _common(distinct)
    if date_format:
        found = _formatted(distinct, date_format, latest_year, in_utc).fill_null(found)
    days = dates.replace_strict(distinct, found, default=None, return_dtype=pl.Float64)
    if timed:
        if in_utc:  # summed as seconds, so that equal moments tie whatever their zones
            days = (days * _SECONDS + _time_of_day(cells) - _offset(cells)) / _SECONDS
        if date_format:
            days = _formatted(cells, date_format, latest_year, in_utc).fill_null(days)
    numbers = days.cast(pl.Float64).to_numpy()
    return np.where(numbers >= _FIRST_DAY, numbers, np.nan)


def doubtful(cells: pl.Series) -> Mask:
    """The cells, such as 03/04/2020, whose shape does not say which part is the day."""
    return cells.str.strip_chars().str.contains(_DOUBTFUL).fill_null(False).to_numpy()


def look_like_dates(cells: pl.Series) -> bool:
    first = cells.drop_nulls().head(100)
    return bool(2 * (~np.isnan(written_days(first)) | doubtful(first)).sum() > len(first))


def _common(dates: pl.Series) -> pl.Series:
    cell = pl.first()
    spaced = cell.str.replace_all(r"[-/., ]+", " ")
    forms = (
        pl.when(cell.str.contains(shape)).then(spaced).str.to_date(form, strict=False)
        for shape, form in _FORMS.items()
    )
    return dates.to_frame().select(pl.coalesce(forms)).to_series().to_physical().cast(pl.Float64)


def _formatted(
    cells: pl.Series, date_format: str, latest_year: int | None, in_utc: bool
) -> pl.Series:
    if _ZONED.search(date_format) and not in_utc:  # a date takes no notice of the offset
        read = cells.str.to_date(date_format, strict=False).cast(pl.Datetime("ms"))
    else:
        read = cells.str.to_datetime(date_format, time_unit="ms", strict=False)
    if latest_year and has_short_year(date_format):
        centuries = (latest_year - read.dt.year()) // 100
        read = read.dt.offset_by((100 * centuries).cast(pl.String) + "y")
    return read.to_physical() / (1_000 * _SECONDS)


def _offset(cells: pl.Series) -> pl.Series:
    """In seconds east of UTC."""
    hours, minutes = (pl.nth(at).cast(pl.Float64).fill_null(0) for at in (1, 2))
    seconds = pl.when(pl.nth(0) == "-").then(-60).otherwise(60) * (60 * hours + minutes)
    return cells.str.extract_groups(_OFFSET).struct.unnest().select(seconds).to_series()


def _time_of_day(cells: pl.Series) -> pl.Series:
    """In seconds."""
    hour, minute, second = (pl.nth(at).cast(pl.Float64).fill_null(0) for at in range(3))
    half = pl.nth(3).str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    seconds = (3_600 * hour + 60 * minute + second).clip(0, _SECONDS - 0.001)
    return cells.str.extract_groups(_CLOCK).struct.unnest().select(seconds).to_series()
