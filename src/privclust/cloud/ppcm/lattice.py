"""All that can be done with public values. That includes recovering every coded row."""

import numpy as np

from privclust.cloud.ppcm.integers import Exact, largest, product, wrapped, wrapped_inverse
from privclust.errors import FormatError
from privclust.support.arrays import Ints

MAX_COORDINATE = 2**39
"""Of a coded row. A sum over the most rows allowed still fits int64."""


class PublicKey:
    """The basis W, then the direction l and the hash h as two more rows."""

    def __init__(self, values: Exact) -> None:
        self.values = values.astype(object)
        basis, direction, hashing = self.values[:-2], self.values[-2], self.values[-1]
        # s = W·c + τ·l and t = h·W·c are one linear map of (c, τ).
        self.matrix = np.vstack([np.column_stack([basis, direction]), [*(hashing @ basis), 0]])
        inverse = wrapped_inverse(self.matrix)
        if inverse is None:
            raise FormatError("The public key cannot be inverted. Encrypt the table again.")
        self._inverse = inverse

    def encrypt(self, coded: Ints, noise: Ints) -> Exact:
        """A row (s, t) for each coded row c and its τ."""
        return product(np.column_stack([coded, noise]), self.matrix)

    def solve(self, rows: Exact, most: int = MAX_COORDINATE) -> Ints:
        """The paper's extended cross product system: c for each (s, t), or sum or difference.

        The solution fits int64, so solving modulo 2⁶⁴ finds it. Multiplying back proves it.
        """
        solution = (wrapped(rows) @ self._inverse.T).view(np.int64)
        coded = solution[:, :-1]
        if largest(coded) > most or not np.array_equal(product(solution, self.matrix), rows):
            raise FormatError(
                "The encrypted rows do not fit the public key: they were altered, or made under "
                "another key. Give the right key, or encrypt the table again."
            )
        return coded
