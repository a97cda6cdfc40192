"""No test here depends on how the noise falls, other than the refund's, which says how."""

import math
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from privclust import Ledger, PrivateDBSCAN, PrivateKMeans, PrivateSynthesizer
from privclust.curator.curator import Terms
from privclust.curator.queries.counts import Count
from privclust.curator.table import TableCurator
from privclust.errors import BudgetError, ParameterError, TooFewRowsError

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

X = np.random.default_rng(0).uniform(size=(5000, 2))
STARTS = "Run", "Ref", "Spe", "Lef", "Bud"


@pytest.fixture
def ledger(tmp_path):
    return Ledger.create(tmp_path / "tight", 4, 1e-6, tight=True)


def rho_drawn(guarantee):
    """From each draw's scale, and not from the cost that it states."""
    return sum((draw.sensitivity / draw.scale) ** 2 / 2 for draw in guarantee.draws)


def fill(ledger, epsilon, delta=None):
    runs = 0
    while True:
        try:
            ledger.reserve(epsilon, delta, "row", "", zcdp=True)
        except BudgetError:
            return runs
        runs += 1


@pytest.mark.parametrize(
    ("total", "each", "least"), [(1, 1, 1), (3, 1, 7), (4, 1, 12), (1, 0.25, 12), (60, 60, 1)]
)
def test_a_full_ledger_keeps_its_promise(tmp_path, total, each, least):
    ledger = Ledger.create(tmp_path / "ledger", total, 1e-6, tight=True)
    assert ledger.account().runs_left(each) == fill(ledger, each) >= least
    # The exact δ of Gaussian noise at this ρ (Balle and Wang, 2018).
    mu = math.sqrt(2 * sum(entry.cost.rho for entry in ledger.account().entries))
    delta = norm.cdf(mu / 2 - total / mu) - math.exp(total) * norm.cdf(-mu / 2 - total / mu)
    assert delta < 0.9e-6
    assert ledger.account().spent.epsilon <= total


@pytest.mark.parametrize("delta", [None, 1e-7, 0])
@pytest.mark.parametrize("tight", [False, True])
def test_the_runs_that_are_said_to_fit_are_those_that_do(tmp_path, tight, delta):
    ledger = Ledger.create(tmp_path / "ledger", 2, 5e-7, tight=tight)
    ledger.reserve(0.3, None, "row", "", zcdp=True)
    assert ledger.account().runs_left(0.3, delta) == fill(ledger, 0.3, delta) > 0
    assert ledger.account().runs_left(0.3, delta) == 0


@pytest.mark.parametrize("delta", [None, 1e-3, 0])
@pytest.mark.parametrize("kind", [PrivateKMeans, PrivateDBSCAN, PrivateSynthesizer])
def test_a_run_draws_no_more_than_it_is_charged(tmp_path, kind, delta):
    ledger = Ledger.create(tmp_path / "ledger", 10, 1e-6, tight=True)
    model = kind(epsilon=1, delta=delta, bounds=(0, 1), ledger=ledger).fit(X)
    guarantee = getattr(model, "guarantee_", None) or model.release_.guarantee
    (entry,) = ledger.account().entries
    assert (0 if delta == 0 else 0.9) < rho_drawn(guarantee) / float(entry.cost.rho) <= 1
    assert "stay within ε = 10 and δ = 0.000001" in guarantee.runs[0].ledger


def test_thresholds_take_a_tenth_of_delta_at_most(ledger):
    table = pl.DataFrame({"x": X[:, 0], "kind": ["a", "b"] * 2500})
    columns = {"x": {"bounds": [0, 1]}, "kind": {"categories": "discover"}}
    schema = {"person": False, "columns": columns}
    runs = ledger.account().runs_left(1)
    release = PrivateKMeans(2, schema=schema, ledger=ledger).publish(table)
    (draw,) = (draw for draw in release.guarantee.draws if draw.threshold)
    assert runs * norm.sf((draw.threshold - 2) / draw.scale) < 1e-7
    assert ledger.account().runs_left(1) == runs - 1


def test_a_table_that_is_too_small_keeps_the_cost_of_its_count(ledger):
    # With no bounds, 30 columns need thousands of rows: over 20 deviations of the count's noise.
    with pytest.raises(TooFewRowsError):
        PrivateKMeans(2, ledger=ledger).fit(np.eye(30))
    (entry,) = ledger.account().entries
    assert float(entry.cost.rho / entry.reserved.rho) == pytest.approx(0.03, rel=1e-4)


