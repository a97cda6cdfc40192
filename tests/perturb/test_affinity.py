import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import AffinityPropagation
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale

from privclust.errors import ParameterError, PrivclustWarning, TableError
from privclust.perturb import DPAP, DPDisAP
from privclust.perturb.messages import NoisyPropagation

IRIS, SPECIES = load_iris(return_X_y=True)
both = pytest.mark.parametrize("method", [DPAP, DPDisAP])


@both
def test_finds_the_species_of_iris(method):
    runs = (method(epsilon=1.0, random_state=seed).fit_predict(IRIS) for seed in range(7))
    assert np.median([adjusted_rand_score(SPECIES, labels) for labels in runs]) >= 0.65


def test_without_noise_a_uniform_preference_agrees_with_scikit_learn():
    rows = make_blobs(200, 3, centers=4, random_state=1)[0]
    ours = DPAP(epsilon=np.inf, preference=-0.1).fit(rows)
    theirs = AffinityPropagation(damping=0.7, preference=-0.3, random_state=0)  # sums 3 columns
    assert adjusted_rand_score(theirs.fit_predict(minmax_scale(rows)), ours.labels_) == 1
    assert ours.guarantee_.kind == "none"


@both
def test_centres_are_real_rows_and_the_guarantee_says_so(method):
    model = method(random_state=0).fit(IRIS)
    assert cdist(model.cluster_centers_, IRIS).min(axis=1).max() < 1e-9
    assert model.guarantee_.kind == "perturbation"
    assert not model.guarantee_.shareable
    assert "real row" in str(model.guarantee_)
    assert ("each worker sees the exact rows" in str(model.guarantee_)) == (method is DPDisAP)


def test_disap_sends_each_row_to_its_nearest_exemplar():
    rows, truth = make_blobs(1500, 6, centers=5, random_state=0)
    model = DPDisAP(part_size=200, scale=False, random_state=0).fit(rows)
    assert model.labels_.tolist() == cdist(rows, model.cluster_centers_).argmin(axis=1).tolist()
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    assert (model.n_parts_, model.converged_) == ([8, 1], True)


def test_each_run_of_disap_has_half_of_epsilon(monkeypatch):
    seen, call = [], NoisyPropagation.__call__
    monkeypatch.setattr(
        NoisyPropagation,
        "__call__",
        lambda run, *rest: seen.append(run.epsilon) or call(run, *rest),
    )
    DPDisAP(epsilon=3, part_size=50, random_state=0).fit(IRIS)
    assert seen == [1.5] * 4


@both
def test_lasting_noise_is_seeded_and_its_many_centres_are_noted(method):
    with pytest.warns(PrivclustWarning) as notes:
        a, b, c = (
            method(epsilon=0.1, noise_on="every", max_iter=30, random_state=seed).fit_predict(IRIS)
            for seed in (0, 0, 1)
        )
    assert a.tolist() == b.tolist() != c.tolist()
    assert any("rows became centres" in str(note.message) for note in notes)


def test_a_large_table_is_refused_before_allocating():
    rows = np.random.default_rng(0).random((10_000, 2))
    tracemalloc.start()
    try:
        with pytest.raises(TableError, match=r"10,000 rows.*'dp-disap'.*'affinity'"):
            DPAP().fit(rows)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


@both
@pytest.mark.parametrize("place", ["first", "final", "every"])
def test_identical_rows_are_one_cluster(method, place):
    with pytest.warns(PrivclustWarning, match="identical"):
        assert not method(noise_on=place).fit_predict(np.ones((600, 2))).any()
    assert method(noise_on=place).fit_predict([[1.0, 2.0]]).tolist() == [0]


@both
def test_tied_rows_in_far_groups_converge(method):
    truth = np.arange(1200) % 4
    model = method(random_state=0).fit(np.array([[0, 0], [0, 1], [1, 0], [1, 1]])[truth])
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert model.converged_


@both
def test_a_run_that_does_not_converge_says_so(method):
    with pytest.warns(PrivclustWarning) as notes:
        model = method(epsilon=np.inf, max_iter=2).fit(IRIS)
    assert any("did not converge in 2 iterations" in str(note.message) for note in notes)
    assert (model.converged_, model.n_iter_) == (False, 2)
    assert adjusted_rand_score(SPECIES, model.labels_) > 0.5


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("noise_on", "last"),
        ("preference", "median"),
        ("preference", np.nan),
        ("damping", 1),
        ("damping", 0.2),
        ("max_iter", 0),
        ("patience", 1.5),
        ("part_size", 1),
        ("part_size", 10**6),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ParameterError, match=name):
        DPDisAP(**{name: value}).fit(IRIS)
