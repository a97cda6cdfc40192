import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import load_breast_cancer, load_iris

from privclust.errors import ParameterError
from privclust.evaluate.leakage import (
    known_rows_recovery,
    neighbours_shown,
    ppcm_server_view,
    verbatim_share,
)
from privclust.perturb import DPSC, IDPSC

IRIS = load_iris().data


def recovery(original, copy, known):
    return known_rows_recovery(original, copy, known, np.random.default_rng(0))


def test_an_affine_map_is_undone_by_one_more_row_than_columns():
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(500, 6))
    copy = (rows @ rng.normal(size=(6, 6)) + 5) * np.logspace(-9, 9, 6)
    assert recovery(rows, copy, 7) == pytest.approx(1)
    assert recovery(rows, copy, 4) < 0.7


def test_recovery_is_scored_on_unknown_rows_and_varying_columns():
    rows, noise = np.random.default_rng(1).normal(size=(2, 20_000, 3))
    assert recovery(rows, noise, 4) < 0
    padded = np.column_stack([rows, np.ones(len(rows))])
    # Noise as strong as the signal leaves half of the variance.
    assert recovery(padded, rows + noise, 2000) == pytest.approx(0.5, abs=0.02)


def test_recovery_needs_rows_to_score():
    assert np.isnan(recovery(IRIS, IRIS, 149))
    assert np.isnan(recovery(np.ones((9, 2)), IRIS[:9], 3))
    with pytest.raises(ParameterError, match="same order"):
        recovery(IRIS, IRIS[1:], 5)


def test_the_ppcm_server_has_every_distance_and_known_rows_give_it_the_rest():
    rows = load_breast_cancer().data
    view = ppcm_server_view(rows)
    assert np.corrcoef(pdist(view), pdist(rows / np.ptp(rows, axis=0)))[0, 1] > 0.9999
    assert recovery(rows, view, 31) > 0.99
    assert not np.array_equal(view, ppcm_server_view(rows))


def test_verbatim_rows_survive_rounding_and_nothing_more():
    published = IRIS[:8] / 7 * 0.3 * 7 / 0.3
    assert (published != IRIS[:8]).any()
    published[:2, 3] += 1e-6
    assert verbatim_share(published, IRIS) == 0.75


@pytest.mark.parametrize("method", [DPSC, IDPSC])
def test_noise_on_edges_shows_every_neighbour(method):
    assert neighbours_shown(method(3, epsilon=0.01, random_state=0), IRIS) == 1


@pytest.mark.filterwarnings("ignore:The neighbour graph is disconnected")
def test_noise_on_all_pairs_hides_neighbours_down_to_chance():
    def shown(epsilon):
        return neighbours_shown(DPSC(3, epsilon=epsilon, noise="pairs", random_state=0), IRIS)

    edges = DPSC(3, epsilon=np.inf).fit(IRIS).affinity_matrix_.nnz
    assert shown(0.01) == pytest.approx(edges / (150 * 149), rel=0.15)
    assert shown(100) > 0.99


def test_too_few_distinct_rows_make_no_graph():
    assert np.isnan(neighbours_shown(DPSC(2), np.tile(IRIS[:2], (5, 1))))
