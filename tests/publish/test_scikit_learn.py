"""What scikit-learn's users expect of an estimator."""

import io
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from privclust import PrivateDBSCAN, PrivateKMeans, PrivateSynthesizer
from privclust.errors import ParameterError, TableError
from privclust.perturb import DPAP
from privclust.protect import MDAV, RBT
from privclust.support import progress

pytestmark = pytest.mark.filterwarnings("ignore::privclust.errors.PrivclustWarning")

GROUPS = np.arange(4000) % 2
ROWS = np.random.default_rng(0).normal(np.array([[20, 30], [80, 60]])[GROUPS], 4)
FRAME = pd.DataFrame({"note": "text", "age": ROWS[:, 0], "bmi": ROWS[:, 1]})


def model(**settings):
    return PrivateKMeans(2, bounds=(0, 100), random_state=0, **settings)


def test_transform_gives_the_scaled_distances_to_the_centres():
    fitted = model().fit(ROWS)
    assert np.allclose(
        fitted.transform(ROWS), cdist(ROWS, fitted.cluster_centers_) / 100, atol=1e-5
    )
    gaps = fitted.transform([[20, np.nan]])
    assert np.allclose(gaps, abs(20 - fitted.cluster_centers_[:, 0]) / 100, atol=1e-5)


def test_the_nearest_segment_is_the_label_for_a_shape_too():
    fitted = PrivateDBSCAN(bounds=(0, 100), random_state=0).fit(ROWS)
    inside = fitted.labels_ >= 0
    assert inside.mean() > 0.9
    assert (fitted.transform(ROWS).argmin(axis=1) == fitted.labels_)[inside].all()


def test_a_row_has_its_persons_distances():
    frame = pl.DataFrame({"id": [*map(str, np.arange(3999) % 1000), None], "age": ROWS[:, 0]})
    fitted = model(person="id", epsilon=5).fit(frame)
    means = frame.select(pl.mean("age").over("id")).to_numpy()
    distances = fitted.transform(frame)
    assert np.allclose(distances[:-1], cdist(means, fitted.cluster_centers_)[:-1] / 100, atol=1e-4)
    assert np.isnan(distances[-1]).all()


def test_it_is_a_step_of_a_pipeline():
    pipeline = make_pipeline(clone(model()), LogisticRegression()).set_output(transform="pandas")
    assert pipeline.fit(FRAME, GROUPS).score(FRAME, GROUPS) == 1
    assert list(pipeline[0].transform(FRAME)) == pipeline[0].release_.names


@pytest.mark.parametrize("frame", [FRAME[["age", "bmi"]], pl.from_numpy(ROWS, ["age", "bmi"])])
def test_an_array_is_fitted_and_a_frame_predicted(frame):
    fitted = model().fit(ROWS)
    assert (fitted.predict(frame) == fitted.labels_).all()
    with pytest.raises(TableError):
        fitted.predict(FRAME)


def test_a_frame_is_fitted_and_its_array_predicted():
    fitted = model().fit(FRAME)
    for rows in (ROWS, FRAME.to_numpy(), FRAME[["bmi", "age"]]):
        assert (fitted.predict(rows) == fitted.labels_).all()


@pytest.mark.parametrize(
    "estimator", [model(), PrivateSynthesizer(epsilon=50, bounds=(0, 100)), DPAP(), MDAV(), RBT()]
)
def test_every_column_counts_as_a_feature(estimator):
    estimator.fit(FRAME[:200])
    assert (estimator.n_features_in_, list(estimator.feature_names_in_)) == (3, list(FRAME))
    estimator.fit(ROWS[:200])
    assert estimator.n_features_in_ == 2
    assert not hasattr(estimator, "feature_names_in_")


@pytest.mark.parametrize("watched", [True, False])
def test_a_long_fit_shows_progress_only_to_a_watcher(monkeypatch, watched):
    screen = io.StringIO()
    screen.isatty = lambda: watched
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(progress, "_DELAY", 0)
    model().fit(ROWS)
    assert ("%|" in screen.getvalue()) == watched


def test_files_are_read_as_the_command_line_reads_them(pytestconfig, done):
    clinic = pytestconfig.rootpath / "examples/clinic"
    patients, schema = clinic / "patients.csv", clinic / "clinic.toml"
    done(f"cluster {patients} --schema {schema} -k 4 --epsilon 1 --seed 0 --out out")
    labels = pl.read_csv("out/confidential/labels.csv")["cluster"].to_list()
    fitted = PrivateKMeans(4, schema=schema, random_state=0).fit(patients)
    assert fitted.labels_.tolist() == labels

    tables = {"visits": clinic / "encounters.csv", "labs": str(clinic / "observations.csv")}
    assert fitted.predict(patients, tables=tables).tolist() == labels
    assert fitted.release_.predict_people(patients, tables).height == 4000
    again = fitted.release_.describe(patients, epsilon=9, tables=tables, random_state=0)
    assert again.sizes == pytest.approx(np.bincount(labels), abs=30)
    with pytest.raises(ParameterError, match="in Python tables="):
        fitted.predict(patients)
    with pytest.raises(ParameterError, match="all as paths"):
        fitted.predict(FRAME, tables=tables)
