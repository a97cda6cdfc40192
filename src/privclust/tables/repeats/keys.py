"""Cells of any kind as floats that are equal where the cells are. A missing cell is NaN."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from privclust.engines import Blocks
from privclust.support.arrays import Floats
from privclust.tables.people.identifiers import to_identifiers
from privclust.tables.people.kernels import hash_text, mixed

Values: TypeAlias = pl.Series | NDArray[Any]
"""Text, or a frame's numbers. These are kept from Polars, which a forked process may lack."""

Load: TypeAlias = Callable[[Sequence[str]], list[Values]]
"""Gives the named columns of one block."""
Loads: TypeAlias = Callable[[Sequence[str]], Blocks[Load]]
"""Gives blocks that have the named columns."""

_EXACT = 2**52
_EXAMPLES = 200


def keys_of(cells: Values) -> Floats:
    """A number is its own key. That of text, or of a very long number, lies far below zero."""
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "iu":
            return np.fmod(cells.astype(np.int64), _EXACT).astype(np.float64)
        return np.where(np.isfinite(cells), cells, np.nan).astype(np.float64)
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count() and (numbers.abs() < _EXACT).all():
        return numbers.to_numpy()
    cells = to_identifiers(cells)
    own = cells.cast(pl.Float64, strict=False).to_numpy()
    hashed = -((hash_text(cells) >> np.uint64(12)).astype(np.float64) + _EXACT)
    keys = np.where(np.abs(own) < _EXACT, own, hashed)
    return np.where(cells.is_null().to_numpy(), np.nan, keys)


def are_text(keys: Floats) -> bool:
    return bool(2 * (keys <= -_EXACT).sum() > len(keys))


def lots(keys: Floats) -> Floats:
    """A number from 0 to 1 for each key. Those under a limit are a sample of values, not rows."""
    return np.asarray(mixed((keys + 0.0).view(np.uint64) + np.uint64(1)) / 2.0**64, np.float64)


def examples_of(cells: Values) -> list[str]:
    """The first few different cells, as text."""
    if isinstance(cells, np.ndarray):
        first = cells[np.isfinite(cells)][: 5 * _EXAMPLES].tolist()
    else:
        first = to_identifiers(cells.drop_nulls().head(5 * _EXAMPLES)).drop_nulls().to_list()
    return [str(cell).removesuffix(".0") for cell in list(dict.fromkeys(first))[:_EXAMPLES]]
