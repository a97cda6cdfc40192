"""Cells to directions, in whole numbers, so that a person's add up alike in any order."""

import numpy as np
import polars as pl

from privclust.support.arrays import Floats, Ints
from privclust.tables.cells.items import written_lists
from privclust.tables.people.kernels import mixed

_LENGTH = 2**14


def to_vectors(cells: pl.Series, width: int) -> Ints:
    """Zeros for a cell that is not a list of so many numbers."""
    lists = cells if cells.dtype == pl.List else written_lists(cells)
    if cells.dtype == pl.List(pl.String):  # among objects, a written list is a list of one
        lists = written_lists(cells.list.first()).zip_with(cells.list.len() == 1, cells)
    fitting = (lists.list.len() == width).fill_null(False)
    flat = lists.filter(fitting).explode(empty_as_null=False, keep_nulls=False)
    values = np.zeros((len(cells), width))
    # In single precision, a float and its text give the same number.
    numbers = flat.cast(pl.Float64, strict=False).cast(pl.Float32)
    values[fitting.to_numpy()] = numbers.to_numpy().reshape(-1, width)
    return as_directions(values)


def as_directions(values: Floats) -> Ints:
    with np.errstate(all="ignore"):
        directions = values / np.linalg.norm(values, axis=1, keepdims=True)
    directions[~np.isfinite(directions).all(axis=1)] = 0
    return np.asarray(np.rint(directions * _LENGTH), np.int16)


def vector_hashes(vectors: Ints) -> Floats:
    """A number for each; NaN for one of zeros."""
    places = np.arange(1, vectors.shape[1] + 1, dtype=np.uint64)
    factors = (mixed(places) >> np.uint64(36)).astype(np.int64)
    return np.where(vectors.any(axis=1), vectors @ factors, np.nan)
