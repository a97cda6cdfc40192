"""The one object that prices every draw of noise, and refuses to overspend."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from privclust.errors import BudgetError
from privclust.privacy.allowance import COUNT_SHARE, Allowance, Limits, Sensitivity, check_budget
from privclust.privacy.conversion import MOST_EPSILON, epsilon_on_stopping, largest_rho
from privclust.privacy.guarantee import Draw
from privclust.privacy.noise import Noise
from privclust.privacy.parties import Parties
from privclust.support.arrays import Ints

_GAUSSIAN_COUNT_SHARE = Fraction(1, 100)
_CHANCE_OF_ANY_SLIP = 1e-4
"""That any key of just two people passes, in the whole table. δ alone bounds it for each person."""
_MOST_SITES_SCALE = 2**50  # beyond which the parts might not add up in 64 bits


class Budget:
    """(ε, δ), spent as a noisy count and then as shares of one allowance.

    The allowance and the shares may be chosen from earlier noisy results, since the total is fixed.
    """

    def __init__(
        self,
        epsilon: float,
        delta: float,
        noise: Noise,
        group: int = 1,
        selects: int = 0,
        parties: Parties | None = None,
        limits: Limits | None = None,
    ) -> None:
        """At most half of δ is kept for so many `selects`, which are calls of `select`."""
        check_budget(epsilon, delta)
        kept = float(delta) / 2 if selects else 0.0
        self._selection_delta = min(kept, limits.selection_delta) if limits else kept
        self._selects = self._selects_left = int(selects)
        amount = min(float(epsilon), MOST_EPSILON), float(delta) - kept
        if parties:  # only Gaussian noise can be added in parts
            people = group * parties.per_person
            allowances = _in_zcdp(largest_rho(*amount), people, len(parties.sites), parties.honest)
        elif limits:
            allowances = _in_zcdp(min(largest_rho(*amount), limits.rho), group)
        else:
            allowances = _alone(*amount, group)
        self.allowance, *self.allowances = allowances
        self.draws: list[Draw] = []
        self._amount, self._is_tight = (float(epsilon), amount[1]), bool(limits)
        self._noise = noise
        self._spent = Fraction(0)

    @property
    def left(self) -> float:
        """The share of the current allowance that is not yet spent."""
        return float(1 - self._spent / self.allowance.total)

    def settle(self, allowance: Allowance) -> None:
        """Move on from the count to one of `allowances`, once and for all."""
        if self.allowance in self.allowances or allowance not in self.allowances:
            raise BudgetError("A budget takes one of its own allowances, and only once.")
        self.allowance, self._spent = allowance, Fraction(0)

    def close(self) -> tuple[float, bool]:
        """Give up all that is left, before any `select`. Gives the ε spent, and whether δ was too.

        For a tight ledger, that ε is the same part of the run's as was spent of its ρ.
        """
        (epsilon, delta), allowance = self._amount, self.allowance
        counted, spent = COUNT_SHARE * epsilon, float(self._spent)
        only_counted = allowance not in self.allowances or not spent
        self.allowances, self._spent = [], allowance.total
        if only_counted:
            return counted, False
        if allowance.pure:
            return min(counted + spent, epsilon), False
        rho, rest = float(allowance.total), epsilon - counted
        if self._is_tight:
            return min(counted + rest * spent / rho, epsilon), False
        return min(counted + epsilon_on_stopping(spent, rho, rest, delta), epsilon), True

    def check(self, shares: Sequence[float], purpose: str) -> None:
        """Refuse shares that cannot be paid. `draw` has the last word, in exact arithmetic."""
        if not (all(share > 0 for share in shares) and sum(shares) <= self.left * (1 + 1e-9)):
            raise self._refusal(purpose, sum(shares))

    def draw(self, purpose: str, exact: Ints, sensitivity: Sensitivity, share: float) -> Ints:
        """Add noise to every one of the exact tallies, paying `share` of the current allowance."""
        self.pay(purpose, sensitivity, share)
        factor, scale = self.allowance.part(sensitivity, share)
        return self._noise.add(factor * exact, self.allowance.distribution, scale)

    def pay(self, purpose: str, sensitivity: Sensitivity, share: float) -> None:
        """Account for a draw, be it made here, at the sites, or before a restart."""
        self.check([share], purpose)
        allowance = self.allowance
        scale = allowance.scale(sensitivity, share)
        cost = allowance.cost(sensitivity, scale)
        if self._spent + cost > allowance.total:
            raise self._refusal(purpose, share)
        if allowance.sites > 1 and scale > _MOST_SITES_SCALE:
            raise BudgetError(f"{purpose} would be nothing but noise. Raise the study's epsilon.")
        self._spent += cost
        sensitivity = allowance.of_a_person(sensitivity)
        self.draws.append(
            Draw(
                purpose=purpose,
                noise=allowance.distribution,
                sensitivity=sensitivity.l1 if allowance.pure else math.sqrt(sensitivity.l2_squared),
                scale=scale * allowance.excess,
                cost=float(cost),
            )
        )

    def select(
        self,
        purpose: str,
        exact: Ints,
        each: int,
        share: float,
        noisy_count: float,
        weight: int = 0,
    ) -> Ints:
        """Noisy counts of keys that come from the data, with 0 for those under a threshold.

        A unit adds 1 to `each` keys, or with a `weight` a vector that long to at most so many.
        `exact` has only the keys of two people or more. The threshold hides those that a person
        has brought in by being their second.
        """
        if not (self._selection_delta and self._selects_left):
            raise BudgetError(f"{purpose} needs a δ of its own, and none is left.")
        self._selects_left -= 1
        group, counts = self.allowance.group, Sensitivity.of_counts(each)
        sensitivity = Sensitivity.of_length(weight, each, pure=False) if weight else counts
        noisy = self.draw(purpose, exact, sensitivity, share)
        # Half as many keys as units can have two people each, which leaves room for a low count.
        chance = min(self._selection_delta / group, _CHANCE_OF_ANY_SLIP / max(noisy_count, 1))
        chance /= each * self._selects
        margin = self.allowance.unlikely(self.draws[-1].scale, max(chance, math.ulp(0)))
        threshold = 2 * group * (weight or 1) + margin
        self.draws[-1] = self.draws[-1].model_copy(update={"threshold": threshold})
        return np.where(noisy >= threshold, noisy, 0)

    def _refusal(self, purpose: str, share: float) -> BudgetError:
        return BudgetError(
            f"{purpose} asks for {share:.1%} of the budget, but {self.left:.1%} is left."
        )


def _alone(epsilon: float, delta: float, group: int) -> list[Allowance]:
    """The count's allowance, in pure ε, and then each that the rest can be spent as."""
    for_count = COUNT_SHARE * epsilon
    rest = math.nextafter(epsilon - for_count, 0)
    allowances = [Allowance("laplace", Fraction(part), group) for part in (for_count, rest)]
    if delta > 0 and (rho := largest_rho(rest, delta)) > 0:
        allowances.append(Allowance("gaussian", Fraction(rho), group))
    return allowances


def _in_zcdp(rho: float, group: int, sites: int = 1, honest: int = 1) -> list[Allowance]:
    """The count's allowance and the rest's, both for Gaussian noise."""
    if not rho:
        raise BudgetError("This δ is too small to buy any Gaussian noise. Raise it.")
    return [
        Allowance("gaussian", share * Fraction(rho), group, sites, honest)
        for share in (_GAUSSIAN_COUNT_SHARE, 1 - _GAUSSIAN_COUNT_SHARE)
    ]
