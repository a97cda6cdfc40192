"""Whatever a curator is asked, it gives no more than was paid for."""

import numpy as np
import pytest

from privclust import Ledger, PrivateKMeans
from privclust.curator.curator import Question, Terms
from privclust.curator.queries.counts import Count, Magnitudes
from privclust.curator.table import TableCurator
from privclust.errors import BudgetError, TooFewRowsError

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
