"""Exact integer matrices: int64 where a bound proves it safe, Python's integers otherwise."""

from typing import Any, TypeAlias

import numpy as np
from flint import fmpz_mat
from numpy.typing import NDArray

from privclust.support.arrays import Ints

Exact: TypeAlias = NDArray[Any]


def largest(values: Exact) -> int:
    return max(int(values.max(initial=0)), -int(values.min(initial=0)))


def product_bound(most: int, matrix: Exact) -> int:
    """No partial sum of `product` passes this, for rows whose entries are within `most`."""
    return most * int(np.abs(matrix.astype(object)).sum(axis=1).max())


def product(rows: Exact, matrix: Exact) -> Exact:
    """`matrix` applied to each row."""
    if product_bound(max(1, largest(rows)), matrix) < 2**63:
        return np.asarray(rows.astype(np.int64, copy=False) @ matrix.T.astype(np.int64))
    return _array(fmpz_mat(rows.tolist()) * fmpz_mat(matrix.T.tolist()))


def inverse(matrix: Exact) -> tuple[Exact, int]:
    """Numerators, and their common positive denominator."""
    fractions: Any = fmpz_mat(matrix.tolist()).inv()
    numerators, denominator = fractions.numer_denom()
    return _array(numerators), int(denominator)


def wrapped(values: Exact) -> Ints:
    """Modulo 2⁶⁴, where unsigned arithmetic is exact."""
    return (values % 2**64 if values.dtype == object else values).astype(np.uint64)


def wrapped_inverse(matrix: Exact) -> Ints | None:
    """The inverse modulo 2⁶⁴ by Gauss-Jordan elimination, or None if the determinant is even."""
    size = len(matrix)
    work = np.hstack([wrapped(matrix), np.eye(size, dtype=np.uint64)])
    for j in range(size):
        if not len(odd := j + np.flatnonzero(work[j:, j] % 2)):
            return None
        work[[j, odd[0]]] = work[[odd[0], j]]
        pivot = work[j] * np.uint64(pow(int(work[j, j]), -1, 2**64))
        work -= np.outer(work[:, j], pivot)
        work[j] = pivot
    return work[:, size:]


def group_sums(rows: Exact, labels: Ints, groups: int) -> Exact:
    """Summed in halves of 32 bits, which cannot overflow. Rows labelled -1 are left out."""
    sums = np.zeros((2, rows.shape[1], groups + 1), rows.dtype)
    for j, column in enumerate(rows.T):
        np.add.at(sums[0, j], labels, column >> 32)
        np.add.at(sums[1, j], labels, column & (2**32 - 1))
    high, low = sums[:, :, :groups].astype(object)
    return np.asarray((high << 32) + low).T


def words_for(most: int) -> int:
    """How many 64-bit words hold a signed integer of this size."""
    return most.bit_length() // 64 + 1


def to_bytes(values: Exact, words: int) -> bytes:
    if words == 1:
        return values.astype("<i8").tobytes()
    return b"".join(v.to_bytes(8 * words, "little", signed=True) for v in values.ravel().tolist())


def from_bytes(data: bytes, words: int, width: int) -> Exact:
    if words == 1:
        return np.frombuffer(data, "<i8").reshape(-1, width)
    size = 8 * words
    parts = (data[start : start + size] for start in range(0, len(data), size))
    values = [int.from_bytes(part, "little", signed=True) for part in parts]
    return np.array(values, object).reshape(-1, width)


def _array(matrix: fmpz_mat) -> Exact:
    return np.array(list(map(int, matrix.entries())), object).reshape(-1, matrix.ncols())
