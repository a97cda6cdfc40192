"""Levels that come from the cells. One that a single person has never appears."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from privclust import PrivateKMeans
from privclust.errors import BudgetError
from privclust.privacy.budget import Budget
from privclust.privacy.noise import ExactNoise, SeededNoise
from privclust.tables.cells import selection

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")
COLUMNS = {"x": {"bounds": (0, 1)}, "code": {"categories": "discover"}}


@pytest.fixture
def every_draw_passes(monkeypatch):
    monkeypatch.setattr(SeededNoise, "add", lambda noise, exact, *law: exact + 10**6)


@pytest.mark.usefixtures("every_draw_passes")
@pytest.mark.parametrize(
    "unit", [{"person": False}, {"person": "who"}, {"person": "who", "rows_per_person": 200}]
)
def test_a_level_of_one_person_gets_no_draw_however_many_rows_have_it(unit, monkeypatch):
    monkeypatch.setattr(selection, "BLOCK_CELLS", 120)  # so that the pair lies in two blocks
    mine = 150 if unit["person"] else 1
    codes = ["pair", *(f"address {n}" for n in range(200)), *["mine"] * mine, "PAIR", "pair"]
    who = [*range(201), *[201] * mine, 202, 203]
    frame = pl.DataFrame({"who": who, "x": 0.5, "code": codes})
    release = PrivateKMeans(1, schema={**unit, "columns": COLUMNS}, random_state=0).publish(frame)
    assert release.schema_.columns["code"].categories == ("pair", "other")


@pytest.mark.parametrize("noise", ["laplace", "gaussian"])
def test_a_second_person_discloses_a_level_no_more_often_than_delta_allows(noise, monkeypatch):
    """With the real sampler. Seven deviations make a false alarm rarer than 1e-9."""
    monkeypatch.setattr("privclust.privacy.budget._CHANCE_OF_ANY_SLIP", 1)
    budget = Budget(4, 0.04, ExactNoise(), selects=True)
    budget.settle(next(each for each in budget.allowances if each.distribution == noise))
    disclosed = np.count_nonzero(budget.select("Levels", np.full(20_000, 2), 1, 0.05, 1))
    allowed = 0.02 * 20_000
    assert allowed / 8 < disclosed < allowed + 7 * allowed**0.5
    with pytest.raises(BudgetError, match="δ of its own"):
        budget.select("Levels", np.full(1, 2), 1, 0.05, 1)


@pytest.mark.parametrize("units", [10, 10**4, 10**9])
@pytest.mark.parametrize(("group", "columns"), [(1, 1), (5, 3)])
def test_the_threshold_holds_for_each_person_and_for_the_whole_table(units, group, columns):
    budget = Budget(1, 1e-6, ExactNoise(), group, selects=True)
    budget.settle(budget.allowances[1])
    budget.select("Levels", np.full(1, 2), columns, 0.05, units)
    (draw,) = budget.draws
    slip = norm.sf((draw.threshold - 2 * group - 1) / draw.scale)
    assert slip * group * columns <= 5e-7
    assert slip * columns * units <= 1e-4


@pytest.mark.parametrize(
    ("levels", "words"), [(900, "a noisy count under"), (1200, "room for the 999 with the highest")]
)
def test_the_note_says_which_levels_are_in_other(levels, words):
    frame = pl.DataFrame({"x": 0.5, "code": [f"c{n}" for n in range(levels)] * 20})
    model = PrivateKMeans(1, epsilon=1000, schema={"person": False, "columns": COLUMNS})
    release = model.set_params(random_state=0).publish(frame)
    assert len(release.schema_.columns["code"].categories) == min(levels + 1, 1000)
    assert words in next(note for note in release.notes if "were discovered" in note)
