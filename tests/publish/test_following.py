"""Numbers and names that outlast a rerun, against the groups that the rows were drawn from."""

import numpy as np
import pandas as pd
import pytest

import privclust
from privclust import Ledger, PrivateKMeans, Release, Schema
from privclust.errors import ParameterError
from privclust.report.changes import changes_since
from privclust.report.measures import measures_of

pytestmark = pytest.mark.filterwarnings("ignore::privclust.errors.PrivclustWarning")

PLACES = {"a": (20, 20), "b": (20, 80), "c": (80, 20), "d": (80, 80), "e": (50, 50)}


def table(groups, seed=0, each=2000, **places):
    generator = np.random.default_rng(seed)
    labels = np.repeat([*groups], each)
    rows = generator.normal([(PLACES | places)[label] for label in labels], 3)
    return pd.DataFrame(rows, columns=["x", "y"]), labels


def release_of(frame, k, seed, kind=PrivateKMeans, **settings):
    settings = {"bounds": (0, 100), "random_state": seed} | settings
    return kind(k, **settings).publish(frame)


def numbers_of(release, frame, labels):
    return (
        pd.Series(release.predict(frame)).groupby(labels).agg(lambda own: own.mode()[0]).to_dict()
    )


def courses_of(release):
    return {each.number: each for each in changes_since(release, measures_of(release)).courses}


@pytest.mark.parametrize("bounds", [(0, 100), None])
@pytest.mark.parametrize(
    "kind", ["PrivateKMeans", "PrivateSpectralClustering", "PrivateAgglomerativeClustering"]
)
def test_a_rerun_keeps_peoples_numbers(kind, bounds):
    frame, _ = table("abcde")
    settings = {"kind": getattr(privclust, kind), "bounds": bounds}
    earlier = release_of(frame, 5, 0, **settings)
    before = earlier.predict(frame)
    alone = [release_of(frame, 5, seed, **settings) for seed in (1, 2)]
    assert min(np.mean(each.predict(frame) == before) for each in alone) < 0.7
    for seed in (1, 2):
        later = release_of(frame, 5, seed, follow=earlier, **settings)
        assert np.mean(later.predict(frame) == before) > 0.95
        assert later.names == earlier.names
        assert not any(course.moves for course in courses_of(later).values())


def test_the_new_and_the_vanished_are_marked_and_no_number_returns(tmp_path):
    first = release_of(table("abc")[0], 3, 0)
    old = numbers_of(first, *table("abc"))
    second = release_of(table("bcd", 1)[0], 3, 1, follow=first)
    assert numbers_of(second, *table("bcd")) == {"b": old["b"], "c": old["c"], "d": 3}
    statuses = dict(second.changes().select("segment", "status").iter_rows())
    assert statuses == {old["a"]: "vanished", old["b"]: "kept", old["c"]: "kept", 3: "new"}

    second.save(tmp_path / "release.json")
    third = release_of(table("bc", 2)[0], 2, 2, follow=tmp_path)
    fourth = release_of(table("bce", 3)[0], 3, 3, follow=third)
    assert numbers_of(fourth, *table("bce")) == {"b": old["b"], "c": old["c"], "e": 4}


def test_figures_stay_with_their_numbers_across_a_gap():
    first = release_of(table("abcd")[0], 4, 0)
    gone = next(name for name, n in numbers_of(first, *table("abcd")).items() if n == 1)
    frame, _ = table("abcd".replace(gone, ""), 1)
    second = release_of(frame, 3, 1, follow=first)
    for release in (second, second.describe(frame, epsilon=1, random_state=0)):
        assert release.numbers == [0, 2, 3]
        labels = release.predict(frame)
        means = release.to_polars().filter(statistic="mean")
        for number, column, mean in means.select("segment", "column", "estimate").iter_rows():
            assert mean == pytest.approx(frame[column][labels == number].mean(), abs=1)
        assert (np.take(release.numbers, release.transform(frame).argmin(axis=1)) == labels).all()


def test_a_change_is_found_where_it_was_planted():
    first = release_of(table("abc")[0], 3, 0)
    number = numbers_of(first, *table("abc"))
    second = release_of(table("abcc", 1, a=(26, 20))[0], 3, 1, follow=first)
    lines = second.changes()
    moved = lines.filter(segment=number["a"], column="x", statistic="mean").row(0, named=True)
    assert moved["low"] < 6 < moved["high"] < moved["low"] + 2
    grown = lines.filter(segment=number["c"], statistic="size").row(0, named=True)
    assert grown["low"] < 2000 < grown["high"] < grown["low"] + 300
    said = {n: [words.split()[0] for words, _ in c.moves] for n, c in courses_of(second).items()}
    assert said == {number["a"]: ["x"], number["b"]: [], number["c"]: ["size"]}


def test_a_moved_border_is_not_told_as_a_change_in_people():
    frame = pd.DataFrame(np.random.default_rng(0).normal(50, 10, (30_000, 2)), columns=["x", "y"])
    first = release_of(frame, 3, 0)
    courses = [
        course
        for seed in range(1, 5)
        for course in courses_of(release_of(frame, 3, seed, follow=first)).values()
    ]
    assert any(course.redrawn for course in courses)
    assert not any(course.moves for course in courses)


def test_columns_may_come_in_another_order_with_other_bounds():
    frame, _ = table("abcd")
    first = release_of(frame, 4, 0)
    second = release_of(frame[["y", "x"]], 4, 1, bounds=(-50, 120), follow=first)
    assert np.mean(second.predict(frame) == first.predict(frame)) > 0.99
    assert "clipping may differ" in " ".join(changes_since(second, measures_of(second)).meaning)


