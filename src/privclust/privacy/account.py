"""What a ledger holds, in exact decimals: the total, each run's charge, and what is left."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import reduce

from privclust.errors import BudgetError
from privclust.privacy.allowance import check_budget

_EXACT = Context(prec=1000)  # enough digits for any sum of floats
# Amounts that we work out have few digits, so that a float holds them and a person can add them.
_DOWN = Context(prec=6, rounding=ROUND_FLOOR, Emin=-300)
_UP = Context(prec=6, rounding=ROUND_CEILING, Emin=-300)


@dataclass(frozen=True)
class Amount:
    """An exact (ε, δ)."""

    epsilon: Decimal = Decimal(0)
    delta: Decimal = Decimal(0)

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(_EXACT.add(self.epsilon, other.epsilon), _EXACT.add(self.delta, other.delta))

    def __neg__(self) -> "Amount":
        return Amount(_EXACT.minus(self.epsilon), _EXACT.minus(self.delta))

    def __sub__(self, other: "Amount") -> "Amount":
        return self + -other

    def __str__(self) -> str:
        return f"ε = {digits(self.epsilon)} and δ = {digits(self.delta)}"


@dataclass(frozen=True)
class Entry:
    """One run, as recorded."""

    number: int
    time: str
    unit: str
    purpose: str
    reserved: Amount
    kept: Amount | None  # set by a refund

    @property
    def cost(self) -> Amount:
        return self.reserved if self.kept is None else self.kept

    def kept_for(self, spent_epsilon: float) -> Decimal:
        """The ε that a refund leaves charged."""
        return min(_UP.plus(as_written(spent_epsilon)), self.reserved.epsilon)


@dataclass(frozen=True)
class Account:
    """What a ledger held at one moment."""

    total: Amount
    entries: tuple[Entry, ...]

    @property
    def unit(self) -> str | None:
        return self.entries[0].unit if self.entries else None

    @property
    def spent(self) -> Amount:
        return reduce(Amount.__add__, (entry.cost for entry in self.entries), Amount())

    @property
    def left(self) -> Amount:
        return self.total - self.spent

    def check_unit(self, unit: str) -> None:
        if self.unit not in (None, unit):
            raise BudgetError(
                f"The ledger's budget is per {self.unit}, but this run is per {unit}, and "
                "the two do not add up. Name the same person column, or none, as the "
                "earlier runs did. Nothing was charged."
            )

    def price(self, epsilon: float, delta: float | None) -> Amount:
        """What a run would be charged, unless that is more than is left."""
        check_budget(epsilon, 0 if delta is None else delta)
        left = self.left
        if delta is None:
            product = _EXACT.multiply(self.total.delta, as_written(epsilon))
            share = _DOWN.divide(product, self.total.epsilon)
            # Less than the share is left only after a run that named a larger δ.
            asked = Amount(as_written(epsilon), min(share, _DOWN.plus(left.delta)))
        else:
            asked = Amount(as_written(epsilon), as_written(delta))
        if asked.epsilon > left.epsilon or asked.delta > left.delta:
            named = f"ε = {digits(asked.epsilon)}" if delta is None else asked
            remedy = "Ask for no more than that." if left.epsilon else "Its budget is used up."
            raise BudgetError(
                f"This run asks for {named}, but the ledger has {left} left. "
                f"{remedy} Nothing was charged."
            )
        return asked


def digits(amount: Decimal) -> str:
    """An amount in full, and without an exponent, so that a column of them can be added up.

    >>> digits(Decimal("2.50E-7")), digits(Decimal("10.0"))
    ('0.00000025', '10')
    """
    return f"{_EXACT.normalize(amount):zf}"


def as_written(number: float) -> Decimal:
    """The number that was written: 0.1 is a tenth, though the nearest float is not."""
    return Decimal(repr(float(number)))
