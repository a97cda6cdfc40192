"""What both sides know: the parameters, the polynomials, and the shape of each package.

All of it follows from the padded row count, the width and k, since a server sees every level,
scale and constant.
"""

import math
from itertools import combinations
from typing import Final, Literal, Self

from pydantic import Field, model_validator

from privclust.cloud.package import Header

SCHEME = "ckks"
DEGREE = 16384
SLOTS = DEGREE // 2
PRIME_BITS = {1: (50, *[27] * 13, 37), 2: (50, *[27] * 12, 22, 34)}
"""For each set of parameters. A stored table can be read only under the set that made it.

For 128-bit security at this degree, Bossuat et al. (Security Guidelines for Implementing
Homomorphic Encryption, table 5.2) allow 430 bits, which set 1 exceeds. Set 2 takes most of the cut
from the top level, where it coarsens only a plane's weights.
"""
NEWEST: Final = 2
SCALE = 2.0**27
LABEL_SCALE = 2.0**40
SUM_PRIMES = 2
"""The primes left when the sums are taken, which bound them by 2**22."""

MAX_CLUSTERS = 9
MAX_ROWS = 2_000_000
MAX_COLUMNS = 63

Stage = tuple[float, ...]
"""The coefficients of x, x³ and so on."""

# From benchmarks/sign_polynomials.py. More clusters need a deeper product, leaving fewer levels.
_SHARP = (
    (5.62031, -30.09403, 52.64001, -27.66246),
    (4.8131, -19.65773, 31.84107, -16.32639),
    (2.77539, -4.33684, 3.91407, -1.35358),
)
_SHALLOW = (
    (5.32511, -25.89986, 43.92343, -22.73245),
    (3.71333, -9.67864, 12.55553, -5.65586),
    (1.55756, -0.55829),
)


def stages(clusters: int) -> tuple[Stage, ...]:
    """Polynomials that, applied in turn, give half the sign of a value within ±1."""
    *first, last = _SHARP if clusters <= 5 else _SHALLOW
    return *first, tuple(coefficient / 2 for coefficient in last)


def depth_of(stage: Stage) -> int:
    return 3 if len(stage) == 4 else 2


def primes_needed(clusters: int) -> int:
    """For the dot product, the stages, the product of a cluster's factors, and the sums."""
    product = math.ceil(math.log2(clusters - 1))
    return 1 + sum(map(depth_of, stages(clusters))) + product + SUM_PRIMES


def pairs(clusters: int) -> list[tuple[int, int]]:
    return list(combinations(range(clusters), 2))


class Shape(Header):
    """A ciphertext's header. Its section "chunk/lane" holds two columns, as complex numbers."""

    chunks: int = Field(ge=1, le=-(-MAX_ROWS // SLOTS))
    lanes: int = Field(ge=1, le=(MAX_COLUMNS + 1) // 2)
    tile: int = Field(ge=8, le=SLOTS)
    """The slots that one copy of a chunk takes. A small table repeats, once for each restart."""
    parameters: Literal[1, 2] = 1

    @model_validator(mode="after")
    def _divides_the_slots(self) -> Self:
        if SLOTS % self.tile:
            raise ValueError("the tile must be a power of two")
        return self

    @property
    def keys(self) -> tuple[str, ...]:
        """The sections with evaluation keys. Under set 1, `galois` has the rotations too."""
        both = "relinearisation", "galois"
        return both if self.parameters == 1 else (*both, "rotation")

    @property
    def rotations(self) -> tuple[int, ...]:
        """The steps that have a key."""
        if self.parameters == 1:
            return 1, 8, 64, 512
        return tuple(2**power for power in range(self.tile.bit_length() - 1))


class CkksRequest(Header):
    """Its section "plane/lane" holds the weights of a plane that parts two centres."""

    task: Literal["round", "labels"]
    clusters: int = Field(ge=2, le=MAX_CLUSTERS)

    @property
    def planes(self) -> int:
        return len(pairs(self.clusters)) if self.task == "round" else self.clusters - 1


def section(*indexes: int) -> str:
    return "/".join(map(str, indexes))
