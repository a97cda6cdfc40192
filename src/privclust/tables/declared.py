"""An estimator's `schema`, `person` and `bounds`, applied to its data."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse

from privclust.errors import ParameterError
from privclust.schema.columns import MAX_ITEMS, ItemsColumn, by_kind
from privclust.schema.schema import Schema
from privclust.support.names import locate
from privclust.tables.frames import SPARSE, as_table
from privclust.tables.repeats.refusal import check_unit, check_unit_for_discovery
from privclust.tables.table import Table


def declared_table(
    data: Any,
    bounds: Any,
    schema: Any = None,
    person: str | Literal[False] | None = None,
    tables: Mapping[str, Any] | None = None,
) -> Table:
    """`bounds` is None, a Schema, pairs by name, or two numbers or sequences: (lower, upper)."""
    if isinstance(bounds, Schema):
        if schema is not None:
            raise ParameterError("Both `schema` and `bounds` hold a schema. Drop one.")
        schema, bounds = bounds, None
    schema = as_schema(schema, person)
    if issparse(data) and not schema.columns:
        schema = schema.model_copy(update={"columns": {SPARSE: _column_numbers(data)}})
    table = check_unit(as_table(data, schema, tables=tables))
    check_unit_for_discovery(table)
    if bounds is None:
        return table
    if not isinstance(bounds, Mapping):
        bounds = _by_name(bounds, list(by_kind(table.columns).numbers))
    return with_bounds(table, {str(name): _checked(name, pair) for name, pair in bounds.items()})


def as_schema(given: Any, person: object = None) -> Schema:
    """From a Schema, its file's path, its settings, or None. `person` overrides its own."""
    if person is False or isinstance(person, str):
        return as_schema(given).with_person(person)
    if person is not None:
        raise ParameterError(
            "person must be the name of a column, or False if each row is a different person, "
            f"not {person!r}."
        )
    if isinstance(given, Schema):
        return given
    if isinstance(given, str | PathLike):
        return Schema.load(Path(given))
    if not isinstance(given, Mapping | None):
        raise ParameterError(f"schema must be a Schema, a path or a dict, not {given!r}.")
    return Schema(**{str(key): value for key, value in (given or {}).items()})


def with_bounds(table: Table, declared: Mapping[Any, tuple[float, float]]) -> Table:
    """The table with these bounds in place of its schema's. None names all the other columns."""
    names = list(table.columns)
    numeric = by_kind(table.columns).numbers
    chosen = dict.fromkeys(numeric, declared[None]) if None in declared else {}
    for name, bounds in declared.items():
        if name is not None:
            (place,) = locate([name], names, "clustered column")
            if names[place] not in numeric:
                raise ParameterError(
                    f"{name!r} is no number, and so has no bounds. Drop its bounds."
                )
            chosen[names[place]] = bounds
    changed = {
        name: table.columns[name].model_copy(update={"bounds": bounds})
        for name, bounds in chosen.items()
    }
    return replace(table, columns=table.columns | changed)


def _column_numbers(matrix: Any) -> ItemsColumn:
    if (width := matrix.shape[-1]) > MAX_ITEMS or matrix.ndim != 2:
        raise ParameterError(
            f"A sparse matrix has two dimensions, and up to {MAX_ITEMS:,} columns. For more, pass "
            f'schema={{"person": False, "columns": {{"{SPARSE}": {{"items": "discover"}}}}}}.'
        )
    return ItemsColumn(items=tuple(map(str, range(width))))


def _by_name(bounds: Any, names: list[str]) -> dict[str, tuple[float, float]]:
    pairs = (
        "bounds looks like a pair for each column, but is read as (all lower bounds, all upper "
        "bounds). Give it so, or as a dict of pairs by name."
    )
    try:
        lower, upper = (np.broadcast_to(np.asarray(side, float), len(names)) for side in bounds)
    except (TypeError, ValueError):
        raise ParameterError(
            pairs
            if _rising_pairs(bounds, len(names))
            else "bounds must be None, a Schema, a dict of pairs by name, or (lower, upper), where "
            f"each side is one number or has a number for each of the {len(names)} columns in use."
        ) from None
    # Two pairs can be read either way, unless one way leaves a column no range.
    empty = lower >= upper if isinstance(bounds, list) else lower > upper
    if empty.any() and _rising_pairs(bounds, len(names)):
        raise ParameterError(pairs)
    return dict(zip(names, zip(lower.tolist(), upper.tolist(), strict=True), strict=True))


def _rising_pairs(bounds: Any, count: int) -> bool:
    try:
        return len(bounds) == count and all(float(low) < float(high) for low, high in bounds)
    except (TypeError, ValueError):
        return False


def _checked(name: object, pair: Any) -> tuple[float, float]:
    try:
        low, high = map(float, pair)
    except (TypeError, ValueError):
        raise ParameterError(f"The bounds of {name!r} must be two numbers, not {pair!r}.") from None
    if not np.isfinite(high - low):
        raise ParameterError(f"The bounds of {name!r} must span a finite range, not {low, high}.")
    if low > high:
        raise ParameterError(f"The bounds of {name!r} are reversed. Give ({high:g}, {low:g}).")
    return low, high
