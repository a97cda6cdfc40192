from dataclasses import astuple
from itertools import permutations

import numpy as np
import pytest

from privclust.evaluate.utility import cost_ratio, matched_accuracy, utility

POINTS = np.array([[0.0], [2.0], [10.0], [12.0]])
PAIRS = np.array([0, 0, 1, 1])


def test_accuracy_is_that_of_the_best_pairing():
    truth, labels = np.random.default_rng(0).integers(4, size=(2, 60))
    best = max(np.mean(np.array(names)[labels] == truth) for names in permutations(range(4)))
    assert matched_accuracy(truth, labels) == pytest.approx(best)


def test_a_class_is_paired_with_one_cluster_only():
    assert matched_accuracy(PAIRS, np.arange(4)) == 0.5


def test_the_measures_agree_with_a_calculation_by_hand():
    # The cluster {0, 2, 10} costs 56, of 104 in all; the reference costs 4.
    found = utility(POINTS, np.array([7, 7, 7, 3]), ["a", "a", "b", "b"], PAIRS)
    assert astuple(found) == pytest.approx((0, 3 / 6, 48 / (56 / 2), 56 / 4, 3 / 4))


def test_leaving_rows_out_earns_nothing():
    found = utility(POINTS, np.array([0, 0, -1, -1]), PAIRS, PAIRS)
    assert (found.accuracy, found.rand) == pytest.approx((1 / 2, 5 / 6))
    assert found.cost_ratio == pytest.approx(104 / 4)
    assert cost_ratio(POINTS, np.array([0, -1, 1, -1]), PAIRS) == pytest.approx(1)
    none = utility(POINTS, np.full(4, -1), PAIRS, PAIRS)
    assert (none.ari, none.accuracy, none.cost_ratio) == pytest.approx((0, 0, 104 / 4))


@pytest.mark.parametrize("truth", [None, ["a"] * 4])
def test_agreement_needs_two_classes(truth):
    found = utility(POINTS, PAIRS, truth, PAIRS)
    assert np.isnan([found.ari, found.rand, found.accuracy]).all()
    assert (found.calinski_harabasz, found.cost_ratio) == pytest.approx((50, 1))


def test_ratios_without_a_denominator_are_undefined():
    for labels in (np.zeros(4, int), np.arange(4)):
        assert np.isnan(utility(POINTS, labels, PAIRS, PAIRS).calinski_harabasz)
    thirds = np.repeat([0, 1], 3)
    assert np.isnan(cost_ratio(0.1 + 0.6 * thirds[:, None], np.arange(6) % 2, thirds))
