"""The one object that prices every draw of noise, and refuses to overspend."""

import math
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from statistics import NormalDist

import numpy as np

from privclust.arrays import Floats, Ints
from privclust.errors import BudgetError, ParameterError
from privclust.privacy.guarantee import Draw
from privclust.privacy.noise import Distribution, Noise, largest_rho

DEFAULT_DELTA = 1e-6
COUNT_SHARE = 0.03
MIN_EPSILON = 1e-6
# Beyond this the noise is nil already, and spending less than was allowed is always safe.
_MAX_SPENT_EPSILON = 1e6


@dataclass(frozen=True)
class Sensitivity:
    """How far adding or removing one unit can move a vector of integer tallies."""

    l1: int
    l2_squared: int

    @classmethod
    def of_counts(cls, counts: int) -> "Sensitivity":
        """A unit adds one to at most this many counts."""
        return cls(counts, counts)


@dataclass(frozen=True)
class Form:
    """A budget in one currency: pure ε for Laplace noise, or zCDP ρ for Gaussian noise."""

    distribution: Distribution
    total: Fraction

    def scale(self, sensitivity: Sensitivity, share: float) -> float:
        allowed = float(self.total) * share
        if self.distribution == "laplace":
            scale = sensitivity.l1 / allowed
        else:
            scale = math.sqrt(sensitivity.l2_squared / (2 * allowed))
        return scale * (1 + 1e-12)  # so that rounding never costs more than the share

    def deviation(self, sensitivity: Sensitivity, share: float) -> float:
        """The standard deviation of the noise that this share buys."""
        factor = math.sqrt(2) if self.distribution == "laplace" else 1
        return factor * self.scale(sensitivity, share)

    def threshold(self, sensitivity: Sensitivity, share: float, chance: float) -> float:
        """The level that the noise on one tally passes with about this probability."""
        pure = self.distribution == "laplace"
        tail = -math.log(2 * chance) if pure else -NormalDist().inv_cdf(chance)
        return tail * self.scale(sensitivity, share) + 0.5

    def cost(self, sensitivity: Sensitivity, scale: float) -> Fraction:
        if self.distribution == "laplace":
            return sensitivity.l1 / Fraction(scale)
        return sensitivity.l2_squared / (2 * Fraction(scale) ** 2)


class Budget:
    """(ε, δ), spent as a noisy count under pure ε and then as shares of one form.

    The form and the shares may be chosen from earlier noisy results, since the total is fixed.
    """

    def __init__(self, epsilon: float, delta: float, noise: Noise) -> None:
        check_budget(epsilon, delta)
        spendable = min(float(epsilon), _MAX_SPENT_EPSILON)
        for_count = COUNT_SHARE * spendable
        rest = math.nextafter(spendable - for_count, 0)
        self.forms = [Form("laplace", Fraction(rest))]
        if delta > 0 and (rho := largest_rho(rest, float(delta))) > 0:
            self.forms.append(Form("gaussian", Fraction(rho)))
        self.form = Form("laplace", Fraction(for_count))
        self.draws: list[Draw] = []
        self._noise = noise
        self._spent = Fraction(0)

    @property
    def left(self) -> float:
        """The share of the current form that is not yet spent."""
        return float(1 - self._spent / self.form.total)

    def settle(self, form: Form) -> None:
        """Move on from the count to one of `forms`, once and for all."""
        if self.form in self.forms or form not in self.forms:
            raise BudgetError("A budget takes one of its own forms, and only once.")
        self.form, self._spent = form, Fraction(0)

    def draw(self, purpose: str, exact: Ints, sensitivity: Sensitivity, share: float) -> Floats:
        """Add noise to every one of the exact tallies, paying `share` of the current form."""
        form = self.form
        scale = form.scale(sensitivity, share)
        cost = form.cost(sensitivity, scale)
        if self._spent + cost > form.total:
            raise BudgetError(
                f"{purpose} asks for {share:.1%} of the budget, but {self.left:.1%} is left."
            )
        self._spent += cost
        pure = form.distribution == "laplace"
        self.draws.append(
            Draw(
                purpose=purpose,
                noise=form.distribution,
                sensitivity=sensitivity.l1 if pure else math.sqrt(sensitivity.l2_squared),
                scale=scale,
                cost=float(cost),
            )
        )
        return self._noise.add(exact, form.distribution, scale).astype(np.float64)


def check_budget(epsilon: object, delta: object) -> None:
    if not isinstance(epsilon, Real) or not MIN_EPSILON <= float(epsilon) < math.inf:
        raise ParameterError(
            f"epsilon must be a finite, positive number (at least {MIN_EPSILON:g}), "
            f"not {epsilon!r}. 1 is a common choice; less protects more."
        )
    if not isinstance(delta, Real) or not 0 <= float(delta) < 1:
        raise ParameterError(
            f"delta must be at least 0 and below 1, not {delta!r}. "
            "Choose it well below 1 / the number of people, such as 1e-6."
        )
