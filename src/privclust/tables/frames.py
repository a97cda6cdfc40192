"""Tables from what Python's users hold: arrays, data frames and paths."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from os import PathLike, fspath
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse

from privclust.engines import Blocks, Engine
from privclust.engines.threads import Threads
from privclust.errors import ParameterError, TableError
from privclust.schema.columns import Columns, NumberColumn, by_kind, holds_numbers
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats
from privclust.support.forks import check_polars_runs, spare_openmp
from privclust.support.names import tidy, unnamed
from privclust.support.units import Sets
from privclust.tables.assembly import Opened, TableRows, check_declared
from privclust.tables.cells.checking import check
from privclust.tables.cells.numbers import Style
from privclust.tables.cells.rows import Reader
from privclust.tables.cells.selection import (
    LIST_CELLS,
    block_rows,
    check_no_aggregates,
    check_width,
    sources_in,
)
from privclust.tables.cells.series import is_instance, is_number, listed_cells, to_series
from privclust.tables.layout.marks import pinned_decimal
from privclust.tables.options import CHOSEN, NAMES, ReadOptions
from privclust.tables.people.grouping import Input
from privclust.tables.people.identifiers import locate_person
from privclust.tables.people.units import with_units
from privclust.tables.read import open_table
from privclust.tables.repeats.keys import Values
from privclust.tables.repeats.search import RepeatSearch
from privclust.tables.sources.advice import advising
from privclust.tables.sources.partitioned import empty_like, is_partitioned, partitions
from privclust.tables.sources.source import ReadAs
from privclust.tables.sources.streams import collected
from privclust.tables.table import Table

SPARSE = "items"
"""The name of a sparse matrix, as a column whose items are its column numbers."""
_COMPLEX = "Complex data not supported. Pass the real and imaginary parts as separate columns."
_NEVER_PEOPLE = "mMc"  # NumPy's kinds for durations, times and complex numbers
_DTYPES = "the frame's dtypes"
"""One cell can change a dtype, and with it how the other cells read."""


@dataclass(frozen=True)
class _Rows:
    """Part of an array or a frame, which gives its cells as part of a file does."""

    positions: dict[str, int]
    part: Any

    def load(self, names: Sequence[str], read_as: ReadAs) -> pl.DataFrame:
        window = getattr(self.part, "iloc", self.part)
        return pl.DataFrame({n: to_series(window[:, self.positions[n]], read_as) for n in names})


@dataclass(frozen=True)
class _Searched:
    """Part of a frame, as the search for repeated people reads it."""

    columns: dict[str, int]
    index_levels: dict[str, int]
    part: Any

    def __call__(self, names: Sequence[str]) -> list[Values]:
        return [_values(self._cells(name)) for name in names]

    def _cells(self, name: str) -> Any:
        if name in self.index_levels:
            return self.part.index.get_level_values(self.index_levels[name]).to_series()
        return getattr(self.part, "iloc", self.part)[:, self.columns[name]]


def _values(cells: Any) -> Values:
    """NumPy's own numbers as they are, and the rest as text."""
    if isinstance(cells.dtype, np.dtype) and is_number(cells.dtype):
        return np.asarray(cells)
    check_polars_runs()
    return to_series(cells, ReadAs.TEXT)


def as_table(
    data: Any,
    schema: Schema | None = None,
    engine: Engine | None = None,
    tables: Mapping[str, Any] | None = None,
) -> Table:
    """A table over an array, or a pandas, Polars or Dask frame. No cell can fail it.

    `tables` has a frame for each of the schema's further tables. A path is read as the command line
    would read it, and then `tables` has paths.

    >>> list(as_table([[1.5, 2.0], [3.0, None]]).columns)
    ['column_1', 'column_2']
    """
    spare_openmp()
    if isinstance(data, Table):
        return data
    if not isinstance(tables, Mapping | None):
        raise ParameterError('tables must hold frames by name, as in {"visits": frame}.')
    if any(is_path(each) != is_path(data) for each in (tables or {}).values()):
        raise ParameterError(
            "Give the table and its further tables all as paths, or all as frames."
        )
    if is_path(data):
        further = {name: fspath(path) for name, path in (tables or {}).items()}
        with advising(None):
            options = ReadOptions(schema, further=further)
            return open_table(fspath(data), options, engine, CHOSEN).table()
    schema = schema or Schema()
    if issparse(data) and by_kind(schema.columns).sets:
        sets = Sets(data != 0)
        data = listed_cells(pl.Series(sets.indices), np.diff(sets.indptr)).to_frame(SPARSE)
    sample, parts = _open(data, engine)
    check_declared(tables or (), schema.tables)
    if not hasattr(sample, "columns"):
        table = _by_position(parts, sample, schema)
        typed = not isinstance(data, list | tuple)  # whose cells stay as they are
        return replace(table, inferred=("the array's dtype",) if typed else ())

    names = tidy(map(str, sample.columns))
    if is_instance(sample, "polars", "DataFrame"):
        kinds = ["f" if is_number(t) else "O" for t in sample.dtypes]
    else:
        kinds = [dtype.kind for dtype in sample.dtypes]
    if list(sample.columns) == list(range(len(kinds))):
        if schema.columns:
            _check_real(kinds)
            table = _by_position(parts, sample, schema)
            repeats = None if schema.states_unit else _repeat_search(data, sample, parts, {})
            return replace(table, repeats=repeats)
        names = unnamed(len(kinds))
    _check_shape(sample.shape)
    searched = {name: at for at, name in enumerate(names) if kinds[at] not in _NEVER_PEOPLE}
    search = _repeat_search(data, sample, parts, searched)
    return _Frame(parts, sample, names, kinds, tables or {}, ReadOptions(schema), search).table()


