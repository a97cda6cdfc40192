"""Categories and people, from a frame to a release."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import PrivateKMeans, Release, Schema
from privclust.errors import SchemaError

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

GENERATOR = np.random.default_rng(0)
OLD = GENERATOR.random(6000) < 0.3
PEOPLE = pd.DataFrame(
    {
        "sex": GENERATOR.choice(["F", "M"], 6000),
        "age": GENERATOR.normal(np.where(OLD, 75, 45), 4),
        "work": np.where(OLD, "retired", GENERATOR.choice(["employed", "student"], 6000)),
        "home": np.where(OLD, "owned", "rented"),
    }
)
AGE = {"bounds": (0, 100)}
SEX = {"categories": ["F", "M"]}
WORK = {"categories": ["employed", "student", "retired", "never"]}


def fit(columns, frame=PEOPLE, person=None, seed=0):
    schema = Schema(columns=columns, person=person)
    return PrivateKMeans(2, bounds=schema, random_state=seed).fit(frame)


def test_a_category_without_weight_is_profiled_but_does_not_steer():
    model = fit({"sex": SEX, "age": AGE, "work": WORK})
    assert model.release_.columns == ["age"]
    assert adjusted_rand_score(model.labels_, OLD) > 0.99
    for profile in model.release_.categories:
        exact = pd.crosstab(model.labels_, PEOPLE[profile.name], normalize="index")
        exact = exact.reindex(columns=profile.levels, fill_value=0)
        np.testing.assert_allclose(profile.shares, exact, atol=0.03)


def test_a_weighted_category_steers_and_survives_saving(tmp_path):
    model = fit({"age": AGE, "sex": SEX | {"weight": 1}})
    assert adjusted_rand_score(model.labels_, PEOPLE.sex) == 1
    model.release_.save(tmp_path / "release.json")
    loaded = Release.load(tmp_path / "release.json")
    np.testing.assert_array_equal(loaded.predict(PEOPLE), model.labels_)


def test_categories_alone_are_clustered_on():
    model = fit({"work": WORK, "home": {"categories": ["owned", "rented"]}})
    assert model.release_.centers == [[], []]
    assert adjusted_rand_score(model.labels_, OLD) == 1
    with pytest.raises(SchemaError, match="weight"):
        fit({"work": WORK | {"weight": 0}})


def test_margins_hold_about_nineteen_errors_in_twenty():
    inside = []
    for seed in range(40):
        model = fit({"age": AGE, "sex": SEX}, seed=seed)
        release, groups = model.release_, PEOPLE.groupby(model.labels_)
        women = groups.sex.agg(lambda sex: (sex == "F").mean())
        inside += [
            abs(np.ravel(release.centers) - groups.age.mean()) < np.ravel(release.margins),
            abs(release.sizes - groups.size()) < release.size_margins,
            abs(np.array(release.categories[0].shares)[:, 0] - women)
            < release.categories[0].margins,
        ]
    assert 0.88 < np.mean(inside) < 0.995


def test_a_person_with_sixty_visits_has_the_influence_of_one():
    once = PEOPLE.assign(patient=np.arange(6000), age=PEOPLE.age.round())
    often = pd.concat([once, *[once[:5]] * 59]).sample(frac=1, random_state=0)
    first, second = (fit({"age": AGE, "work": WORK}, f, "patient") for f in (once, often))
    assert first.release_ == second.release_
    np.testing.assert_array_equal(second.labels_, first.labels_[often.patient])


def test_the_guarantee_names_the_person_column():
    schema = Schema(columns={"age": AGE}, person="patient")
    guarantee = (
        PrivateKMeans(2, bounds=schema).publish(PEOPLE.assign(patient=PEOPLE.index)).guarantee
    )
    assert guarantee.unit == "person"
    assert "one value of 'patient'" in str(guarantee)
