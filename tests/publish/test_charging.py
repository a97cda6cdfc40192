"""Every fit is charged, however the estimator was copied and however the run ends."""

import pickle
import signal
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from privclust import PrivateKMeans
from privclust.errors import BudgetError, ParameterError, TooFewRowsError
from privclust.privacy.account import Amount
from privclust.privacy.ledger import Ledger

pytestmark = pytest.mark.filterwarnings("ignore::privclust.errors.PrivclustWarning")

X = np.random.default_rng(0).random((400, 2))
PROGRAM = """
import os, signal, sys
import numpy as np
from privclust import PrivateKMeans
from privclust.errors import BudgetError
model = PrivateKMeans(n_clusters=2, epsilon=0.2, bounds=(0, 1), ledger=sys.argv[1])
X = np.random.default_rng(0).random((400, 2))
"""


@pytest.fixture
def ledger(tmp_path):
    return Ledger.create(tmp_path / "ledger", 1, 1e-6)


def model(ledger, **settings):
    defaults = {"n_clusters": 2, "epsilon": 0.2, "bounds": (0, 1)}
    return PrivateKMeans(ledger=ledger, **defaults | settings)


def command(ledger, code):
    return [sys.executable, "-c", PROGRAM + code, ledger.path]


def amount(epsilon, delta):
    return Amount(Decimal(epsilon), Decimal(delta))


def test_copies_charge_the_same_ledger_what_their_releases_state(ledger):
    first = model(ledger).fit(X)
    for copy in (first, clone(first), pickle.loads(pickle.dumps(first)), model(str(ledger.path))):
        guarantee = copy.fit(X).release_.guarantee
        assert (guarantee.epsilon, guarantee.delta) == (0.2, 2e-7)
    assert ledger.account().spent == amount("1", "1e-6")
    with pytest.raises(BudgetError):
        clone(first).fit(X)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_grid_search_pays_for_each_fold_and_the_refit(ledger, jobs):
    grid = {"n_clusters": [2, 3]}
    GridSearchCV(model(ledger), grid, scoring=lambda *_: 0.0, cv=2, n_jobs=jobs).fit(X)
    assert ledger.account().spent == amount("1", "1e-6")


def test_of_eight_processes_at_once_only_five_fit(ledger):
    code = """
import multiprocessing
forks = multiprocessing.get_context("fork")  # spares importing everything eight times
start = forks.Barrier(8)
def fit():
    start.wait()
    try:
        model.fit(X)
    except BudgetError:
        sys.exit(3)
runs = [forks.Process(target=fit) for _ in range(8)]
for run in runs:
    run.start()
for run in runs:
    run.join()
print(*sorted(run.exitcode for run in runs))
"""
    assert subprocess.check_output(command(ledger, code), text=True) == "0 0 0 0 0 3 3 3\n"
    assert ledger.account().spent == amount("1", "1e-6")


@pytest.mark.parametrize(
    ("fatal_step", "spent"),
    [
        ("noise.ExactNoise.add", amount("0.2", "2e-7")),  # the first draw
        ("ledger._commit", amount("0", "0")),  # in the middle of the charge
    ],
)
def test_a_killed_run_has_paid_if_it_could_have_drawn(ledger, fatal_step, spent):
    code = f"""
from privclust.privacy import ledger, noise
{fatal_step} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
model.fit(X)
"""
    assert subprocess.run(command(ledger, code), check=False).returncode == -signal.SIGKILL
    assert ledger.account().spent == spent
    ledger.reserve(0.8, None, "row", "")


def test_too_few_rows_cost_only_the_count(ledger):
    # The count's noise has scale 33, and 100 columns need thousands of rows.
    with pytest.raises(TooFewRowsError):
        model(ledger, epsilon=1, bounds=None).fit(np.ones((3, 100)))
    assert ledger.account().spent == amount("0.03", "0")


@pytest.mark.parametrize(
    "mistake",
    [{"n_clusters": 0}, {"bounds": (1, 0)}, {"bounds": ([0] * 3, [1] * 3)}, {"delta": 2}],
)
def test_mistakes_cost_nothing(ledger, mistake):
    with pytest.raises(ValueError, match=r"(?i)clusters|bounds|delta"):
        model(ledger, **mistake).fit(X)
    assert not ledger.account().entries


def test_a_seeded_fit_is_refused(ledger):
    with pytest.raises(ParameterError, match="seed"):
        model(ledger, random_state=0).fit(X)
    assert not ledger.account().entries
