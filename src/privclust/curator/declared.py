"""An estimator's `bounds` argument, applied to its data."""

from dataclasses import replace
from typing import Any

import numpy as np

from privclust.errors import ParameterError
from privclust.tables.frames import as_table
from privclust.tables.schema import Schema
from privclust.tables.table import Table


def declared_table(data: Any, bounds: Any) -> Table:
    """`bounds` is None, a Schema, or a pair of numbers or of sequences with one for each column."""
    if bounds is None or isinstance(bounds, Schema):
        return as_table(data, bounds)
    table = as_table(data)
    names = [name for name, column in table.columns.items() if not column.categories]
    width = len(names)
    try:
        lower, upper = (np.broadcast_to(np.asarray(side, float), width) for side in bounds)
    except (TypeError, ValueError):
        raise ParameterError(
            "bounds must be None, a Schema, or (lower, upper), where each side is one number or "
            f"has a number for each of the {width} columns in use."
        ) from None
    columns = dict(table.columns)
    for name, low, high in zip(names, lower.tolist(), upper.tolist(), strict=True):
        if not np.isfinite(high - low):
            raise ParameterError(
                f"The bounds of {name!r} must span a finite range, not ({low}, {high})."
            )
        if low > high:
            raise ParameterError(f"The bounds of {name!r} are reversed. Give ({high:g}, {low:g}).")
        columns[name] = table.columns[name].model_copy(update={"bounds": (low, high)})
    return replace(table, columns=columns)
