"""Integer noise: OpenDP's exact samplers, or a seeded stand-in that protects nobody."""

from functools import partial
from typing import Literal, Protocol, TypeAlias

import numpy as np
from opendp.domains import atom_domain, vector_domain
from opendp.measurements import make_gaussian, make_laplace
from opendp.metrics import l1_distance, l2_distance
from opendp.mod import Measurement, enable_features

from privclust.engines.threads import Threads
from privclust.support.arrays import Ints

enable_features("contrib")

_LEAST_PER_THREAD = 128

Distribution: TypeAlias = Literal["laplace", "gaussian"]


class Noise(Protocol):
    def add(self, exact: Ints, distribution: Distribution, scale: float) -> Ints: ...


class ExactNoise:
    """Discrete noise, sampled without floating point from the system's secure randomness."""

    def add(self, exact: Ints, distribution: Distribution, scale: float) -> Ints:
        # OpenDP draws from OpenSSL, which gives each thread a generator of its own.
        engine = Threads(progress=None)
        count = int(np.clip(exact.size // _LEAST_PER_THREAD, 1, engine.workers))
        parts = engine.blocks(np.array_split(exact.ravel(), count))
        noisy = parts.run(partial(_with_noise, distribution, scale), "Adding noise")
        return np.concatenate(list(noisy)).reshape(exact.shape)


class SeededNoise:
    """Noise of the same scale that anyone with the seed can subtract again."""

    def __init__(self, generator: np.random.Generator) -> None:
        self._generator = generator

    def add(self, exact: Ints, distribution: Distribution, scale: float) -> Ints:
        sample = self._generator.laplace if distribution == "laplace" else self._generator.normal
        return exact + np.rint(sample(0, scale, exact.shape)).astype(np.int64)


def _with_noise(distribution: Distribution, scale: float, exact: Ints) -> Ints:
    return np.array(mechanism(distribution, scale)(exact.astype(np.int64)), dtype=np.int64)


def mechanism(distribution: Distribution, scale: float) -> Measurement:
    integers = vector_domain(atom_domain(T="i64"))
    if distribution == "laplace":
        return make_laplace(integers, l1_distance(T="i64"), scale)
    return make_gaussian(integers, l2_distance(T="f64"), scale)