def _repeat_search(
    data: Any, sample: Any, parts: Blocks[Any], columns: dict[str, int]
) -> RepeatSearch:
    """Over these columns and the named levels of the index. An unnamed level numbers rows."""
    levels = {
        str(name): at
        for at, name in enumerate(sample.index.names if hasattr(sample, "iloc") else ())
        if name is not None and str(name) not in columns
        if sample.index[:0].get_level_values(at).dtype.kind not in _NEVER_PEOPLE
    }
    head = data.partitions[0] if is_partitioned(data) else sample.head(block_rows(sample.shape[1]))
    _, first = _open(head, parts.engine)
    load = partial(_Searched, columns, levels)
    names = [*levels, *columns]
    return RepeatSearch(names, lambda _: first.map(load), lambda _: parts.map(load), list(levels))


def is_path(data: Any) -> bool:
    return isinstance(data, str | PathLike)


def _open(data: Any, engine: Engine | None) -> tuple[Any, Blocks[Any]]:
    """Something with the data's columns and types, and its parts."""
    if is_partitioned(data):
        return _checked(empty_like(data)), partitions(data, engine)
    sample = _checked(data)
    return sample, (engine or Threads()).blocks(_parts(sample))


def header_of(data: Any, schema: Schema | None = None) -> tuple[Sequence[str] | None, int]:
    """The names of the columns, unless a schema would take them by position; and their number."""
    if isinstance(data, Table):
        return list(data.columns), len(data.columns)
    if issparse(data):
        return [SPARSE], data.shape[1]
    if is_path(data):
        with advising(None):
            names = open_table(fspath(data), ReadOptions(schema), use=NAMES).names
        return names, len(names)
    sample = _checked(empty_like(data) if is_partitioned(data) else data)
    width = sample.shape[1]
    if list(getattr(sample, "columns", range(width))) == list(range(width)):
        return None, width
    return tidy(map(str, sample.columns)), width


def _checked(data: Any) -> Any:
    data = collected(data)
    is_frame = any(is_instance(data, library, "DataFrame") for library in ("pandas", "polars"))
    return data if is_frame else _as_array(data)


def _check_real(kinds: Iterable[str]) -> None:
    if "c" in kinds:
        raise TableError(_COMPLEX)


def _as_array(data: Any) -> Any:
    if issparse(data):
        raise TableError("Sparse data is not supported. Convert it with `.toarray()`.")
    if is_instance(data, "polars", "LazyFrame"):
        raise TableError("A lazy frame is not supported. Convert it with `.collect()`.")
    if is_instance(data, "numpy.ma", "MaskedArray"):
        return data if data.ndim == 2 and data.dtype.kind != "c" else _as_array(data.data)
    try:
        # Cells of a list stay objects, as one text cell would turn all the others into text.
        array = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    except (TypeError, ValueError) as error:
        raise TableError(f"Expected an array or a data frame: {error}") from None
    _check_real([array.dtype.kind])
    if array.ndim != 2:
        raise TableError(
            f"Expected a 2D array with rows of one length, got a {array.ndim}D array instead. "
            "Reshape your data with `.reshape(-1, 1)` if it has a single column."
        )
    return array


