import numpy as np
import pytest
from scipy.spatial.distance import cosine, pdist

from privclust.errors import TableError
from privclust.protect.loss import certainty_penalty, distance_distortion


def test_penalty_by_hand():
    rows = [[0, 7, 0], [2, 7, 0], [4, 7, 1], [np.nan, 7, 2], [10, 7, 1]]
    numbers, categories = (2 * 0.2 + 3 * 0.6) / 5, 3 * (2 / 3) / 5
    penalty = certainty_penalty(rows, [9, 9, 4, 4, 4], categories=[2])
    assert penalty == pytest.approx((numbers + 0 + categories) / 3)


def test_penalty_runs_from_nothing_to_everything():
    rows = [[-1.7e308], [1.7e308]]
    assert (certainty_penalty(rows, [0, 1]), certainty_penalty(rows, [0, 0])) == (0, 1)


@pytest.mark.parametrize(("count", "tolerance"), [(50, 1e-9), (1000, 0.01)])
def test_distortion_matches_all_pairs(count, tolerance):
    rows = np.random.default_rng(0).normal(size=(count, 4))
    expected = np.sqrt(1 - (1 - cosine(pdist(rows), pdist(rows[:, :2]))) ** 2)
    assert distance_distortion(rows, rows[:, :2]) == pytest.approx(expected, abs=tolerance)


def test_distortion_ignores_rotation_scale_and_gaps():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(40, 3))
    copy = 1e300 * rows @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    rows[0, 0], rows[1, 1] = np.nan, np.inf
    assert distance_distortion(rows, copy) < 1e-9
    assert distance_distortion(rows, np.ones((40, 1))) == 1


@pytest.mark.parametrize("measure", [certainty_penalty, distance_distortion])
def test_rows_must_pair_up(measure):
    with pytest.raises(TableError, match="same rows"):
        measure([[1], [2]], [0])
