"""What a ledger holds, in exact decimals: the total, each run's charge, and what is left."""

import hashlib
from dataclasses import astuple, dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import reduce
from typing import ClassVar

from privclust.errors import BudgetError
from privclust.privacy.allowance import Limits, check_budget
from privclust.support.html import render

EXACT = Context(prec=1000)  # enough digits for any sum of floats
# Amounts that we work out have few digits, so that a float holds them and a person can add them.
DOWN = Context(prec=6, rounding=ROUND_FLOOR, Emin=-300)
UP = Context(prec=6, rounding=ROUND_CEILING, Emin=-300)


@dataclass(frozen=True)
class Amount:
    """An exact (ε, δ), and on a tight ledger its cost in zCDP."""

    epsilon: Decimal = Decimal(0)
    delta: Decimal = Decimal(0)
    rho: Decimal = Decimal(0)

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(*map(EXACT.add, astuple(self), astuple(other)))

    def __neg__(self) -> "Amount":
        return Amount(*map(EXACT.minus, astuple(self)))

    def __sub__(self, other: "Amount") -> "Amount":
        return self + -other

    def __str__(self) -> str:
        return f"ε = {digits(self.epsilon)} and δ = {digits(self.delta)}"


STOPPED_SHORT = ", stopped short of ε = "
"""In the purpose of a run whose ε was lowered, while its δ stayed."""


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

    @property
    def was_refunded(self) -> bool:
        return self.kept is not None or STOPPED_SHORT in self.purpose

    def kept_for(self, spent_epsilon: float) -> Decimal:
        """The ε that a refund leaves charged."""
        return min(UP.plus(as_written(spent_epsilon)), self.reserved.epsilon)


@dataclass(frozen=True)
class Account:
    """What a ledger held at one moment, from `Ledger.account`. A notebook shows it as a table.

    Attributes
    ----------
    total : Amount
        The budget. An amount has `epsilon` and `delta`, as exact decimals.
    entries : tuple of Entry
        Each run's `time`, `unit`, `purpose` and `cost`.
    tight : bool
        Whether runs are composed in zCDP. Then only the amounts' `rho` adds up.
    """

    total: Amount
    entries: tuple[Entry, ...]
    tight: ClassVar[bool] = False

    @property
    def unit(self) -> str | None:
        """What the runs protect, or None before the first."""
        return self.entries[0].unit if self.entries else None

    @property
    def spent(self) -> Amount:
        """The cost of all runs so far. Of a tight ledger, quote its `rho`, or else `total`."""
        return reduce(Amount.__add__, (entry.cost for entry in self.entries), Amount())

    @property
    def left(self) -> Amount:
        """The largest run that still fits; on a tight ledger, with δ left to the ledger."""
        return self.total - self.spent

    def runs_left(self, epsilon: float, delta: float | None = None) -> int:
        """How many more runs of one size fit.

        Parameters
        ----------
        epsilon : float
            The ε of each run.
        delta : float or None, default=None
            The δ of each run. None is the share that a run takes when it names none.

        Returns
        -------
        int
            The number of runs.
        """
        asked, left = self.cost_of(epsilon, delta), self.left
        most = [EXACT.divide_int(left.epsilon, asked.epsilon)]
        return int(min([*most, EXACT.divide_int(left.delta, asked.delta)] if delta else most))

    @property
    def running_total(self) -> str:
        """What the latest run's statement says of the ledger."""
        return f"With this run, {self.spent} were spent, of a budget of {self.total}."

    @property
    def identifier(self) -> str | None:
        """What its releases know the ledger by, wherever it lies; None before the first run."""
        if not self.entries:
            return None
        unchanging = [*map(digits, astuple(self.total)), self.entries[0].time]
        return hashlib.sha256(" ".join(unchanging).encode()).hexdigest()[:16]

    def limits(self, price: Amount) -> Limits | None:
        """What a run that is charged this must keep within, other than its ε and δ."""
        return None

    def _repr_html_(self) -> str:
        lines = [*charges(self), *totals(self)]
        return render("notebook.html", account=lines, unit=self.unit, outlook=outlook(self))

    def check_unit(self, unit: str) -> None:
        if self.unit not in (None, unit):
            raise BudgetError(
                f"The ledger's budget is per {self.unit}, but this run is per {unit}, and "
                "the two do not add up. Name the same person column, or none, as the "
                "earlier runs did. Nothing was charged."
            )

    def cost_of(self, epsilon: float, delta: float | None) -> Amount:
        """What a run would be charged, whether or not it fits.

        Parameters
        ----------
        epsilon : float
            The run's ε.
        delta : float or None
            The run's δ. None is the share that a run takes when it names none.

        Returns
        -------
        Amount
            Its `epsilon` and `delta`, and on a tight ledger its `rho`.
        """
        check_budget(epsilon, 0 if delta is None else delta)
        asked = as_written(epsilon)
        return Amount(asked, self._delta_for(asked) if delta is None else as_written(delta))

    def price(self, epsilon: float, delta: float | None) -> Amount:
        """The same, unless that is more than is left."""
        asked = self.cost_of(epsilon, delta)
        if not self.runs_left(epsilon, delta):
            named = f"ε = {digits(asked.epsilon)}" if delta is None else asked
            raise BudgetError(
                f"This run asks for {named}, but {self._shortfall(asked)} Nothing was charged."
            )
        return asked

    def _shortfall(self, asked: Amount) -> str:
        remedy = "Ask for no more than that." if self.left.epsilon else "Its budget is used up."
        return f"the ledger has {self.left} left. {remedy}"

    def _delta_for(self, epsilon: Decimal) -> Decimal:
        # Less than the share is left only after a run that named a larger δ.
        return min(self._share_of_delta(epsilon), DOWN.plus(self.left.delta))

    def _share_of_delta(self, epsilon: Decimal) -> Decimal:
        return DOWN.divide(EXACT.multiply(self.total.delta, epsilon), self.total.epsilon)