def _check_shape(shape: tuple[int, int]) -> None:
    check_width(shape[1])
    if shape[1] == 0:
        raise TableError(
            f"The table has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )


def _by_position(parts: Blocks[Any], sample: Any, schema: Schema) -> Table:
    _check_shape(sample.shape)
    if schema.person is not None:
        raise TableError(
            f"Columns without names cannot say which is the person column {schema.person!r}. "
            "Pass a data frame that has it."
        )
    width = sample.shape[1]
    columns = schema.columns or dict.fromkeys(unnamed(width), NumberColumn())
    if len(columns) != width:
        raise TableError(
            f"X has {width} features, but privclust is expecting {len(columns)} features as "
            "input. Pass the declared columns in order, or a data frame with their names."
        )
    check_no_aggregates(columns)
    if schema.cohort or any(column.source or column.consulted for column in columns.values()):
        raise TableError(
            "`from`, `where`, `event` and a cohort need columns with names. Pass a data frame."
        )
    table, rows = _read(parts, sample, list(columns), columns, schema)
    return table if rows is None else with_units(table, {None: rows})


@dataclass(frozen=True)
class _Frame(Opened):
    by_stored_type = "which columns are numeric, from their dtypes"
    parts: Blocks[Any]
    sample: Any
    own_names: tuple[str, ...]
    kinds: Sequence[str]
    """NumPy's letter for each column's type."""
    further: Mapping[str, Any]
    options: ReadOptions
    search: RepeatSearch

    @property
    def names(self) -> tuple[str, ...]:
        return self.own_names

    def stored_numeric(self) -> set[int]:
        return {at for at, kind in enumerate(self.kinds) if kind in "biufc"}

    def read(self, columns: Columns | None) -> TableRows:
        assert columns
        used = (name for name, _ in sources_in(self.names, columns) if name)
        _check_real(self.kinds[self.names.index(name)] for name in used)
        return _read(self.parts, self.sample, self.names, columns, self.schema)

    def read_further(self, name: str, schema: Schema, columns: Columns) -> TableRows:
        if name not in self.further:
            raise ParameterError(f"The table {name!r} is needed. Pass tables={{{name!r}: frame}}.")
        sample, parts = _open(self.further[name], self.parts.engine)
        if not hasattr(sample, "columns"):
            raise TableError("Its columns have no names. Pass a data frame.")
        return _read(parts, sample, tidy(map(str, sample.columns)), columns, schema)


def _read(
    parts: Blocks[Any], sample: Any, names: Sequence[str], columns: Columns, schema: Schema
) -> TableRows:
    """The rows of one frame. Plain numbers are units already, and so are no input to more work."""
    person = None if schema.person is None else names[locate_person(schema.person, names)]
    # Nothing is inferred, so that no cell decides how another reads.
    style = Style(pinned_decimal(schema.layout) or ".", schema.layout.thousands or "")
    reader = Reader(sources_in(names, columns), person, style, schema.as_of)
    positions = {name: at for at, name in enumerate(names)}
    rows = parts.map(partial(_Rows, positions))
    plain = all(holds_numbers(column) and not column.consulted for column in columns.values())
    if plain and not schema.survey and not person and not schema.rows_per_person:
        places = [positions[name] for name, _ in reader.columns]
        if all(map(is_number, _dtypes(sample, places))):
            if not _numpy_converts(reader, places, sample):
                check_polars_runs()
            # With no cell to tell the holder of, the checking pass is spared.
            blocks = rows.map(partial(_numbers, reader, places))
            return TableRows(Table(dict(columns), blocks, (_DTYPES,), schema=schema), None)

    check_polars_runs()
    checked = check(rows, reader, schema)
    marks = "`decimal` and `thousands` in the schema's layout"
    notices = checked.cell_notices(dict(enumerate(columns)), marks)
    blocks = checked.blocks.map(attrgetter("values"))
    table = Table(dict(columns), blocks, (_DTYPES,), notices, person=person, schema=schema)
    return TableRows(table, Input.of(columns, checked, style.decimal))


def _dtypes(part: Any, positions: Iterable[int]) -> list[Any]:
    if not hasattr(part, "columns"):
        return [part.dtype]
    dtypes = list(part.dtypes)
    return [dtypes[at] for at in positions]


def _numbers(reader: Reader, positions: list[int], rows: _Rows) -> Floats:
    """Cells that need no reading are only converted, and float64 arrays are not even copied."""
    part = rows.part
    if _numpy_converts(reader, positions, part):
        with np.errstate(over="ignore", invalid="ignore"):  # a warning would tell of one cell
            if type(part) is np.ndarray:
                return np.asarray(part, np.float64)
            return np.array(part.iloc[:, positions].to_numpy(np.float64), order="C")
    if isinstance(part, pl.DataFrame) and not any(column.missing for _, column in reader.columns):
        cells = {str(at): part[:, place] for at, place in enumerate(positions)}
        return pl.DataFrame(cells).cast(pl.Float64).to_numpy(order="c", writable=True)
    return reader(rows).values


def _numpy_converts(reader: Reader, positions: list[int], part: Any) -> bool:
    return (
        (type(part) is np.ndarray or hasattr(part, "iloc"))
        and not any(column.missing for _, column in reader.columns)
        and all(isinstance(t, np.dtype) and is_number(t) for t in _dtypes(part, positions))
    )


def _parts(rows: Any) -> list[Any]:
    types = rows.dtypes if isinstance(rows, pl.DataFrame) else ()
    step = block_rows(rows.shape[1] + LIST_CELLS * sum(each.is_nested() for each in types))
    window = getattr(rows, "iloc", rows)
    return [window[start : start + step] for start in range(0, max(1, len(rows)), step)]
