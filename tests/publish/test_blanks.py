"""Someone with no clustered value is in no segment, helps to find none, and is counted apart."""

from dataclasses import replace
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.metrics import adjusted_rand_score

from privclust import PrivateDBSCAN, PrivateKMeans, PrivateSynthesizer, Release
from privclust.clustering.projection import Projection
from privclust.clustering.sample import Sample
from privclust.estimators.clusterers import ESTIMATORS
from privclust.model.blanks import points_of
from privclust.model.record import microclusters_of
from privclust.model.space import Axis, Category, Space
from privclust.runs.registry import PRIVATE

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

FORMATS = Path(__file__).parents[1] / "formats"
SCORES = ["sleep", "mood", "pain"]
SCHEMA = {
    "columns": {name: {"bounds": (0, 10)} for name in SCORES}
    | {"age": {"bounds": (18, 90), "role": "describe"}}
}
GROUPS = np.repeat([0, 1, -1], [4000, 2000, 4000])


@pytest.fixture(scope="module")
def survey():
    """Two groups, and 4,000 older people who gave their age alone."""
    rng = np.random.default_rng(0)
    scores = rng.normal(np.array([[2, 2, 8], [8, 8, 2], [np.nan] * 3])[GROUPS], 0.5)
    return pd.DataFrame(scores, columns=SCORES).assign(age=np.array([30, 50, 85])[GROUPS])


@pytest.mark.parametrize("method", PRIVATE)
def test_every_method_leaves_them_out(survey, method):
    model = ESTIMATORS[method](schema=SCHEMA, epsilon=5, random_state=0).fit(survey)
    release, labels = model.release_, model.labels_
    assert (labels[GROUPS < 0] == -1).all()
    assert adjusted_rand_score(labels, GROUPS) > 0.98
    assert (model.predict(survey) == labels).all()
    assert release.sizes == pytest.approx([4000, 2000], abs=200)
    (ages,) = release.description.of("mean", "age")
    assert ages.estimates == pytest.approx([30, 50], abs=1)
    np.testing.assert_allclose(release.centers, [[2, 2, 8], [8, 8, 2]], atol=0.2)
    assert sum(microclusters_of(release).counts) == pytest.approx(6000, rel=0.05)
    count = release.description.apart["no_value"]
    assert abs(count.estimate - 4000) < count.high - count.low < 250


def test_one_value_is_enough_and_none_has_no_distance(survey):
    release = PrivateKMeans(2, schema=SCHEMA, random_state=0).publish(survey)
    rows = pd.DataFrame([[np.nan, 8, np.nan], [np.nan] * 3, [2, np.nan, np.nan]], columns=SCORES)
    for each in (release, PrivateKMeans(2).recluster(release)):
        assert each.predict(rows).tolist() == [1, -1, 0]
        assert np.isnan(each.transform(rows)).all(axis=1).tolist() == [False, True, False]


@pytest.mark.parametrize(
    "column",
    [{"bounds": (0, 1)}, {"categories": [0, 1]}],
    ids=["one number", "one category"],
)
def test_rough_sizes_leave_them_out_where_no_gaps_were_measured(column):
    frame = pd.DataFrame({"answer": np.array([0, 1, np.nan])[GROUPS]})
    settings = {"schema": {"columns": {"answer": column}}, "describe_share": 0, "random_state": 0}
    release = PrivateKMeans(2, **settings).publish(frame)
    assert release.sizes == pytest.approx([4000, 2000], abs=150)
    assert sum(release.summary.counts) == pytest.approx(6000, abs=200)


@pytest.mark.parametrize("column", [{"bounds": (0, 10)}, {}], ids=["set aside", "no bounds"])
def test_a_column_that_took_no_part_gives_no_clustered_value(survey, column):
    filled = np.arange(len(survey)) >= len(survey) - (500 if column else 3)
    frame = survey.assign(rare=np.where(filled, 5.0, np.nan))
    schema = {"columns": SCHEMA["columns"] | {"rare": column}}
    model = PrivateKMeans(2, schema=schema, random_state=0).fit(frame)
    assert model.release_.clustered == set(SCORES)
    assert (model.labels_ == GROUPS).all()


