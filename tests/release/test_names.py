import re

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


def unnamed(release, column, segment, keys=("estimates", "lows", "highs", "margins")):
    """With these parts of one mean unknown, and its names to be worked out again."""
    fields = release.model_dump()
    for figures in fields["description"]["figures"]:
        if (figures["statistic"], figures["column"]) == ("mean", column):
            for key in keys:
                figures[key][segment] = None
    return Release.model_validate(fields | {"names": []})


def test_no_name_rests_on_a_blank_mean(release):
    """Without the young half, the middle-aged would pass for young, and the old for surely old."""
    assert unnamed(release, "age", 0).names == ["Low bmi", "Low bmi (1)", "High bmi"]


def test_a_small_blank_segment_leaves_the_others_their_names(release):
    assert unnamed(release, "age", 2).names == [*release.names[:2], "High bmi"]


def test_no_name_rests_on_an_open_side(release):
    assert "bmi" not in unnamed(release, "bmi", 2, ["lows"]).names[2]


def test_a_name_from_much_noise_is_true_of_the_members():
    assert sum(map(true_claims, range(4))) > 4


def true_claims(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.lognormal(3, 1, (6000, 3)).clip(0, 500), columns=["a", "b", "c"])
    schema = {"columns": {name: {"bounds": (0, 500), "scale": "log"} for name in frame}}
    model = PrivateKMeans(5, schema=schema, epsilon=0.7, random_state=seed).fit(frame)
    claims = [
        (number, *claim)
        for number, name in enumerate(model.release_.names)
        for claim in re.findall(r"(high|low) (\w)", name.lower())
    ]
    for number, word, column in claims:
        own = model.labels_ == number
        assert (frame[column][own].mean() > frame[column][~own].mean()) == (word == "high")
        assert next(model.release_.description.of("mean", column))[number].estimate is not None
    return len(claims)


def name_of_two_groups(columns, unread=None):
    """The larger group is at 10 in each column, and the other at the given value."""
    frame = pd.DataFrame({n: np.repeat([10.0, far], [3000, 2000]) for n, far in columns.items()})
    if unread:
        frame.loc[frame.index % 20 >= 9, unread] = np.nan
    return PrivateKMeans(2, bounds=(0, 100), epsilon=20, random_state=0).publish(frame).names[0]


def test_a_telling_column_comes_before_a_code_unless_it_tells_far_less():
    columns = {"V17": 95, "column_3": 90, "income": 80, "debt": 70}
    assert name_of_two_groups(columns) == "Low income, low debt"
    assert name_of_two_groups(columns | {"income": 25, "debt": 20}) == "Low V17, low column_3"


def test_a_column_that_mostly_did_not_read_comes_last():
    columns = {"crp": 95, "income": 50, "debt": 40}
    assert name_of_two_groups(columns) == "Low crp, low income"
    assert name_of_two_groups(columns, unread="crp") == "Low income, low debt"


def test_a_word_comes_before_a_bare_code_and_mostly_is_of_the_whole_segment():
    frame = pd.DataFrame(
        {"site": [3] * 3000 + [7] * 2000, "ward": ["East"] * 3000 + ["West"] * 2000}
    )
    columns = {"site": {"categories": [3, 7]}, "ward": {"categories": ["East", "West"]}}
    model = PrivateKMeans(2, schema={"columns": columns}, epsilon=20, random_state=0)
    assert model.publish(frame).names[0] == "Mostly ward = East, mostly site = 3"
    frame.loc[frame.index % 5 > 1, "ward"] = None
    assert model.publish(frame).names[0] == "Mostly site = 3, more ward = East"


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
