"""How SPSS, Stata and SAS store dates: as numbers, which a display format gives a unit."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from functools import partial

import polars as pl

from privclust.tables.cells.text import as_text

Clock = Callable[[pl.Expr], pl.Expr]
"""From stored numbers to milliseconds since 1970."""
Calendar = Mapping[str, Clock]
"""The clock of each pattern of display formats."""

_SECOND, _DAY = 1_000, 86_400_000
_1582, _1960 = date(1582, 10, 14), date(1960, 1, 1)
_AFTER_LEAP_SECONDS = sorted(
    [
        *(date(year, 1, 1) for year in (*range(1973, 1981), 1988, 1990, 1991, 1996, 1999)),
        *(date(year, 1, 1) for year in (2006, 2009, 2017)),
        *(date(year, 7, 1) for year in (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997)),
        *(date(year, 7, 1) for year in (2012, 2015)),
    ]
)


def _elapsed(epoch: date, unit: int, numbers: pl.Expr) -> pl.Expr:
    return numbers * unit + (epoch - date(1970, 1, 1)).days * _DAY


def _with_leap_seconds(numbers: pl.Expr) -> pl.Expr:
    starts = ((day - _1960).days * _DAY + n * _SECOND for n, day in enumerate(_AFTER_LEAP_SECONDS))
    leaps = pl.sum_horizontal(numbers >= start for start in starts)
    return _elapsed(_1960, 1, numbers - leaps * _SECOND)


def _periods(in_year: int, numbers: pl.Expr, first_year: int = 1960) -> pl.Expr:
    """Each period's first day. Stata's year has 52 weeks, of which the last is longer."""
    count = numbers.floor().cast(pl.Int64, strict=False)
    year, period = first_year + count // in_year, count % in_year
    year = pl.when(year.is_between(1, 9999)).then(year)
    month, days = (1, 7 * period) if in_year == 52 else (1 + period * (12 // in_year), 0)
    return (pl.date(year, month, 1).cast(pl.Int64) + days) * _DAY


_WIDTH = r"[0-9]*\.?[0-9]*"
SPSS: Calendar = {
    f"(?i)([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR){_WIDTH}": partial(_elapsed, _1582, _SECOND)
}
STATA: Calendar = {
    "%-?tc.*": partial(_elapsed, _1960, 1),
    "%-?tC.*": _with_leap_seconds,
    "%-?t?d.*": partial(_elapsed, _1960, _DAY),
    "%-?tw.*": partial(_periods, 52),
    "%-?tm.*": partial(_periods, 12),
    "%-?tq.*": partial(_periods, 4),
    "%-?th.*": partial(_periods, 2),
    "%-?ty.*": partial(_periods, 1, first_year=0),
}
# Whole names, since a format of the user's own may begin as one of these does.
_SAS_MOMENTS = (
    "DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|WEEKV|YEAR|YYQC)|NLDATM[A-Z]*|[A-Z]{3}DFDT"
    "|(E|B|IS)8601(D[NTXZ]|LX)|JDATEYTW?|JNENGOTW?"
)
_SAS_DAYS = (
    "DATE|DAY|DOWNAME|JULDAY|JULIAN|PDJUL[GI]|MONNAME|MONTH|MONYY|QTRR?|YEAR|YYMON|(YY)?WEEK[UVW]"
    "|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYQZ|(WEEK|WORD)DAT[EX]|WEEKDAY|NLDATE[A-Z]*"
    "|(E|B|IS)8601DA|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|H(EB)?DATE|MINGUO|J?NENGOW?|JDATE[A-Z]+"
)
SAS: Calendar = {
    f"(?i)({_SAS_MOMENTS}){_WIDTH}": partial(_elapsed, _1960, _SECOND),
    f"(?i)({_SAS_DAYS}){_WIDTH}": partial(_elapsed, _1960, _DAY),
}


def clock_of(display_format: str, calendar: Calendar) -> Clock | None:
    """None unless the format shows a date."""
    clocks = (clock for formats, clock in calendar.items() if re.fullmatch(formats, display_format))
    return next(clocks, None)


def as_dates(numbers: pl.Series, clock: Clock) -> pl.Series:
    """As text. pyreadstat's own conversion fails the file for one date that is out of range."""
    moments = clock(pl.first()).cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))
    text = as_text(numbers.to_frame().select(moments).to_series())
    return text.str.strip_suffix(".000").str.strip_suffix(" 00:00:00")
