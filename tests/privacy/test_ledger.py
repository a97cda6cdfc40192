import math
import sqlite3
from contextlib import closing
from fractions import Fraction

import pytest

from privclust.errors import BudgetError, FormatError, OutputError, ParameterError
from privclust.privacy.ledger import Ledger


@pytest.fixture
def ledger(tmp_path):
    return Ledger.create(tmp_path / "a ?#%20.ledger", 1, 1e-6)


def left(ledger):
    amount = ledger.account().left
    return Fraction(amount.epsilon), Fraction(amount.delta)


def execute(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def test_ten_tenths_fill_the_budget_exactly(ledger):
    assert [ledger.reserve(0.1, None, "row", "").delta for _ in range(10)] == [1e-7] * 10
    assert left(ledger) == (0, 0)
    with pytest.raises(BudgetError, match="used up"):
        ledger.reserve(1e-6, 0, "row", "")


@pytest.mark.parametrize("runs", [3, 7])
def test_shares_of_delta_round_down_to_what_is_charged(tmp_path, runs):
    ledger = Ledger.create(tmp_path / "ledger", runs, 2e-6)
    shares = [Fraction(repr(ledger.reserve(1, None, "row", "").delta)) for _ in range(runs)]
    assert all(0.99999 < share / (Fraction("2e-6") / runs) <= 1 for share in shares)
    assert left(ledger) == (0, Fraction("2e-6") - sum(shares))


def test_a_share_of_delta_shrinks_to_what_is_left(ledger):
    ledger.reserve(0.1, 9e-7, "row", "")
    assert [ledger.reserve(0.4, None, "row", "").delta for _ in range(2)] == [1e-7, 0]


def test_no_amount_is_too_small_to_count(ledger):
    ledger.reserve(0.5, 5e-324, "row", "")
    with pytest.raises(BudgetError):
        ledger.reserve(0.5, 1e-6, "row", "")


@pytest.mark.parametrize(
    ("epsilon", "delta", "asked"), [(0.8, None, "ε = 0.8,"), (0.1, 8e-7, "δ = 0.0000008,")]
)
def test_overspending_names_the_amounts_and_charges_nothing(ledger, epsilon, delta, asked):
    ledger.reserve(0.3, None, "row", "")
    before = ledger.path.read_bytes()
    message = f"{asked}.* ε = 0.7 and δ = 0.0000007 left"
    with pytest.raises(BudgetError, match=message):
        ledger.check(epsilon, delta)
    with pytest.raises(BudgetError, match=message):
        ledger.reserve(epsilon, delta, "row", "")
    ledger.check(0.7, None)
    assert ledger.path.read_bytes() == before


@pytest.mark.parametrize("amount", [(-1, 0), (math.nan, 0), (0.1, -1e-9), (0.1, math.nan)])
def test_a_charge_cannot_add_to_the_budget(ledger, amount):
    with pytest.raises(ParameterError):
        ledger.reserve(*amount, "row", "")


def test_a_refund_keeps_what_was_drawn_and_happens_once(ledger):
    charge = ledger.reserve(0.5, None, "row", "")
    for impossible in (-0.1, 0.6, math.nan):
        with pytest.raises(ParameterError):
            charge.refund(impossible)
    charge.refund(0.01234561)
    with pytest.raises(BudgetError, match="already"):
        charge.refund(0)
    assert left(ledger) == (1 - Fraction("0.0123457"), Fraction("1e-6"))


def test_a_refund_cannot_reach_a_ledger_that_took_the_place_of_its_own(ledger):
    charge = ledger.reserve(0.5, None, "row", "")
    ledger.path.unlink()
    Ledger.create(ledger.path, 1, 1e-6).reserve(0.5, None, "row", "")
    with pytest.raises(BudgetError, match="replaced"):
        charge.refund(0)


@pytest.mark.parametrize("unit", ["row", "person (household)"])
def test_the_first_charge_fixes_the_unit(ledger, unit):
    ledger.reserve(0.1, 0, "person (id)", "")
    with pytest.raises(BudgetError, match=r"per person \(id\), but"):
        ledger.reserve(0.1, 0, unit, "")


def test_a_ledger_is_private_and_never_replaced(ledger):
    assert ledger.path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(OutputError, match="exists"):
        Ledger.create(ledger.path, 100, 0)
    assert left(ledger)[0] == 1


def test_opening_creates_nothing(tmp_path):
    with pytest.raises(ParameterError, match="ledger create"):
        Ledger(tmp_path / "absent").reserve(1, 0, "row", "")
    assert not list(tmp_path.iterdir())


def test_a_change_of_folder_does_not_change_the_file(ledger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    relative = Ledger(ledger.path.name)
    monkeypatch.chdir(tmp_path.parent)
    relative.reserve(1, None, "row", "")
    assert left(ledger) == (0, 0)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_text("age,weight\n" * 100), "not a privclust ledger"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"0.75", b"0.15")), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"0.75", b"\xff.75")), "damaged"),
        (lambda path: execute(path, "DELETE FROM charges"), "damaged"),
        (lambda path: execute(path, "DROP TABLE budget"), "damaged"),
        (lambda path: execute(path, "PRAGMA application_id = 0"), "not a privclust ledger"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "damaged"),
        (lambda path: execute(path, "PRAGMA user_version = 3"), "Upgrade"),
    ],
)
def test_a_bad_file_is_refused_and_left_untouched(ledger, harm, message):
    ledger.reserve(0.75, 0, "row", "")
    harm(ledger.path)
    before = ledger.path.read_bytes()
    with pytest.raises(FormatError, match=message):
        ledger.reserve(0.1, 0, "row", "")
    assert [file.read_bytes() for file in ledger.path.parent.iterdir()] == [before]
