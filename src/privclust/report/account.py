"""A ledger as a statement of account, whose columns can be added up by hand."""

from dataclasses import dataclass

from privclust.privacy.account import Account, Amount, digits


@dataclass(frozen=True)
class Line:
    label: str
    amounts: dict[str, str]
    """By the column's heading."""
    time: str = ""
    purpose: str = ""


def charges(account: Account) -> list[Line]:
    """A line for each run, and a negative one under it for a refund."""
    lines = []
    for entry in account.entries:
        minute = entry.time[:16].replace("T", " ")
        paid = _columns(account, entry.reserved)
        lines.append(Line(f"Run {entry.number}", paid, minute, entry.purpose))
        if entry.kept is not None:
            reason = f"run {entry.number} stopped before drawing this"
            lines.append(Line("Refund", _sums(account, entry.kept - entry.reserved), "", reason))
    return lines


def totals(account: Account) -> list[Line]:
    return [
        Line("Spent", _sums(account, account.spent)),
        Line("Left", _sums(account, account.left)),
        Line("Budget", _columns(account, account.total)),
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
