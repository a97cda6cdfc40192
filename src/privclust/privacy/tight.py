"""A ledger that composes its runs in zCDP, where ρ adds up and is converted once.

Both totals, of ρ and of the δ for thresholds, are fixed when the ledger is made. So each run may be
chosen in the light of the earlier ones (Whitehouse, Ramdas, Rogers and Wu, 2023).
"""

import math
from decimal import ROUND_FLOOR, Context, Decimal
from typing import ClassVar

from privclust.errors import ParameterError
from privclust.privacy.account import DOWN, EXACT, UP, Account, Amount, as_written, digits
from privclust.privacy.allowance import MIN_EPSILON, Limits
from privclust.privacy.conversion import epsilon_of, largest_rho

_FOR_THRESHOLDS = Decimal("0.1")
"""The part of the ledger's δ that hides discovered levels. The rest converts ρ."""
_ROUGH = Context(prec=3, rounding=ROUND_FLOOR)


def tight_total(epsilon: float, delta: float) -> Amount:
    total = Amount(as_written(epsilon), as_written(delta))
    rho = largest_rho(float(epsilon), _converting(total)) if delta else 0
    if not rho:
        raise ParameterError("A tight ledger needs a δ above 0, such as 1e-6.")
    return total + Amount(rho=DOWN.create_decimal_from_float(rho))


class TightAccount(Account):
    tight: ClassVar[bool] = True

    @property
    def spent(self) -> Amount:
        """The ε is a guide: it is a guarantee only if the runs' sizes were fixed beforehand."""
        if not (rho := super().spent.rho):
            return Amount()
        epsilon = UP.create_decimal_from_float(epsilon_of(float(rho), _converting(self.total)))
        return Amount(min(epsilon, self.total.epsilon), self.total.delta, rho)

    @property
    def left(self) -> Amount:
        rho, epsilon = self._rho_left, self.total.epsilon
        for _ in range(4):  # a run's δ follows its ε, which hardly depends on it
            if rho and epsilon:
                found = epsilon_of(float(rho), float(self._delta_for(epsilon)))
                epsilon = min(_ROUGH.create_decimal_from_float(found), self.total.epsilon)
        while rho and epsilon >= MIN_EPSILON:
            if self.runs_left(float(epsilon)):
                return Amount(epsilon, self._delta_for(epsilon), rho)
            epsilon = _ROUGH.next_minus(epsilon)
        return Amount(rho=rho)

    def runs_left(self, epsilon: float, delta: float | None = None) -> int:
        return int(EXACT.divide_int(self._rho_left, self.cost_of(epsilon, delta).rho))

    @property
    def running_total(self) -> str:
        return (
            f"It composes its runs in zCDP. With this run, ρ = {digits(super().spent.rho)} was "
            f"spent, of ρ = {digits(self.total.rho)}, so all its runs together stay within "
            f"{self.total}."
        )

    def limits(self, price: Amount) -> Limits | None:
        if not price.delta:
            return None
        # In step with ρ, so that this δ cannot run out first.
        share = DOWN.divide(price.rho, self.total.rho)
        for_thresholds = DOWN.multiply(DOWN.multiply(_FOR_THRESHOLDS, self.total.delta), share)
        return Limits(_at_most(price.rho), _at_most(for_thresholds))

    def cost_of(self, epsilon: float, delta: float | None) -> Amount:
        asked = super().cost_of(epsilon, delta)
        gaussian = largest_rho(float(epsilon), float(asked.delta)) if asked.delta else 0
        exact = Decimal(float(epsilon))
        pure = EXACT.divide(EXACT.multiply(exact, exact), 2)  # Bun and Steinke, 2016
        return asked + Amount(rho=UP.plus(Decimal(gaussian) or pure))

    @property
    def _rho_left(self) -> Decimal:
        return (self.total - super().spent).rho

    def _shortfall(self, asked: Amount) -> str:
        left = self.left
        remedy = "Its budget is used up."
        if left.epsilon:
            remedy = f"Ask for ε = {digits(left.epsilon)} or less, and leave δ to the ledger."
        costs = f"that costs ρ = {digits(asked.rho)}"
        return f"{costs}, and the ledger has ρ = {digits(left.rho)} left. {remedy}"

    def _delta_for(self, epsilon: Decimal) -> Decimal:
        # Capped, so that one run can take the whole ε.
        return min(self._share_of_delta(epsilon), DOWN.divide(self.total.delta, 2))


def _converting(total: Amount) -> float:
    return _at_most(EXACT.multiply(1 - _FOR_THRESHOLDS, total.delta))


def _at_most(amount: Decimal) -> float:
    return math.nextafter(float(amount), 0)
