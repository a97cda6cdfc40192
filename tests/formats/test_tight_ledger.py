"""The sample of a tight ledger, which never changes, still holds the same account."""

import shutil
from decimal import Decimal
from pathlib import Path

from privclust import Ledger


def test_a_tight_ledger_keeps_its_charges_and_takes_more(tmp_path):
    ledger = Ledger(shutil.copy(Path(__file__).with_name("2") / "tight.sqlite", tmp_path))
    account = ledger.account()
    whole_refunded_and_pure = [str(entry.cost.rho) for entry in account.entries]
    assert whole_refunded_and_pure == ["0.0272631", "0.00272631", "0.125"]
    assert (account.tight, account.total.rho) == (True, Decimal("0.222111"))
    assert account.runs_left(1) == 2
    ledger.reserve(1, None, "person (patient)", "kmeans", zcdp=True)
    assert ledger.account().runs_left(1) == 1
