import re
from fractions import Fraction
from pathlib import Path

import pytest

from privclust.privacy.ledger import Ledger

CLUSTER = "cluster people.csv -k 2 --bounds 0:120 --ledger book"


@pytest.fixture
def book(privclust):
    assert privclust("ledger create book --epsilon 3 --delta 1e-6").status == 0
    return Ledger("book")


def test_the_printed_columns_add_up(privclust, book):
    book.reserve(1, None, "row", "kmeans")
    book.reserve(0.7, None, "row", "kmeans").refund(0.021)
    book.reserve(0.1, 1e-100, "row", "kmeans")
    out = privclust("ledger show book").out
    lines = re.findall(r"^(Run|Refund|Spent|Left|Budget)(?: \d)? +(\S+) +(\S+)", out, re.MULTILINE)
    labels, epsilons, deltas = zip(*lines, strict=True)
    assert labels == ("Run", "Run", "Refund", "Run", "Spent", "Left", "Budget")
    assert epsilons == ("1", "0.7", "-0.679", "0.1", "1.121", "1.879", "3")
    *runs, spent, left, budget = map(Fraction, deltas)
    assert sum(runs) == spent == Fraction("3.33333e-7") + Fraction("1e-100")
    assert spent + left == budget == Fraction("1e-6")


def test_names_stay_text(privclust, book):
    book.reserve(1, 0, "person ([red]病人\x1b[2J)", "x\nLeft 99")
    out = privclust("ledger show book").out
    assert r"person ([red]病人\x1b[2J)" in out
    assert r"x\nLeft 99" in out


def test_bad_requests_change_no_file(refused, book, people):
    assert "exists" in refused("ledger create book --epsilon 9 --delta 0")
    assert "epsilon" in refused("ledger create other --epsilon 0 --delta 0")
    assert "folder" in refused("ledger create absent/other --epsilon 1 --delta 0")
    assert "ledger create" in refused("ledger show other")
    assert "not a privclust ledger" in refused("ledger show people.csv")


def test_runs_are_charged_until_one_would_overspend(privclust, refused, book, people):
    assert privclust(f"{CLUSTER} --epsilon 2 --out first").status == 0
    assert re.search("ε = 1.5, .* ε = 1 and", refused(f"{CLUSTER} --epsilon 1.5 --out second"))


@pytest.mark.parametrize(
    "mistake",
    [
        "--seed 1",
        "--columns height",
        "--keep name",
        "--person name",
        "--bounds height=0:1",
        "--schema reversed.toml",
        "--out people.csv",
    ],
)
def test_mistakes_cost_nothing(refused, book, people, mistake):
    Path("reversed.toml").write_text("[columns.age]\nbounds = [9, 1]")
    refused(f"{CLUSTER} --epsilon 1 --out out {mistake}")


def test_a_change_of_unit_is_refused(privclust, refused, book, people):
    for out, spelling in enumerate(["patient_id", "Patient_ID"]):
        assert privclust(f"{CLUSTER} --epsilon 1 --person {spelling} --out {out}").status == 0
    message = refused(f"{CLUSTER} --epsilon 1 --out rows")
    assert "per person (patient_id), but this run is per row" in message
