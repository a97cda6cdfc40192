from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from privclust.errors import TableError
from privclust.schema.schema import Schema

NAN = np.nan
HEALTH = {1: "Poor", 2: "Fair", 3: "Good", 8: "Don't know", 9: "Refused"}


@pytest.fixture(params=["sav", "dta"])
def save(request, tmp_path):
    def save(labels, name="survey", **cells):
        file = tmp_path / f"{name}.{request.param}"
        write = getattr(pyreadstat, f"write_{request.param}")
        write(pd.DataFrame(cells), file, variable_value_labels=labels)
        return file

    return save


@pytest.fixture
def health(save):
    return save({"health": HEALTH}, who=[1, 2, 3, 4, 5], health=[1, 2, 3, 8, 9])


@pytest.mark.parametrize("missing", [["don't know", "Refused"], [8, 9], [8, "Refused"]])
@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ({}, [1, 2, 3]),
        ({"decimal": ","}, [1, 2, 3]),
        ({"categories": ["Good", "Fair", "Poor"]}, [2, 1, 0]),
        ({"categories": [3, 2, 1]}, [2, 1, 0]),
        ({"categories": ["Good", 1, "rest"], "other": True}, [1, 2, 0]),
    ],
)
def test_labels_and_codes_match_alike(read, health, missing, declared, expected):
    schema = Schema(columns={"health": {"missing": missing, **declared}})
    table, values = read(health, schema=schema)
    np.testing.assert_array_equal(values.ravel(), [*expected, NAN, NAN])
    assert not [notice for notice in table.notices if "Refused" in notice or "count as" in notice]


def test_one_source_is_read_in_many_ways_at_once(read, health):
    conditions = ["Fair", 2, ["Poor", 3], {"from": 2, "to": 3}]
    columns = {str(n): {"from": "who", "where": {"health": c}} for n, c in enumerate(conditions)}
    columns |= {"level": {"from": "health", "categories": ["Poor", 2]}, "health": {"missing": 9}}
    _, values = read(health, schema=Schema(columns=columns))
    kept = [column[~np.isnan(column)].tolist() for column in values.T]
    assert kept == [[2], [2], [1, 3], [2, 3], [0, 1], [1, 2, 3, 8]]


def test_codes_that_share_a_label_and_labels_that_are_numbers(read, save):
    file = save({"x": {1: "0", 2: "1", 3: "More", 4: "More"}}, x=[1, 2, 3, 4])

    def places(*categories):
        return read(file, schema=Schema(columns={"x": {"categories": categories}}))[1].ravel()

    assert places("0", "1", "More").tolist() == [0, 1, 2, 2]
    assert places("0", "1", "3", "4").tolist() == [0, 1, 2, 3]


def test_each_file_has_its_own_labels(read, save):
    first = save({"x": {9: "Refused"}}, "wave1", x=[8, 9])
    save({"x": {8: "Refused"}}, "wave2", x=[8, 9])
    schema = Schema(columns={"x": {"missing": "Refused"}})
    _, values = read(first.with_stem("wave*"), schema=schema)
    np.testing.assert_array_equal(values.ravel(), [8, NAN, NAN, 9])


@pytest.mark.parametrize(
    ("labels", "yes", "others"),
    [
        ({0: "Stayed home", 1: "Went in"}, 1, [0, 0, 0]),
        ({1: "Yes", 2: "No", 9: "Refused"}, 1, [2, 2, 9]),
        ({0: "Yes, once or more", 1: "No"}, 0, [1, 1, 1]),
        ({0: "Never", 99: "Not asked"}, 4, [0, 0, 99]),
    ],
)
def test_any_knows_which_codes_mean_yes(read, save, labels, yes, others):
    file = save({"seen": labels}, who=[1, 2, 3, 4], seen=[yes, *others])
    _, values = read(file, schema=Schema(person="who", columns={"seen": {"aggregate": "any"}}))
    assert np.nansum(values) == 1


@pytest.mark.parametrize("no", [0, 2])
@pytest.mark.parametrize("said", [{"yes": "Went in"}, {"yes": 1}, {"where": {"seen": "Went in"}}])
def test_the_schema_says_which_codes_mean_yes(read, save, no, said):
    labels = {"seen": {1: "Went in", no: "Stayed home"}}
    file = save(labels, who=range(40), seen=[1, no, no, no] * 10)
    schema = Schema(person="who", columns={"seen": {"aggregate": "any", **said}})
    assert read(file, schema=schema)[1].sum() == 10


def test_any_does_not_guess_from_other_codes(read, save):
    file = save({"seen": {1: "Went in", 2: "Stayed home"}}, who=range(40), seen=[1, 2] * 20)
    with pytest.raises(TableError, match="mean yes"):
        read(file, schema=Schema(person="who", columns={"seen": {"aggregate": "any"}}))


def test_a_labelled_code_is_no_number_unless_it_is_named(read, save):
    labels = {
        "health": HEALTH,
        "hours": {98: "Don't know", 99: "Refused"},
        "cost": {0: "None", 500: "500 or more"},
        "leaning": {0: "Left", 9: "Right"},
    }
    file = save(
        labels,
        health=[1, 2, 3, 8, 9] * 20,
        hours=[98, 99] * 45 + [*range(10)],
        cost=[0] * 90 + [*range(9), 500],
        leaning=[*range(10)] * 10,
    )
    table, _ = read(file)
    assert list(table.columns) == ["hours", "cost", "leaning"]
    said = " ".join(table.notices)
    assert "categories, and not numbers: 'health'" in said
    assert "9 ('Refused') in 'health'" in said
    assert """count as numbers: 98 ("Don't know") in 'hours', 99 ('Refused') in 'hours'.""" in said

    table, values = read(file, columns=["health"])
    assert values[:5, 0].tolist() == [1, 2, 3, 8, 9]
    assert """count as numbers: 8 ("Don't know") in 'health'""" in " ".join(table.notices)


def test_groups_are_found_in_the_numbers_and_no_label_is_published(privclust, save):
    random = np.random.default_rng(0)
    tall = random.random(2000) < 0.5
    labels = {"clinic": {1: "Quillhaven", 2: "Marrowgate"}}
    file = save(labels, cm=random.normal(150 + 35 * tall, 3), clinic=random.integers(1, 3, 2000))
    outcome = privclust("cluster -k 2 --epsilon 2 --seed 1 --out out", file)
    assert outcome.status == 0, outcome.err
    found = pd.read_csv(next(Path("out").rglob("labels.csv"))).iloc[:, -1]
    assert abs(np.corrcoef(found, tall)[0, 1]) > 0.99
    assert not any(b"Quillhaven" in f.read_bytes() for f in Path("out").rglob("*.*"))
