"""SPSS, Stata and SAS files. A cell's number is its code, and its text is the code's label."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from privclust.errors import TableError, needs_extra
from privclust.support.names import listed
from privclust.tables.cells.text import as_text, object_as_text
from privclust.tables.sources.snapshot import Batch, batch_rows, snapshot
from privclust.tables.sources.source import Source

with needs_extra("statistics", "Reading an SPSS, Stata or SAS file"):
    import pyreadstat

_SECOND, _DAY = 1_000, 86_400_000
_CHUNK_BATCHES = 4  # each read of a compressed file starts from its first row


@dataclass(frozen=True)
class _Program:
    epoch: date
    units: Mapping[str, int]
    """For each pattern of display formats that mean a date, the milliseconds in its unit."""


_SPSS = _Program(date(1582, 10, 14), {"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR": _SECOND})
_STATA = _Program(date(1960, 1, 1), {"%-?t[cC]": 1, "%-?t?d": _DAY})
_SAS = _Program(
    date(1960, 1, 1),
    {
        "DATETIME|DATEAMPM|MDYAMPM|NLDATM|DTDATE|(E|B|IS)8601D[TNZ]": _SECOND,
        "(NL|WEEK|WORD)?DAT[EX]|DDMMYY|MMDDYY|YYMM|MONYY|YYMON|(E|B|IS)8601DA": _DAY,
    },
)
_READERS: dict[str, tuple[Callable[..., Any], _Program]] = {
    "sav": (pyreadstat.read_sav, _SPSS),
    "por": (pyreadstat.read_por, _SPSS),
    "dta": (pyreadstat.read_dta, _STATA),
    "sas7bdat": (pyreadstat.read_sas7bdat, _SAS),
    "xpt": (pyreadstat.read_xport, _SAS),
}


@dataclass(frozen=True)
class _Variable:
    name: str
    is_text: bool
    unit: int | None
    epoch: date
    labels: Mapping[Any, str]

    @property
    def is_number(self) -> bool:
        return not self.is_text and self.unit is None

    def stored(self, cells: Any) -> pl.Series:
        if self.is_text:
            return pl.Series(list(cells), dtype=pl.String, strict=False)
        numbers = pl.Series(list(cells), dtype=pl.Float64, strict=False).fill_nan(None)
        if self.unit is None:
            return numbers
        # pyreadstat's own conversion fails the file for one date that is out of range.
        elapsed = numbers * self.unit + (self.epoch - date(1970, 1, 1)).days * _DAY
        times = as_text(elapsed.cast(pl.Int64, strict=False).cast(pl.Datetime("ms")))
        return times.str.strip_suffix(".000").str.strip_suffix(" 00:00:00")

    def text(self, stored: pl.Series) -> pl.Series:
        labels = {object_as_text(code): label for code, label in self.labels.items() if label}
        return as_text(stored).replace(labels)


def open_statistical(file: Path, kind: str, encoding: str | None) -> Source:
    reader, program = _READERS[kind]
    read = partial(reader, str(file), output_format="dict", disable_datetime_conversion=True)
    if encoding and kind != "por":
        read = partial(read, encoding=encoding)
    try:
        variables = list(_variables(file, read(metadataonly=True)[1], program))
        names, numeric = [v.name for v in variables], [v.is_number for v in variables]
        source = snapshot(file, names, numeric, _batches(read, variables))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise TableError(
            f"{file} is not a readable .{kind} file ({error}). Save it again, or name the "
            "encoding of its text with --encoding."
        ) from None
    if coded := [v.name for v in variables if v.is_number and v.labels]:
        notice = (
            f"Codes with value labels are read as numbers in {listed(coded)}, unless a schema "
            "gives the column categories, which then match the labels."
        )
        return replace(source, notices=(notice,))
    return source


def _variables(file: Path, metadata: Any, program: _Program) -> Iterator[_Variable]:
    catalog = _catalog(file) if program is _SAS else {}
    for name in metadata.column_names:
        shown = metadata.original_variable_types.get(name) or ""
        units = (unit for formats, unit in program.units.items() if re.match(formats, shown))
        own = metadata.variable_value_labels.get(name, {})
        labels = catalog.get(metadata.variable_to_label.get(name), own)
        is_text = metadata.readstat_variable_types[name] == "string"
        yield _Variable(name, is_text, next(units, None), program.epoch, labels)


def _catalog(file: Path) -> Any:
    """SAS keeps value labels in a file of their own."""
    for catalog in (file.with_suffix(".sas7bcat"), file.with_name("formats.sas7bcat")):
        if catalog.is_file():
            return pyreadstat.read_sas7bcat(str(catalog), output_format="dict")[1].value_labels
    return {}


def _batches(read: Callable[..., Any], variables: list[_Variable]) -> Iterator[Batch]:
    step = _CHUNK_BATCHES * batch_rows(len(variables))
    for start in count(0, step):
        cells, _ = read(row_offset=start, row_limit=step)
        stored = [variable.stored(cells.pop(variable.name)) for variable in variables]
        rows = len(stored[0]) if stored else 0
        if rows:
            yield Batch([v.text(c) for v, c in zip(variables, stored, strict=True)], stored)
        if rows < step:
            return
