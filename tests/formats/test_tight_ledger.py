"""The sample of a tight ledger, which never changes, still holds the same account."""

import shutil
from decimal import Decimal
from pathlib import Path

from privclust import Ledger


def test_a_tight_ledger_keeps_its_charges_and_takes_more(tmp_path):
    ledger = Ledger(shutil.copy(Path(__file__).with_name("2") / "tight.sqlite", tmp_path))
    account = ledger.account()
    whole, refunded, pure = account.entries
    assert (account.tight, account.total.rho) == (True, Decimal("0.200217"))
    assert (whole.cost.rho, round(pure.cost.rho, 4)) == (Decimal("0.0243559"), Decimal("0.02"))
    assert round(refunded.cost.rho / refunded.reserved.rho, 4) == Decimal("0.03")
    assert account.runs_left(1) == 6
    ledger.reserve(1, None, "person (patient)", "kmeans", zcdp=True)
    assert ledger.account().runs_left(1) == 5
