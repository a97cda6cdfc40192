"""The secret orthonormal maps of RPPP and RBT. Points are rows, so R₁ᵀx is `points @ R₁`."""

import secrets
from hashlib import shake_256
from typing import Any

import numpy as np
from scipy.special import ndtri

from privclust.support.arrays import Floats


def secret_bytes(count: int, seed: Any) -> bytes:
    """From the system's secure randomness, unless seeded."""
    return secrets.token_bytes(count) if seed is None else np.random.default_rng(seed).bytes(count)


def orthonormal(width: int, seed: Any) -> Floats:
    """An orthonormalised Gaussian matrix."""
    return _orthonormal(secret_bytes(8 * width**2, seed), width)


def user_matrix(secret: bytes, place: int, width: int) -> Floats:
    """The matrix of the row at `place`. It tells nothing of the secret, or of another row's.

    Stored keys depend on this derivation, so it must never change.
    """
    stream = shake_256(secret + place.to_bytes(8, "little"))
    return _orthonormal(stream.digest(8 * width**2), width)


def pair_rotations(width: int, seed: Any) -> Floats:
    """Rotates the columns in secret pairs. An odd one out pairs with one already rotated."""
    lots, turns = _uniform(secret_bytes(16 * width, seed)).reshape(2, width)
    order, matrix = np.argsort(lots), np.eye(width)
    for at in range(0, width, 2):
        # From 60° to 300°, so that a pair moves by at least its own length.
        angle = np.pi / 3 * (1 + 4 * turns[at])
        pair, cos, sin = order[[at, (at + 1) % width]], np.cos(angle), np.sin(angle)
        matrix[:, pair] = matrix[:, pair] @ [[cos, -sin], [sin, cos]]
    return matrix


def fuse(points: Floats, matrix: Floats, noise: Floats) -> Floats:
    """T = R₂y₁ + R₁(y₂ + N). An odd width is padded with a zero column, which needs no rows."""
    first, second = np.hsplit(matrix, 2)
    # The two halves are swapped in one matrix, so that the rows are multiplied only once.
    swap = first @ second.T
    fusion = np.vstack([(swap + swap.T)[: points.shape[1]], first.T])
    return np.asarray(np.hstack([points, noise]) @ fusion)


def _uniform(randomness: bytes) -> Floats:
    """A number strictly between 0 and 1 for every eight bytes."""
    return np.asarray(((np.frombuffer(randomness, "<u8") >> 12) + 0.5) / 2**52)


def _orthonormal(randomness: bytes, width: int) -> Floats:
    basis, triangle = np.linalg.qr(ndtri(_uniform(randomness)).reshape(width, width))
    # QR's own choice of signs would make some matrices likelier than others.
    return np.asarray(basis * np.sign(np.diag(triangle)))
