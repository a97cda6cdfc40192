"""Arithmetic on ciphertext, with evaluation keys alone."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from tenseal import sealapi

from privclust.cloud.ckks import seal
from privclust.cloud.ckks.circuit import Shape, Stage
from privclust.cloud.ckks.seal import Ciphertext
from privclust.cloud.package import Package


class Arithmetic:
    """Switching keys adds more noise than a fresh scale can bear, so it comes before rescaling."""

    def __init__(self, table: Package) -> None:
        self._shape = shape = table.header(Shape)
        self.context = context = seal.context(shape.parameters)
        self.evaluator = sealapi.Evaluator(context.native)
        self._relinearisation_keys = context.load(table.read("relinearisation"), sealapi.RelinKeys)
        self._galois_keys = context.load(table.read("galois"), sealapi.GaloisKeys)
        self.rotator, self._rotation_keys = self.evaluator, self._galois_keys
        if "rotation" in shape.keys:
            small = seal.sum_context(shape.parameters)
            self.rotator = sealapi.Evaluator(small.native)
            self._rotation_keys = small.load(table.read("rotation"), sealapi.GaloisKeys)

    def add(self, one: Ciphertext, other: Ciphertext) -> Ciphertext:
        return _new(self.evaluator.add, one, other)

    def plus(self, value: Ciphertext, constant: float) -> Ciphertext:
        plain = self.context.encode(float(constant), value.coeff_modulus_size(), value.scale)
        return _new(self.evaluator.add_plain, value, plain)

    def negated(self, value: Ciphertext) -> Ciphertext:
        return _new(self.evaluator.negate, value)

    def lowered(self, value: Ciphertext, primes_left: int) -> Ciphertext:
        if value.coeff_modulus_size() == primes_left:
            return value
        return _new(self.evaluator.mod_switch_to, value, self.context.level(primes_left))

    def raw_product(self, one: Ciphertext, other: Ciphertext) -> Ciphertext:
        """Neither relinearised nor rescaled, so that a sum of these pays for that once."""
        if one is other:
            return _new(self.evaluator.square, one)
        left = min(one.coeff_modulus_size(), other.coeff_modulus_size())
        return _new(self.evaluator.multiply, self.lowered(one, left), self.lowered(other, left))

    def relinearised(self, value: Ciphertext) -> Ciphertext:
        return _new(self.evaluator.relinearize, value, self._relinearisation_keys)

    def rescaled(self, value: Ciphertext) -> Ciphertext:
        return _new(self.evaluator.rescale_to_next, value)

    def times(self, one: Ciphertext, other: Ciphertext) -> Ciphertext:
        return self.rescaled(self.relinearised(self.raw_product(one, other)))

    def product(self, factors: Sequence[Ciphertext]) -> Ciphertext:
        """In a balanced tree, which takes the fewest levels."""
        if len(factors) == 1:
            return factors[0]
        half = len(factors) // 2
        return self.times(self.product(factors[:half]), self.product(factors[half:]))

    def dot(self, one: Sequence[Ciphertext], other: Sequence[Ciphertext]) -> Ciphertext:
        """Not yet rescaled."""
        return self.relinearised(reduce(self.add, map(self.raw_product, one, other)))

    def twice_real_part(self, value: Ciphertext) -> Ciphertext:
        return self.add(value, _new(self.evaluator.complex_conjugate, value, self._galois_keys))

    def odd_polynomial(self, x: Ciphertext, stage: Stage) -> Ciphertext:
        """With y = x², as c·x(y − r), times (y − a)² + v for degree 7."""
        roots = sorted(np.roots(stage[::-1]), key=lambda root: abs(root.imag))
        y = self.times(x, x)
        result = self.times(x, self.plus(y, -roots[0].real))
        if len(roots) == 3:
            middle = (roots[1] + roots[2]).real / 2
            shifted = self.plus(y, -middle)
            lift = (roots[1] * roots[2]).real - middle**2
            result = self.times(result, self.plus(self.times(shifted, shifted), lift))
        result.scale /= abs(stage[-1])  # which multiplies by c without using a level
        return result if stage[-1] > 0 else self.negated(result)

    def tile_sums(self, value: Ciphertext) -> Ciphertext:
        """The sum of each run of `tile` slots, in the first of them."""
        steps, tile = self._shape.rotations, self._shape.tile
        for step, following in zip(steps, (*steps[1:], tile), strict=True):
            turned = value
            for _ in range(min(following, tile) // step - 1):
                turned = _new(self.rotator.rotate_vector, turned, step, self._rotation_keys)
                value = self.add(value, turned)
        return value


def _new(operation: Callable[..., None], *operands: Any) -> Ciphertext:
    operation(*operands, result := sealapi.Ciphertext())
    return result