def test_they_stay_marked_in_a_projection_and_a_sample():
    space = Space((0, 1), (Axis(0, 1), Axis(3, 3)), (Category("sex", 2, 2, 1.0),))
    rows = np.array([[0.5, 3, 1], [np.nan, 3, np.nan], [np.nan, np.nan, 0], [np.nan] * 3] * 50)
    rows[:, 1] += np.arange(len(rows))
    along = replace(space, projection=Projection((0.5,) * 4, ((1, 0, 0, 0),)))
    assert points_of(along, rows).blank.tolist() == list(range(1, 200, 2))
    sample = Sample(0.5, 1)
    expected = np.flatnonzero(np.isnan(sample.of(rows)[:, [0, 2]]).all(axis=1))
    assert 0 < len(expected) < 100
    assert points_of(replace(along, sample=sample), rows).blank.tolist() == expected.tolist()


def test_a_synthetic_copy_still_has_them(survey):
    model = PrivateSynthesizer(schema=SCHEMA, epsilon=5, random_state=0).fit(survey)
    lines = np.concatenate(list(model.blocks()))
    assert len(lines) == pytest.approx(len(survey), rel=0.02)
    assert np.isnan(lines[:, 0]).mean() == pytest.approx(0.4, abs=0.03)


def test_a_stored_release_labels_as_its_figures_were_made_until_it_is_described_again(tmp_path):
    stored, table = (
        Release.load(FORMATS / "2/release/first.json"),
        pd.read_csv(FORMATS / "2/table.csv"),
    )
    table.loc[:9, stored.columns] = np.nan
    stored.rename({0: "Other"}).save(tmp_path / "renamed.json")
    for each in (stored, Release.load(tmp_path / "renamed.json")):
        assert (each.predict(table) >= 0).all()
    stored.describe(table, epsilon=100).save(tmp_path / "described.json")
    labels = Release.load(tmp_path / "described.json").predict(table)
    assert np.flatnonzero(labels < 0).tolist() == list(range(10))


def test_dbscan_counts_the_far_and_the_blank_each_by_themselves(survey):
    release = PrivateDBSCAN(schema=SCHEMA, epsilon=5, random_state=0).publish(survey)
    later = survey.copy()
    later.loc[:699, SCORES] = [10, 0, 0]
    described = release.describe(later, epsilon=5, random_state=0)
    assert (described.predict(later)[:700] == -1).all()
    lines = described.to_pandas().query("segment == -1")
    assert list(lines.statistic) == ["no_value", "far"]
    assert list(lines.estimate) == pytest.approx([4000, 700], abs=25)


def test_the_count_holds_its_value_and_is_not_listed_where_there_are_none(survey):
    release = PrivateKMeans(2, schema=SCHEMA, random_state=0).publish(survey)
    counts = [
        release.describe(survey, epsilon=0.5, random_state=seed).description.apart["no_value"]
        for seed in range(40)
    ]
    assert sum(count.low <= 4000 <= count.high for count in counts) >= 35
    assert np.std([count.estimate for count in counts]) > (counts[0].high - counts[0].low) / 8
    full = release.describe(survey.dropna(), epsilon=1, random_state=0)
    assert list(full.description.apart) == ["no_value"]
    assert set(full.to_pandas().segment) == {0, 1}


def test_figures_with_them_are_not_set_beside_figures_without():
    stored = Release.load(FORMATS / "2/release/first.json")
    full = pd.read_csv(FORMATS / "2/table.csv")
    blank = full.assign(patient=full.patient + 1000, **dict.fromkeys(stored.columns, np.nan))
    gaps = pd.concat([full, blank])

    def compared(table, earlier):
        release = earlier.describe(table, epsilon=500, follow=earlier)
        return release.changes()["low"].is_not_null().any()

    assert compared(full, stored)
    assert not compared(gaps, stored)
    assert compared(gaps, stored.describe(gaps, epsilon=500))


def test_dask_leaves_them_out(survey):
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **loopback) as cluster, Client(cluster):
        model = PrivateKMeans(2, schema=SCHEMA, random_state=0)
        model.fit(dd.from_pandas(survey, npartitions=3))
        assert (np.asarray(model.labels_) == GROUPS).all()
    assert model.release_.description.apart["no_value"].estimate == pytest.approx(4000, abs=100)
