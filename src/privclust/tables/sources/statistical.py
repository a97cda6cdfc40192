"""SPSS, Stata and SAS files. A cell's number is its code, and its text is the code's label."""

import codecs
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from privclust.errors import TableError, needs_extra
from privclust.tables.cells.series import widened
from privclust.tables.cells.text import as_text
from privclust.tables.sources.calendars import SAS, SPSS, STATA, Calendar, Clock, as_dates, clock_of
from privclust.tables.sources.snapshot import Batch, Fetchable, Fetched, Field, batch_rows
from privclust.tables.sources.unchanged import Stamp

with needs_extra("statistics", "Reading an SPSS, Stata or SAS file"):
    import pyreadstat

_CHUNK_BATCHES = 4  # each read of a compressed file starts from its first row
_READERS: dict[str, tuple[Callable[..., Any], Calendar]] = {
    "sav": (pyreadstat.read_sav, SPSS),
    "por": (pyreadstat.read_por, SPSS),
    "dta": (pyreadstat.read_dta, STATA),
    "sas7bdat": (pyreadstat.read_sas7bdat, SAS),
    "xpt": (pyreadstat.read_xport, SAS),
}


@dataclass(frozen=True)
class _Variable:
    name: str
    storage: str
    clock: Clock | None
    labels: Mapping[str, str]

    @property
    def field(self) -> Field:
        return Field(self.name, self.storage != "string" and self.clock is None, self.labels)

    def stored(self, cells: Any) -> pl.Series:
        if self.storage == "string":
            return pl.Series(list(cells), dtype=pl.String, strict=False)
        numbers = pl.Series(list(cells), dtype=pl.Float64, strict=False).fill_nan(None)
        if self.clock:
            return as_dates(numbers, self.clock)
        return widened(numbers.cast(pl.Float32)) if self.storage == "float" else numbers


def open_statistical(file: Path, kind: str, encoding: str | None) -> Fetchable:
    reader, calendar = _READERS[kind]
    settings: dict[str, Any] = {"output_format": "dict"}
    if encoding and kind != "por":
        settings["encoding"] = codecs.lookup(encoding).name  # iconv knows no "latin-1"
    read = partial(reader, str(file), disable_datetime_conversion=True, **settings)
    stamp = Stamp.of(file)
    with _reading(file, kind):
        catalog = _catalog(file, settings) if calendar is SAS else {}
        variables = {v.name: v for v in _variables(read(metadataonly=True)[1], calendar, catalog)}

    def batches(fields: Sequence[Field], most: int | None) -> Iterator[Batch]:
        with _reading(file, kind), stamp.unchanged():
            yield from _batches(read, [variables[each.name] for each in fields], most)

    return Fetchable(file, [each.field for each in variables.values()], batches)


@contextmanager
def _reading(file: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        other = " as .sav" if kind == "por" else ", or name its text's encoding with --encoding"
        raise TableError(
            f"{file} is not a readable .{kind} file ({error}). Save it again{other}."
        ) from None


def _variables(metadata: Any, calendar: Calendar, catalog: Any) -> Iterator[_Variable]:
    for name in metadata.column_names:
        storage = metadata.readstat_variable_types[name]
        shown = metadata.original_variable_types.get(name) or ""
        clock = None if storage == "string" else clock_of(shown, calendar)
        own = metadata.variable_value_labels.get(name, {})
        labels = {} if clock else catalog.get(metadata.variable_to_label.get(name), own)
        yield _Variable(name, storage, clock, _by_text(labels, storage))


def _by_text(labels: Mapping[Any, str], storage: str) -> dict[str, str]:
    """The labels of codes such as Stata's `.a` are dropped, as those cells are missing."""
    dtype = pl.String if storage == "string" else pl.Float64
    codes = as_text(pl.Series(list(labels), dtype=dtype, strict=False))
    return {c: label for c, label in zip(codes, labels.values(), strict=True) if c and label}


def _catalog(file: Path, settings: Mapping[str, Any]) -> Any:
    """SAS keeps value labels in a file of their own."""
    for catalog in (file.with_suffix(".sas7bcat"), file.with_name("formats.sas7bcat")):
        if catalog.is_file():
            return pyreadstat.read_sas7bcat(str(catalog), **settings)[1].value_labels
    return {}


def _batches(
    read: Callable[..., Any], variables: list[_Variable], most: int | None
) -> Iterator[Batch]:
    step = _CHUNK_BATCHES * batch_rows(len(variables))
    for start in range(0, most, step) if most else count(0, step):
        limit = min(step, most - start) if most else step
        cells, _ = read(usecols=[v.name for v in variables], row_offset=start, row_limit=limit)
        columns = [Fetched(each.stored(cells.pop(each.name))) for each in variables]
        if rows := len(columns[0].stored):
            yield Batch(columns)
        if rows < step:
            return
