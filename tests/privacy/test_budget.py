import math
from fractions import Fraction

import numpy as np
import pytest
from opendp.combinators import make_zCDP_to_approxDP
from scipy import stats

from privclust.errors import BudgetError
from privclust.privacy.allowance import Sensitivity
from privclust.privacy.budget import Budget
from privclust.privacy.conversion import largest_rho
from privclust.privacy.noise import ExactNoise, SeededNoise, mechanism

ZEROS = np.zeros(3, int)
SENSITIVITY = Sensitivity(l1=7, l2_squared=25)


def settled(form, noise=None, epsilon=1.0):
    budget = Budget(epsilon, 1e-6, noise or SeededNoise(np.random.default_rng(0)))
    budget.settle(budget.allowances[form])
    return budget


@pytest.mark.parametrize("form, distance", [(0, 7), (1, 5.0)])
def test_a_draw_costs_what_opendp_says(form, distance):
    budget = settled(form)
    budget.draw("test", ZEROS, SENSITIVITY, 0.25)
    (draw,) = budget.draws
    assert draw.cost == pytest.approx(mechanism(draw.noise, draw.scale).map(distance))
    assert budget.left == pytest.approx(0.75)


@pytest.mark.parametrize("form", [0, 1])
def test_all_that_is_left_can_be_spent_and_no_more(form):
    budget = settled(form)
    for share in (0.1, 1 / 3, 0.2):
        budget.draw("test", ZEROS, SENSITIVITY, share)
    with pytest.raises(BudgetError, match=r"36\.7% is left"):
        budget.draw("test", ZEROS, SENSITIVITY, 0.37)
    budget.draw("test", ZEROS, SENSITIVITY, budget.left)
    with pytest.raises(BudgetError):
        budget.draw("test", ZEROS, SENSITIVITY, 1e-6)
    assert len(budget.draws) == 4


def test_settling_twice_does_not_refill_the_budget():
    budget = settled(0)
    with pytest.raises(BudgetError):
        budget.settle(budget.allowances[1])


@pytest.mark.parametrize("epsilon", [1e-6, 0.1, 0.3, 1, 7.7, 1e300])
def test_the_count_and_the_pure_form_fit_in_epsilon_exactly(epsilon):
    budget = Budget(epsilon, 0, ExactNoise())
    (pure,) = budget.allowances
    assert budget.allowance.total + pure.total <= Fraction(epsilon)


@pytest.mark.parametrize("epsilon, delta", [(0.01, 1e-9), (1.0, 1e-6), (8.0, 1e-4)])
def test_rho_lies_between_the_textbook_bound_and_the_exact_gaussian_curve(epsilon, delta):
    rho = largest_rho(epsilon, delta)
    assert rho + 2 * math.sqrt(rho * math.log(1 / delta)) > epsilon
    mu = math.sqrt(2 * rho)
    tail = stats.norm.cdf
    assert tail(mu / 2 - epsilon / mu) - math.exp(epsilon) * tail(-mu / 2 - epsilon / mu) <= delta


@pytest.mark.parametrize("delta", [5e-324, 1e-6, math.nextafter(1, 0)])
@pytest.mark.parametrize("epsilon", [9e-7, 1.0, 1e6])
def test_opendp_confirms_rho_at_the_extremes(epsilon, delta):
    converted = make_zCDP_to_approxDP(mechanism("gaussian", 1.0))
    sensitivity = math.sqrt(2 * largest_rho(epsilon, delta))
    assert sensitivity > 0
    assert converted.map(sensitivity * (1 - 1e-12)).delta(epsilon) <= delta


@pytest.mark.parametrize("distribution", ["laplace", "gaussian"])
def test_no_thread_repeats_noise(distribution):
    """At this scale, two of these values are equal by chance with probability under 1e-9."""
    drawn = [ExactNoise().add(np.zeros(1000, int), distribution, 1e15) for _ in range(2)]
    assert len(np.unique(drawn)) == 2000


@pytest.mark.parametrize("noise", [ExactNoise(), SeededNoise(np.random.default_rng(1))])
@pytest.mark.parametrize("form, law", [(0, stats.laplace), (1, stats.norm)])
def test_noise_has_the_stated_law_and_scale(noise, form, law):
    """By the DKW inequality a false alarm has probability 2·exp(-2·40,000·0.017²) < 2e-10.

    The 0.001 on top covers the steps of integer noise. A scale that is 11% off fails.
    """
    budget = settled(form, noise, epsilon=0.01)
    exact = np.arange(40_000)
    drawn = budget.draw("test", exact, SENSITIVITY, 1) - exact
    assert stats.kstest(drawn, law(scale=budget.draws[0].scale).cdf).statistic < 0.018
    assert drawn.std() == pytest.approx(budget.allowance.deviation(SENSITIVITY, 1), rel=0.04)
