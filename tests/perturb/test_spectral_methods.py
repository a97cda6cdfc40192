import numpy as np
import polars as pl
import pytest
from sklearn.cluster import SpectralClustering
from sklearn.datasets import load_wine, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import minmax_scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from privclust.errors import ParameterError, PrivclustWarning, SchemaError, TableError
from privclust.perturb import DPSC, IDPSC
from privclust.release import Release
from privclust.schema.columns import CategoryColumn, NumberColumn
from privclust.schema.schema import Schema
from privclust.tables.frames import as_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
both = pytest.mark.parametrize("method", [DPSC, IDPSC])
ROWS, BLOBS = make_blobs([90, 60, 40], 8, random_state=0)


@parametrize_with_checks(
    [DPSC(3, random_state=0), IDPSC(random_state=0)],
    expected_failed_checks=lambda _: {"check_dtype_object": "an unreadable cell is a missing one"},
)
def test_the_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("rows", "clusters", "least"),
    [(make_moons(500, noise=0.08, random_state=0)[0], 2, 1), (load_wine().data, 3, 0.95)],
)
def test_without_noise_it_agrees_with_scikit_learn(rows, clusters, least):
    model = DPSC(clusters, epsilon=np.inf, random_state=0).fit(rows)
    graph = kneighbors_graph(minmax_scale(rows), 10, mode="distance")
    graph.data = np.exp(-(graph.data**2) / (2 * 0.9**2))
    graph = graph.maximum(graph.T)
    assert np.allclose(model.affinity_matrix_.toarray(), graph.toarray())
    peer = SpectralClustering(clusters, affinity="precomputed", random_state=0).fit(graph)
    assert adjusted_rand_score(peer.labels_, model.labels_) >= least
    assert model.guarantee_.kind == "none"


def test_idpsc_takes_the_lesser_count():
    model = IDPSC(epsilon=10, random_state=0).fit(ROWS)
    assert model.n_clusters_ == min(model.ke_, model.ks_) == 3
    assert model.embedding_.shape == (190, model.ke_)
    assert adjusted_rand_score(BLOBS, model.labels_) == 1


@pytest.mark.parametrize("scale", [True, False])
def test_the_release_is_exact_and_says_that_it_is_confidential(scale, tmp_path):
    model = DPSC(3, scale=scale, random_state=0).fit(ROWS)
    model.release_.save(tmp_path / "release.json")
    release = Release.load(tmp_path / "release.json")
    assert release.sizes == [90, 60, 40]
    assert np.allclose(release.centers, [ROWS[blob == BLOBS].mean(axis=0) for blob in range(3)])
    assert release.guarantee.headline == "Perturbation at ε = 1: no per-person guarantee"
    assert not release.guarantee.shareable
    assert "'spectral'" in release.guarantee.discloses[1]
    assert (tmp_path / "release.json").stat().st_mode & 0o077 == 0


def test_people_are_clustered_and_their_rows_labelled():
    owners = np.random.default_rng(0).permutation(np.repeat(np.arange(190), 2))
    frame = pl.DataFrame(ROWS[owners]).with_columns(who=pl.Series([None, *owners[1:].tolist()]))
    model = DPSC(3, random_state=0).fit(as_table(frame, Schema(person="who")))
    assert model.release_.sizes == [90, 60, 40]
    assert model.labels_.tolist() == [-1, *BLOBS[owners[1:]]]


def test_declared_bounds_missing_cells_and_categories():
    frame = pl.DataFrame({"a": [1, 2, None, 9], "b": [None] * 4, "sex": list("FMFM")})
    columns = {
        "a": NumberColumn(bounds=(0, 5)),
        "b": NumberColumn(),
        "sex": CategoryColumn(categories=("F", "M")),
    }
    release = DPSC(1).fit(as_table(frame, Schema(columns=columns))).release_
    assert release.centers == [[pytest.approx((1 + 2 + 4 + 5) / 4), 0]]
    assert [bounds.source for bounds in release.bounds] == ["declared", "observed"]
    assert "left out 'sex'" in " ".join(release.notes)
    assert release.notes[2].startswith("5 missing cell")
    with pytest.raises(SchemaError, match="only categories"):
        DPSC().fit(as_table(frame, Schema(columns={"sex": columns["sex"]})))


@both
@pytest.mark.parametrize("distinct", [1, 3])
def test_fewer_distinct_rows_than_clusters(method, distinct):
    with pytest.warns(PrivclustWarning, match=f"distinct rows is only {distinct}"):
        model = method(4).fit(np.repeat(ROWS[:distinct], 20, axis=0))
    assert model.labels_.reshape(distinct, 20).std(axis=1).max() == 0
    assert model.n_clusters_ == distinct


@both
@pytest.mark.parametrize("noise", ["edges", "pairs"])
@pytest.mark.parametrize("rows", [ROWS[:3], np.eye(30), np.repeat(np.eye(4), 100, axis=0)])
def test_tiny_tables_and_tied_similarities(method, noise, rows):
    model = method(noise=noise, random_state=0).fit(rows)
    assert np.bincount(model.labels_).tolist() == model.release_.sizes
    assert np.array_equal(model.labels_, method(noise=noise, random_state=0).fit_predict(rows))


def test_a_disconnected_graph_keeps_its_parts_whole():
    with pytest.warns(PrivclustWarning, match="disconnected, in 3 parts. The smaller parts"):
        labels = DPSC(2, random_state=0).fit_predict(ROWS)
    assert len(set(zip(BLOBS, labels, strict=True))) == 3


@both
def test_a_run_that_does_not_converge_says_so(method):
    with pytest.warns(PrivclustWarning, match="did not converge"):
        model = method(6, max_iter=1, random_state=0).fit(ROWS)
    assert (model.n_iter_, model.converged_) == (1, False)


@both
def test_noise_on_all_pairs_refuses_a_large_table(method):
    with pytest.raises(TableError, match=r"100,000 rows.*method 'spectral'"):
        method(noise="pairs").fit(np.zeros((100_000, 1)))


@pytest.mark.parametrize(
    "bad",
    [
        *({"epsilon": value} for value in (0, -1, np.nan, "1")),
        *({name: 0} for name in ("n_clusters", "n_neighbors", "sigma", "max_iter")),
        *({name: "some"} for name in ("noise", "join", "impute", "scale")),
        {"max_clusters": 1},
        {"random_state": -1},
    ],
)
def test_bad_parameters(bad):
    with pytest.raises(ParameterError, match="must be"):
        IDPSC(**bad).check()


@pytest.mark.parametrize("scale", [True, False])
def test_a_release_labels_rings_as_the_fit_did(scale, tmp_path):
    rings, truth = make_circles(3000, noise=0.03, factor=0.4, random_state=0)
    model = DPSC(2, epsilon=float("inf"), scale=scale, random_state=0).fit(rings)
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    model.release_.save(tmp_path / "release.json")
    np.testing.assert_array_equal(Release.load(tmp_path).predict(rings), model.labels_)
