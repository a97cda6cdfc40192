"""The owner's lattice: key generation, the noise, and Babai's decryption."""

import math
import secrets
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from privclust.cloud.ppcm.integers import Exact, inverse, product, wrapped_inverse
from privclust.cloud.ppcm.lattice import PublicKey
from privclust.support.arrays import Ints

_SYSTEM = secrets.SystemRandom()


@dataclass(frozen=True)
class PrivateKey:
    basis: Exact
    """V, whose columns are nearly orthogonal."""
    unmixing: Exact
    """U⁻¹, where the public basis is V·U."""
    public: PublicKey
    most_noise: int
    """The largest τ that Babai's rounding removes."""

    def noise(self, randomness: bytes) -> Ints:
        """A non-zero τ from every eight bytes."""
        draws = (np.frombuffer(randomness, "<u8") % (2 * self.most_noise)).astype(np.int64)
        return np.asarray(draws - self.most_noise + (draws >= self.most_noise))

    def decrypt(self, rows: Exact) -> Ints:
        """c = U⁻¹·round(V⁻¹·s)."""
        numerators, denominator = self._inverse
        scaled = product(rows[:, :-1], numerators).astype(object)
        nearest = (2 * scaled + denominator) // (2 * denominator)
        return product(nearest, self.unmixing)

    @cached_property
    def _inverse(self) -> tuple[Exact, int]:
        return inverse(self.basis)


def new_key(width: int, size: int, threshold: float) -> PrivateKey:
    basis = _good_basis(width, size, threshold)
    mixing, unmixing = _unimodular(width)
    numerators, denominator = inverse(basis)
    most_noise = 0
    while most_noise < 1:
        direction = _uniform(width, 1, size // 10) * (2 * _uniform(width, 0, 1) - 1)
        hashing = _uniform(width, -9, 9)
        # Odd, so never zero, and invertible modulo 2⁶⁴.
        if hashing @ direction % 2:
            most_noise = (denominator - 1) // (2 * np.abs(numerators @ direction).max())
    public = PublicKey(np.vstack([product(basis, mixing.T), direction, hashing]))
    return PrivateKey(basis, unmixing, public, most_noise)


def hadamard_ratio(basis: Exact) -> float:
    """1 for orthogonal columns, and near 0 for nearly parallel ones."""
    columns = basis.astype(np.float64)
    columns /= np.linalg.norm(columns, axis=0)
    return math.exp(np.linalg.slogdet(columns)[1] / len(basis))


def _good_basis(width: int, size: int, threshold: float) -> Exact:
    """Uniform matrices almost never pass the test from eight columns, so add a diagonal."""
    diagonal = math.ceil(2 * size * math.sqrt(width))
    while True:
        basis = _uniform(width**2, -size, size).reshape(width, width)
        basis[np.diag_indices(width)] += diagonal
        if hadamard_ratio(basis) <= threshold:
            diagonal += diagonal // 4
        elif wrapped_inverse(basis) is not None:
            return basis


def _unimodular(width: int) -> tuple[Exact, Exact]:
    """U and U⁻¹, from elementary operations."""
    mixing, unmixing = np.eye(width, dtype=object), np.eye(width, dtype=object)
    for _ in range(max(30, 10 * width) if width > 1 else 0):
        (one, other), sign = _SYSTEM.sample(range(width), 2), _SYSTEM.choice((-1, 1))
        mixing[:, one] += sign * mixing[:, other]
        unmixing[other] -= sign * unmixing[one]
    return mixing, unmixing


def _uniform(count: int, least: int, most: int) -> Exact:
    draws = np.frombuffer(secrets.token_bytes(8 * count), "<u8").astype(object)
    return np.asarray(draws % (most - least + 1) + least)
