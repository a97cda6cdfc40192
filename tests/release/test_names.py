import numpy as np
import pandas as pd
import pytest

from privclust import PrivateKMeans, Release, Schema
from privclust.errors import ParameterError

pytestmark = pytest.mark.filterwarnings("ignore::privclust.errors.PrivclustWarning")


@pytest.fixture(scope="module")
def frame():
    centres = np.repeat([[20, 50, 50], [80, 50, 50], [50, 90, 50]], [3000, 2000, 1000], axis=0)
    return pd.DataFrame(np.random.default_rng(0).normal(centres, 3), columns=["age", "bmi", "same"])


@pytest.fixture(scope="module")
def release(frame):
    return PrivateKMeans(3, bounds=(0, 100), random_state=0).publish(frame)


def test_a_name_says_what_sets_the_segment_apart(release):
    assert release.names == ["Low age, low bmi", "High age, low bmi", "High bmi, mid age"]


def test_a_blank_mean_does_not_upset_the_ranking(release):
    fields = release.model_dump()
    for figures in fields["description"]["figures"]:
        if figures["statistic"] == "mean":
            for key in ("estimates", "lows", "highs", "margins"):
                figures[key][0] = None
    assert Release.model_validate(fields | {"names": []}).names == release.names


def test_a_level_can_name_a_segment():
    frame = pd.DataFrame({"ward": np.repeat(["A", "B"], [3000, 2000])})
    schema = Schema(columns={"ward": {"categories": ["A", "B"], "weight": 1}})
    release = PrivateKMeans(2, schema=schema, random_state=0).publish(frame)
    assert release.names == ["Mostly ward = A", "Mostly ward = B"]


def test_elapsed_time_is_not_named_as_a_date():
    frame = pd.DataFrame({"born": np.repeat(["2000-01-01", "1950-01-01"], [3000, 2000])})
    columns = {"born": {"since": "years", "bounds": (0, 100)}}
    model = PrivateKMeans(2, schema={"as_of": "2026-01-01", "columns": columns}, random_state=0)
    assert model.publish(frame).names == ["Low years since born", "High years since born"]


def test_renaming_changes_nothing_else_and_is_saved(release, frame, tmp_path):
    renamed = release.rename({0: " Young "}).rename({release.names[1]: "Old"})
    renamed.save(tmp_path / "release.json")
    loaded = Release.load(tmp_path / "release.json")
    assert loaded.names == ["Young", "Old", release.names[2]]
    assert loaded.to_polars().drop("name").equals(release.to_polars().drop("name"))
    assert (loaded.predict(frame) == release.predict(frame)).all()
    assert loaded.describe(frame, epsilon=1, random_state=0).names == loaded.names


def test_given_names_are_a_condition_of_the_guarantee(frame):
    release = PrivateKMeans(1, bounds=(0, 100)).publish(frame)
    guarantee = release.rename(["All"]).rename(["Everyone"]).guarantee
    assert guarantee.epsilon == release.guarantee.epsilon
    assert str(guarantee).count("The names that the holder gave") == 1


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ({7: "Seven"}, "no segment 7"),
        ({0: " "}, "1 to 100 characters"),
        ({0: "x" * 101}, "1 to 100 characters"),
        ({0: 5}, "text"),
        ({0: "a\x1b[2Jb"}, "control character"),
        ({0: "Same", 1: "Same"}, "Two segments"),
        (["One"], "list of 3"),
        ("abc", "list of 3"),
    ],
)
def test_bad_names_are_refused(release, names, words):
    with pytest.raises(ParameterError, match=words):
        release.rename(names)