def test_categories_are_matched_by_their_levels_names():
    frame = pd.DataFrame({"ward": np.repeat([*"pqr"], 2000)})

    def fit(levels, seed, **settings):
        schema = Schema(columns={"ward": {"categories": levels, "weight": 1}})
        return PrivateKMeans(3, schema=schema, random_state=seed, **settings).publish(frame)

    first = fit([*"pqr"], 0)
    assert (fit([*"rspq"], 1, follow=first).predict(frame) == first.predict(frame)).all()


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (lambda frame: frame.rename(columns={"y": "z"}), "it has 'y'.*it lacks 'z'"),
        (lambda frame: frame.assign(z=frame.x), "it lacks 'z'"),
    ],
)
def test_other_columns_are_refused_before_any_charge(tmp_path, other, words):
    frame, _ = table("ab")
    ledger = Ledger.create(tmp_path / "ledger", epsilon=5, delta=1e-5)
    first = release_of(frame, 2, None)
    with pytest.raises(ParameterError, match=words):
        release_of(other(frame), 2, None, follow=first, ledger=ledger)
    assert not ledger.account().entries


def test_a_private_release_repeats_nothing_that_is_not():
    frame, _ = table("ab")
    seeded = release_of(frame, 2, 0)
    with pytest.raises(ParameterError, match="not private"):
        release_of(frame, 2, None, follow=seeded)
    private = release_of(frame, 2, None)
    with pytest.raises(ParameterError, match="not private"):
        private.follow(seeded)
    with pytest.raises(ParameterError, match="not private"):
        PrivateKMeans(2, follow=seeded).recluster(private)


def test_the_guarantee_adds_up_what_was_followed():
    frame, _ = table("ab")
    first = release_of(frame, 2, None, epsilon=0.5)
    second = release_of(frame, 2, None, epsilon=0.75, follow=first)
    third = release_of(frame, 2, None, follow=second)
    assert third.guarantee.epsilon == 1
    assert "ε = 1.25 and δ = 2e-06" in str(third.guarantee)
    assert str(third.follow(first).guarantee).count("An earlier release") == 1
    assert "An earlier release" not in str(PrivateKMeans(2).recluster(third).guarantee)


@pytest.mark.parametrize("outcome", [{"bounds": (0, 9)}, {"categories": ["0", "1"]}])
def test_an_outcome_may_come_before_the_other_columns(outcome):
    frame = table("abcd")[0].assign(ill=np.arange(8000) % 2)
    schema = {"columns": {"ill": outcome | {"role": "describe"}, "x": {}, "y": {}}}
    first = release_of(frame, 4, 0, schema=schema)
    second = release_of(frame, 4, 1, schema=schema).follow(first)
    assert np.mean(second.predict(frame) == first.predict(frame)) > 0.99
    assert "ill" in second.changes()["column"]


def test_a_fault_in_following_loses_no_release(monkeypatch):
    frame, _ = table("ab")
    first = release_of(frame, 2, 0)
    monkeypatch.setattr("privclust.publish.following.matches", lambda *_: 1 / 0)
    second = release_of(frame, 2, 1, follow=first)
    assert second.earlier is None
    assert "follow no release" in second.notes[-1]


def test_a_run_that_is_shared_is_not_added_twice():
    frame, _ = table("ab")
    first = release_of(frame, 2, None, epsilon=0.5)
    second = first.describe(frame, epsilon=1, follow=first)
    third = second.describe(frame, epsilon=1, follow=second)
    again = PrivateKMeans(2, follow=first).recluster(first)
    for release, total in ((second, 1.5), (third, 2.5), (again, 0.5)):
        assert (release.guarantee.epsilon, release.earlier.epsilon) == (total, 0)
        assert "Its cost is part of" in str(release.guarantee)
    assert first.describe(frame, epsilon=1, follow=second).earlier.epsilon == 1
    assert release_of(frame, 2, None, follow=third).earlier.epsilon == 2.5
    assert "not compared" in str(courses_of(again)[0])


@pytest.mark.parametrize("unit", [{"person": "id"}, {"person": "id", "rows_per_person": 2}])
def test_a_release_for_people_cannot_follow_one_for_rows(unit):
    frame = table("ab")[0].assign(id=np.arange(4000) // 20)
    columns = {"x": {}, "y": {}}
    rows = release_of(frame, 2, None, schema={"person": False, "columns": columns})
    with pytest.raises(ParameterError, match="counts rows"):
        release_of(frame, 2, None, schema={"columns": columns} | unit, follow=rows)


def test_an_outcome_that_is_redefined_is_no_longer_compared():
    frame = table("ab")[0].assign(ward=np.resize([*"pqr"], 4000))

    def schema(levels):
        ward = {"categories": [*levels], "role": "describe"}
        return Schema(columns={"x": {}, "y": {}, "ward": ward})

    first = release_of(frame, 2, 0, schema=schema("pqr"))
    second = release_of(frame, 2, 1, schema=schema("pqr"), follow=first)
    assert "ward" in second.changes()["column"]
    third = second.describe(frame, epsilon=1, schema=schema("pq"), random_state=0)
    assert set(third.changes()["column"]) == {None, "x", "y"}


def test_fixed_borders_keep_even_an_empty_segment():
    frame = pd.DataFrame({"ward": np.repeat([*"pq"], 2000)})
    schema = Schema(columns={"ward": {"categories": [*"pq"], "weight": 1}})
    first = PrivateKMeans(4, schema=schema, random_state=0).publish(frame)
    assert first.describe(frame, epsilon=1, follow=first, random_state=0).numbers == first.numbers


def test_a_release_of_the_first_format_can_be_followed(pytestconfig):
    old = Release.load(pytestconfig.rootpath / "tests/formats/1/kmeans.json")
    again = old.reordered(list(range(len(old.sizes)))[::-1]).follow(old)
    assert again.centers == old.centers
