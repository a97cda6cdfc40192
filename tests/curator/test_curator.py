"""Whatever a curator is asked, it gives no more than was paid for."""

import numpy as np
import pytest
from scipy.stats import norm

from privclust import Ledger, PrivateKMeans, PrivateSynthesizer
from privclust.curator.curator import Question, Terms
from privclust.curator.queries.counts import Count, Magnitudes
from privclust.curator.table import TableCurator
from privclust.errors import BudgetError, TooFewRowsError
from privclust.privacy.conversion import epsilon_of, epsilon_on_stopping, largest_rho

ROWS = np.ones((3, 100))


@pytest.fixture
def ledger(tmp_path):
    return Ledger.create(tmp_path / "ledger", 1, 1e-6)


@pytest.mark.parametrize("shares", [[-1000], [0], [np.nan], [2], [0.6, 0.6], [1.5, -1]])
def test_shares_that_cannot_be_paid_are_refused_before_the_charge(ledger, shares):
    curator = TableCurator(ROWS, None, Terms(1, None, "test", ledger))
    with pytest.raises(BudgetError):
        curator.ask_together([Question(Count(), share, "Count") for share in shares])
    assert (curator.left, ledger.account().entries) == (1, ())


def test_after_a_refund_nothing_is_answered(ledger):
    curator = TableCurator(ROWS, None, Terms(1, None, "test", ledger))
    with pytest.raises(TooFewRowsError):
        PrivateKMeans()._publish(curator)
    with pytest.raises(BudgetError):
        curator.ask(Count(), 0.5, "Count")
    with pytest.raises(BudgetError):
        curator.settle(curator.allowances[0])


def test_queries_in_one_pass_are_each_answered_and_priced():
    curator = TableCurator(ROWS, None, Terms(1e6, 0, "test"))
    count, magnitudes = curator.ask_together(
        [Question(Count(), 0.25, "a"), Question(Magnitudes(positions=(0, 1)), 0.5, "b")]
    )
    assert (count.values.tolist(), magnitudes.values.sum(axis=1).tolist()) == ([3], [3, 3])
    assert [draw.cost for draw in curator.draws] == pytest.approx([7500, 15_000])


@pytest.mark.parametrize(("delta", "tight"), [(0, False), (None, False), (0, True), (None, True)])
def test_bounds_that_cannot_be_found_cost_what_was_drawn(tmp_path, delta, tight):
    ledger = Ledger.create(tmp_path / "ledger", 8, 8e-6, tight=tight)
    blank = np.full((20_000, 2), np.nan)
    curator = TableCurator(blank, None, Terms(1, delta, "test", ledger))
    with pytest.raises(TooFewRowsError, match="No column has enough values"):
        PrivateSynthesizer().fit_from(curator)
    count, search = (draw.cost for draw in curator.draws)
    (entry,) = ledger.account().entries
    kept = float(entry.cost.epsilon)
    assert entry.was_refunded
    if delta == 0:
        assert (kept, entry.cost.delta) == (pytest.approx(count + search, rel=1e-4), 0)
    elif tight:
        assert count + search <= entry.cost.rho < 0.06 * float(entry.reserved.rho)
    else:
        assert count + epsilon_of(search, 1e-6) < kept < 0.55
        assert float(entry.cost.delta) == 1e-6


@pytest.mark.parametrize("part", [0.02, 0.35, 0.9])
@pytest.mark.parametrize("cut", [-1, 0, 2, 4])
def test_a_run_that_may_stop_keeps_its_delta(part, cut):
    """It stops if its first Gaussian draw lies under the cut. δ is integrated exactly."""
    epsilon, delta = 1, 1e-4
    rho = largest_rho(epsilon, delta)
    first, second = np.sqrt(2 * rho * np.array([part, 1 - part]))
    noise, step = np.linspace(-10, 10, 200_001, retstep=True)
    loss = first**2 / 2 + first * noise
    stopped = -np.expm1(epsilon_on_stopping(part * rho, rho, epsilon, delta) - loss).clip(max=0)
    room = (epsilon - loss) / second
    went_on = norm.cdf(second / 2 - room) - np.exp(epsilon - loss) * norm.cdf(-second / 2 - room)
    for stops in (noise < cut, noise > cut):
        assert np.where(stops, stopped, went_on) @ norm.pdf(noise) * step <= delta


def test_a_refund_of_a_vast_epsilon_covers_what_was_drawn(tmp_path):
    ledger = Ledger.create(tmp_path / "ledger", 1e8, 1e-5, tight=True)
    curator = TableCurator(np.full((20_000, 2), np.nan), None, Terms(1e7, None, "test", ledger))
    with pytest.raises(TooFewRowsError):
        PrivateSynthesizer().fit_from(curator)
    assert sum(draw.cost for draw in curator.draws) <= ledger.account().spent.rho
