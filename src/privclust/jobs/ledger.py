"""A ledger as a statement of account, whose columns can be added up by hand."""

from dataclasses import dataclass

from privclust.privacy.account import Account, Amount


@dataclass(frozen=True)
class Line:
    label: str
    amount: Amount
    time: str = ""
    purpose: str = ""


def charges(account: Account) -> list[Line]:
    """A line for each run, and a negative one under it for a refund."""
    lines = []
    for entry in account.entries:
        minute = entry.time[:16].replace("T", " ")
        lines.append(Line(f"Run {entry.number}", entry.reserved, minute, entry.purpose))
        if entry.kept is not None:
            reason = f"run {entry.number} stopped before drawing this"
            lines.append(Line("Refund", entry.kept - entry.reserved, purpose=reason))
    return lines


def totals(account: Account) -> list[Line]:
    return [Line("Spent", account.spent), Line("Left", account.left), Line("Budget", account.total)]