def digits(amount: Decimal) -> str:
    """An amount in full, and without an exponent, so that a column of them can be added up.

    >>> digits(Decimal("2.50E-7")), digits(Decimal("10.0"))
    ('0.00000025', '10')
    """
    return f"{EXACT.normalize(amount):zf}"


def as_written(number: float) -> Decimal:
    """The number that was written: 0.1 is a tenth, though the nearest float is not."""
    return Decimal(repr(float(number)))


@dataclass(frozen=True)
class LedgerLine:
    label: str
    amounts: dict[str, str]
    """By the column's heading."""
    time: str = ""
    purpose: str = ""


def charges(account: Account) -> list[LedgerLine]:
    """A line for each run, and a negative one under it for a refund."""
    lines = []
    for entry in account.entries:
        minute = entry.time[:16].replace("T", " ")
        paid = _columns(account, entry.reserved)
        lines.append(LedgerLine(f"Run {entry.number}", paid, minute, entry.purpose))
        if entry.kept is not None:
            reason = f"run {entry.number} stopped before drawing this"
            lines.append(
                LedgerLine("Refund", _sums(account, entry.kept - entry.reserved), "", reason)
            )
    return lines


def totals(account: Account) -> list[LedgerLine]:
    return [
        LedgerLine("Spent", _sums(account, account.spent)),
        LedgerLine("Left", _sums(account, account.left)),
        LedgerLine("Budget", _columns(account, account.total)),
    ]


def outlook(
    account: Account, epsilon: float | None = None, delta: float | None = None
) -> list[str]:
    """What still fits. With no ε given, that of the last run."""
    if epsilon is None:
        last = account.entries[-1].reserved.epsilon if account.entries else 1
        epsilon = float(min(last, account.total.epsilon))
    runs, each = account.runs_left(epsilon, delta), account.cost_of(epsilon, delta)
    # On a tight ledger the count depends on δ, even on one that was left to the ledger.
    size = f"ε = {digits(each.epsilon)}" if delta is None and not account.tight else each
    fit = f"1 more run of {size} fits." if runs == 1 else f"{runs:,} more runs of {size} fit."
    if not account.tight:
        return [fit]
    if largest := account.left.epsilon:
        fit += f" With δ left to the ledger, one run can have up to ε = {digits(largest)}."
    promise = f"all its runs together stay within {account.total}"
    return [f"This ledger is tight: only ρ adds up, and {promise}.", fit]


def _columns(account: Account, amount: Amount) -> dict[str, str]:
    both = {"ε": digits(amount.epsilon), "δ": digits(amount.delta)}
    return both | {"ρ": digits(amount.rho)} if account.tight else both


def _sums(account: Account, amount: Amount) -> dict[str, str]:
    """Blank in the columns that do not add up."""
    return _columns(account, amount) | ({"ε": "", "δ": ""} if account.tight else {})
