"""Which columns hold dates or categories, by most cells of the first block. It is not protected."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from privclust.support.names import words_of
from privclust.tables.cells.categories import filled_text
from privclust.tables.cells.dates import look_like_dates
from privclust.tables.repeats.keys import Load, Loads, Values

DATES_INFERRED = "which columns of numbers are dates"
KINDS_INFERRED = "which columns are used, and which of them are numbers or categories"

_JUDGED_CELLS = 2_000
_MAJORITY = 0.9
_FEWEST_DATES = 3
_LEAST_DAY_NUMBER = 10_000  # below this, a column named like a date holds years or durations
_FEW_LEVELS, _CELLS_PER_LEVEL = 10, 5
_DATE_NAME = re.compile(
    r"(?!.*\b(to|since|from|until|per) .*date)((.* )?(date|datetime|timestamp)|date( .*)?)"
    r"|dob|birthdate"
)
_PERSONAL_NAME = re.compile(
    r"((first|last|given|family|middle|maiden|full|sur|fore) ?)?name|first|last|(.* )?address"
)


def dates_among(first: Loads, names: Sequence[str]) -> list[str]:
    """Those of these columns whose numbers are dates, such as 20250131."""
    return _among(_are_dates, first, names)


def categories_among(first: Loads, names: Sequence[str]) -> list[str]:
    """Those of these columns that have levels in common, unlike dates, names and free text."""
    return _among(_are_levels, first, names)


def _among(test: Callable[[str, Values], bool], first: Loads, names: Sequence[str]) -> list[str]:
    if not names:
        return []
    passed = first(names).run(partial(_passing, test, list(names)), "Looking at the columns")
    return [name for block in passed for name in block]


def _passing(test: Callable[[str, Values], bool], names: list[str], load: Load) -> list[str]:
    return [
        name
        for name, cells in zip(names, load(names), strict=True)
        if test(name, cells[:: 1 + len(cells) // _JUDGED_CELLS])
    ]


def _are_dates(name: str, cells: Values) -> bool:
    if isinstance(cells, pl.Series):
        cells = cells.str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
    numbers = cells[np.isfinite(cells) & (cells > 0)].astype(float)  # 0 and -1 stand for no date
    if _DATE_NAME.fullmatch(" ".join(words_of(name))):
        dated = numbers >= _LEAST_DAY_NUMBER  # a spreadsheet's days and a clock's seconds too
    else:
        # As 202501, 20250131, or that with a time of four or six digits.
        days = np.stack([numbers * 100 + 1, numbers, numbers // 1e4, numbers // 1e6])
        year, month, day = days // 10_000, days // 100 % 100, days % 100
        valid = (year >= 1900) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1)
        dated = (valid & (day <= 31)).any(axis=0) & (numbers % 1 == 0)
    return bool(dated.sum() >= max(_FEWEST_DATES, _MAJORITY * len(numbers)))


def _are_levels(name: str, cells: Values) -> bool:
    if _PERSONAL_NAME.fullmatch(" ".join(words_of(name))) or _are_dates(name, cells):
        return False
    filled = filled_text(pl.Series(cells).cast(pl.String)).drop_nulls()
    most = max(len(filled) / _CELLS_PER_LEVEL, min(_FEW_LEVELS, len(filled) / 2))
    return 0 < filled.n_unique() <= most and not look_like_dates(filled)