def test_the_largest_run_that_is_left_fits_and_no_larger_one(ledger):
    ledger.reserve(3, None, "row", "", zcdp=True)
    left = ledger.account().left.epsilon
    with pytest.raises(BudgetError, match=f"Ask for ε = {left} or less"):
        ledger.check(float(left * Decimal("1.02")))
    ledger.reserve(float(left), None, "row", "", zcdp=True)
    assert left > 2


@pytest.mark.parametrize("delta", [None, 1e-9])
def test_another_tools_run_is_taken_only_if_it_is_pure(ledger, delta):
    with pytest.raises(BudgetError, match="no known cost in zCDP"):
        ledger.reserve(0.5, delta, "row", "elsewhere")
    ledger.reserve(0.5, 0, "row", "elsewhere")
    assert ledger.account().spent.rho == Decimal("0.125")


def test_a_run_that_began_on_a_plain_ledger_is_not_charged_to_a_tight_one(tmp_path):
    path = tmp_path / "ledger"
    terms = Terms.checked(1, None, "kmeans", Ledger.create(path, 4, 1e-6), None)
    curator = TableCurator(X, (0, 1), terms)
    path.unlink()
    ledger = Ledger.create(path, 4, 1e-6, tight=True)
    with pytest.raises(BudgetError, match="tight"):
        curator.ask(Count(), 1, "Count")
    assert not curator.draws
    assert not ledger.account().entries


@pytest.mark.usefixtures("fixed_chance")
def test_a_description_draws_no_more_than_it_is_charged(ledger):
    release = PrivateKMeans(2, bounds=(0, 1), ledger=ledger).publish(X)
    described = release.describe(X, epsilon=0.5, ledger=ledger)
    assert {draw.noise for draw in described.guarantee.draws} == {"gaussian"}
    assert 0.9 < rho_drawn(described.guarantee) / float(ledger.account().spent.rho) <= 1


def test_racing_runs_and_refunds_stay_within_both_totals(ledger):
    def spend(seed):
        for size in np.random.default_rng(seed).choice([0.2, 0.5, 1, 2], 15):
            with suppress(BudgetError):
                charge = ledger.reserve(size, None, "row", "", zcdp=True)
                if seed == 0:
                    charge.refund(0.03 * size)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(spend, range(4)))
    spend(1)  # a refund may have come after the other threads were done
    spend(2)
    account = ledger.account()
    assert 0.9 < sum(entry.cost.rho for entry in account.entries) / account.total.rho <= 1
    whole = [entry.reserved for entry in account.entries if not entry.kept]
    assert sum(account.limits(price).selection_delta for price in whole) <= 1e-7


def test_it_needs_a_delta(tmp_path):
    with pytest.raises(ParameterError, match="δ above 0"):
        Ledger.create(tmp_path / "ledger", 1, 0, tight=True)
    assert not list(tmp_path.iterdir())


def test_the_command_shows_what_adds_up_and_what_fits(done):
    assert "4 more runs of ε = 1 fit." in done("ledger create plain --epsilon 4 --delta 1e-6").out
    done("ledger create book --epsilon 4 --delta 1e-6 --tight")
    Ledger("book").reserve(2, None, "row", "kmeans", zcdp=True)
    Ledger("book").reserve(1, None, "row", "kmeans", zcdp=True).refund(0.03)
    out = done("ledger show book --epsilon 0.5").out
    rhos = [re.findall(r"-?0\.\d+", line)[-1] for line in out.splitlines() if line[:3] in STARTS]
    *runs, spent, left, budget = map(Fraction, rhos)
    assert (len(runs), sum(runs), spent + left) == (3, spent, budget)
    assert f"{fill(Ledger('book'), 0.5)} more runs of ε = 0.5 and δ = 0.000000125 fit." in out


def test_the_largest_run_that_is_shown_names_its_delta(done):
    done("ledger create book --epsilon 3 --delta 3e-6 --tight")
    out = " ".join(done("ledger show book --epsilon 1 --delta 0").out.split())
    assert "0 more runs of ε = 1 and δ = 0 fit. With δ left to the ledger, one run can" in out


def test_a_huge_budget_is_shown(done):
    done("ledger create book --epsilon 1e6 --delta 1e-6 --tight")
    ledger = Ledger("book")
    ledger.reserve(400, 0, "row", "")
    assert ledger.account().spent.epsilon > 80_000
    ledger.check(float(ledger.account().left.epsilon))
