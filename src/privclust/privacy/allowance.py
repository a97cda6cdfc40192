"""The arithmetic of spending: what noise a share of the budget buys, and what noise costs."""

import math
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist

from privclust.errors import ParameterError
from privclust.privacy.guarantee import Distribution
from privclust.support.checks import as_float

DEFAULT_DELTA = 1e-6
COUNT_SHARE = 0.03
MIN_EPSILON = 1e-6

_LEAST_PART = 4
_NOT_QUITE_GAUSSIAN = Fraction(1, 10**50)
"""A sum of n discrete Gaussians costs ρ = ½(Δ/σ + τ√d)² on d tallies (Kairouz, Liu and Steinke,
2021). With parts of scale 4 or more, τ < 10n·exp(−16π²), so this covers all that τ adds."""


@dataclass(frozen=True)
class Sensitivity:
    """How far adding or removing one unit can move a vector of integer tallies."""

    l1: int
    l2_squared: int

    @classmethod
    def of_counts(cls, counts: int) -> "Sensitivity":
        """A unit adds one to at most this many counts."""
        return cls(counts, counts)

    @classmethod
    def of_length(cls, length: int, tallies: int = 1, pure: bool = True) -> "Sensitivity":
        """A unit adds a vector this long to so many tallies: in L1 if `pure`, otherwise in L2."""
        return cls(length if pure else math.isqrt(tallies * length**2), length**2)

    def __add__(self, other: "Sensitivity") -> "Sensitivity":
        """Of two sets of tallies that have none in common."""
        return Sensitivity(self.l1 + other.l1, self.l2_squared + other.l2_squared)


@dataclass(frozen=True)
class Limits:
    """What a run has paid a tight ledger for, and so must keep within, besides its ε and δ."""

    rho: float
    selection_delta: float


@dataclass(frozen=True)
class Allowance:
    """A budget in one currency: pure ε for Laplace noise, or zCDP ρ for Gaussian noise."""

    distribution: Distribution
    total: Fraction
    group: int = 1
    """How many of a query's units one person may be."""
    sites: int = 1
    honest: int = 1
    """Each of the sites adds a part of the noise, and so many parts make up what is paid for."""

    @property
    def pure(self) -> bool:
        return self.distribution == "laplace"

    def of_a_person(self, sensitivity: Sensitivity) -> Sensitivity:
        return Sensitivity(self.group * sensitivity.l1, self.group**2 * sensitivity.l2_squared)

    def scale(self, sensitivity: Sensitivity, share: float) -> float:
        allowed, sensitivity = float(self.total) * share, self.of_a_person(sensitivity)
        if self.pure:
            scale = sensitivity.l1 / allowed
        else:
            scale = math.sqrt(sensitivity.l2_squared / (2 * allowed))
        return scale * (1 + 1e-12)  # so that rounding never costs more than the share

    @property
    def excess(self) -> float:
        """The noise in an answer, over the noise that is paid for."""
        return math.sqrt(self.sites / self.honest)

    def part(self, sensitivity: Sensitivity, share: float) -> tuple[int, float]:
        """What a site multiplies its tallies by, and the scale of the noise that it then adds."""
        scale = self.scale(sensitivity, share)
        if self.sites == 1:
            return 1, scale
        scale *= (1 + 1e-12) / math.sqrt(self.honest)
        factor = math.floor(_LEAST_PART / scale) + 1
        return factor, factor * scale

    def deviation(self, sensitivity: Sensitivity, share: float) -> float:
        """The standard deviation of the noise that this share buys."""
        factor = math.sqrt(2) if self.pure else 1
        return factor * self.excess * self.scale(sensitivity, share)

    def threshold(self, sensitivity: Sensitivity, share: float, chance: float) -> float:
        """The level that the noise on one tally passes with about this probability."""
        tail = -math.log(2 * chance) if self.pure else -NormalDist().inv_cdf(chance)
        return tail * self.excess * self.scale(sensitivity, share) + 0.5

    def unlikely(self, scale: float, chance: float) -> int:
        """A whole number that the discrete noise reaches with no more than this probability.

        Laplace: P(X ≥ t) = exp(-t/s) / (1 + exp(-1/s)). Gaussian: P(X ≥ t) is at most the
        continuous tail from t - 1 (Canonne, Kamath and Steinke, 2020, Proposition 25).
        """
        if self.pure:
            level = -scale * (math.log(chance) + math.log1p(math.exp(-1 / scale)))
        else:
            level = 1 - scale * NormalDist().inv_cdf(chance)
        return max(math.floor(level * (1 + 1e-9)) + 1, 2)

    def cost(self, sensitivity: Sensitivity, scale: float) -> Fraction:
        sensitivity = self.of_a_person(sensitivity)
        if self.pure:
            return sensitivity.l1 / Fraction(scale)
        cost = sensitivity.l2_squared / (2 * Fraction(scale) ** 2)
        return cost + _NOT_QUITE_GAUSSIAN * (self.honest > 1)


def check_budget(epsilon: object, delta: object) -> None:
    if not MIN_EPSILON <= as_float(epsilon) < math.inf:
        raise ParameterError(
            f"epsilon must be a finite, positive number (at least {MIN_EPSILON:g}), "
            f"not {epsilon!r}. 1 is a common choice; less protects more."
        )
    if not 0 <= as_float(delta) < 1:
        raise ParameterError(
            f"delta must be at least 0 and below 1, not {delta!r}. "
            "Choose it well below 1 / the number of people, such as 1e-6."
        )
