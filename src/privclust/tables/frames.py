"""Tables from arrays and data frames."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from privclust.engines import Blocks, Engine
from privclust.engines.threads import Threads
from privclust.errors import TableError
from privclust.tables.columns.categories import to_places, undeclared_notices
from privclust.tables.columns.cells import columns_of, is_instance, to_block, to_text
from privclust.tables.columns.identifiers import (
    locate_person,
    may_name_people,
    repeat_notices,
    to_identifiers,
)
from privclust.tables.columns.people import Rows, by_person
from privclust.tables.columns.selection import (
    Selection,
    block_rows,
    check_no_aggregates,
    check_width,
    select_named,
    select_numeric,
)
from privclust.tables.names import tidy, unnamed
from privclust.tables.schema import Column, NumberColumn, Schema
from privclust.tables.sources.partitioned import empty_like, is_partitioned, partitions
from privclust.tables.table import Table

_COMPLEX = "Complex data not supported. Pass the real and imaginary parts as separate columns."


def as_table(data: Any, schema: Schema | None = None, engine: Engine | None = None) -> Table:
    """A table over an array, or a pandas, Polars or Dask frame. No cell can fail it.

    >>> list(as_table([[1.5, 2.0], [3.0, None]]).columns)
    ['column_1', 'column_2']
    """
    if isinstance(data, Table):
        return data
    if is_partitioned(data):
        sample = _checked(empty_like(data))
        parts = partitions(data, engine)
    else:
        sample = _checked(data)
        parts = (engine or Threads()).blocks(_parts(sample))
    if not hasattr(sample, "columns"):
        return _table(parts, _by_position(sample.shape, schema))

    names = tidy(map(str, sample.columns))
    if is_instance(sample, "polars", "DataFrame"):
        kinds = ["f" if t.is_numeric() or t.to_python() is bool else "O" for t in sample.dtypes]
    else:
        kinds = [dtype.kind for dtype in sample.dtypes]
    if list(sample.columns) == list(range(len(kinds))):
        if schema and schema.columns:
            _check_real(kinds)
            return _table(parts, _by_position(sample.shape, schema))
        names = unnamed(len(kinds))
    _check_shape(sample.shape)
    return _by_name(parts, names, kinds, schema)


def _checked(data: Any) -> Any:
    is_frame = any(is_instance(data, library, "DataFrame") for library in ("pandas", "polars"))
    return data if is_frame else _as_array(data)


def _check_real(kinds: Iterable[str]) -> None:
    if "c" in kinds:
        raise TableError(_COMPLEX)


def _as_array(data: Any) -> Any:
    if any(is_instance(data, "scipy.sparse", name) for name in ("spmatrix", "sparray")):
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


def _by_position(shape: tuple[int, int], schema: Schema | None) -> Selection:
    _check_shape(shape)
    if schema and schema.person is not None:
        raise TableError(
            f"Columns without names cannot say which is the person column {schema.person!r}. "
            "Pass a data frame that has it."
        )
    width = shape[1]
    columns = (schema and schema.columns) or dict.fromkeys(unnamed(width), NumberColumn())
    if len(columns) != width:
        raise TableError(
            f"X has {width} features, but privclust is expecting {len(columns)} features as "
            "input. Pass the declared columns in order, or a data frame with their names."
        )
    check_no_aggregates(columns)
    return Selection(dict(columns), tuple(range(width)))


def _by_name(
    parts: Blocks[Any], names: Sequence[str], kinds: Sequence[str], schema: Schema | None
) -> Table:
    person = None if not schema or schema.person is None else locate_person(schema.person, names)
    selection = select_named(names, schema, person=person)
    # One cell can change a dtype, and with it how the other cells read.
    inferred = (
        ("the frame's dtypes",) if selection else ("which columns are numeric, from their dtypes",)
    )
    numeric = {at for at, kind in enumerate(kinds) if kind in "biufc"}
    selection = selection or select_numeric(
        names, numeric, () if person is None else [names[person]]
    )
    columns = tuple(selection.columns.values())
    stored = [at for at, c in zip(selection.positions, columns, strict=True) if not c.is_count]
    _check_real(kinds[at] for at in stored)
    rows = parts.map(partial(_select, stored if person is None else [*stored, person]))
    table = replace(_table(rows, selection), inferred=inferred)
    if person is not None:
        sizes = list(parts.run(len, "Reading"))
        return by_person(table, names[person], rows.map(partial(_with_identifiers, columns)), sizes)
    if suspects := {at: name for at, name in enumerate(names) if may_name_people(name)}:
        found = parts.run(partial(_repeat_notices, suspects), "Reading")
        return replace(table, notices=(*table.notices, *next(filter(None, found), ())))
    return table


def _table(parts: Blocks[Any], selection: Selection) -> Table:
    """`parts` have the selected columns first and in order, other than the counts."""
    stored = {name: column for name, column in selection.columns.items() if not column.is_count}
    notices = selection.notices
    if any(column.categories for column in stored.values()):
        counts = parts.run(partial(_undeclared, tuple(stored.values())), "Reading")
        notices += undeclared_notices(zip(stored, np.sum(list(counts), axis=0), strict=True))
    blocks = parts.map(partial(to_block, tuple(selection.columns.values())))
    return Table(selection.columns, blocks, notices=notices)


def _select(positions: list[int], part: Any) -> Any:
    return getattr(part, "iloc", part)[:, positions]


def _repeat_notices(suspects: dict[int, str], part: Any) -> tuple[str, ...]:
    columns = zip(columns_of(_select(list(suspects), part)), suspects.values(), strict=True)
    return repeat_notices(to_text(cells).alias(name) for cells, name in columns)


def _parts(rows: Any) -> list[Any]:
    step = block_rows(rows.shape[1])
    window = getattr(rows, "iloc", rows)
    return [window[start : start + step] for start in range(0, max(1, len(rows)), step)]


def _undeclared(columns: Sequence[Column], part: Any) -> list[int]:
    pairs = zip(columns, columns_of(part), strict=False)
    return [to_places(to_text(cells), c)[1] if c.categories else 0 for c, cells in pairs]


def _with_identifiers(columns: Sequence[Column], part: Any) -> Rows:
    return Rows(to_identifiers(to_text(columns_of(part)[-1])), to_block(columns, part))
