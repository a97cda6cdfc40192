"""Whether people seem to repeat, by a column's values as well as its name, at any size."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from privclust.errors import TableError
from privclust.tables.frames import as_table
from privclust.tables.read import open_table
from privclust.tables.repeats.refusal import check_unit


def people(count, seed=0):
    rng = np.random.default_rng(seed)
    traits = {"born": rng.integers(1930, 2005, count), "sex": rng.choice(["F", "M"], count)}
    return pd.DataFrame({"k": np.arange(1, count + 1), **traits})


def visits(rows):
    return rows.assign(pulse=np.random.default_rng(1).normal(70, 9, len(rows)).round(1))


def shuffled(rows):
    return rows.sample(frac=1, random_state=0)


@pytest.fixture(params=["csv", "parquet", "frame"])
def refusing(request, tmp_path):
    """The columns for which a table would be refused."""

    def columns(frame):
        if request.param != "frame":
            path = tmp_path / f"t.{request.param}"
            getattr(frame, f"to_{request.param}")(path, index=False)
            frame = path
        return [each.column for each in as_table(frame).repeats.found if each.is_common]

    return columns


@pytest.mark.parametrize("trait", ["born", "sex"])
def test_a_number_that_fixes_another_column_is_a_person(refusing, trait):
    assert refusing(shuffled(visits(pd.concat([people(300)[["k", trait]]] * 3)))) == ["k"]


@pytest.mark.parametrize("spacing", [1, 37])
def test_a_number_that_comes_in_runs_is_a_person(refusing, spacing):
    rng = np.random.default_rng(0)
    numbers = np.cumsum(rng.integers(1, spacing + 1, 400))
    assert refusing(visits(pd.DataFrame({"k": numbers.repeat(rng.integers(1, 9, 400))}))) == ["k"]


def test_long_identifiers_that_differ_in_the_last_digit_are_told_apart(refusing):
    assert not refusing(visits(pd.DataFrame({"patient_id": 10**17 + np.arange(500)})))


@pytest.mark.parametrize(("again", "common"), [(99, False), (100, True)])
def test_the_limit_is_a_tenth_more_rows_than_people(again, common):
    rows = people(1000).rename(columns={"k": "id"})
    (found,) = as_table(pd.concat([rows, rows[:again]])).repeats.found
    assert (*found, found.is_common) == ("id", 1000 + again, again, common)


def test_the_subject_is_named_and_the_medical_term_is_not(refusing):
    rng = np.random.default_rng(0)
    rows = people(200).iloc[rng.integers(0, 200, 900)]
    terms = {"AELLT": [f"LLT_{n:04}" for n in rng.integers(0, 80, 900)]}
    subjects = [f"S1-{n % 7}-{n}" for n in rows["k"]]
    assert refusing(pd.DataFrame({**terms, "USUBJID": subjects, "x": 1.5})) == ["USUBJID"]


def test_the_person_comes_before_the_visit(refusing):
    rows = np.arange(1200)
    frame = pd.DataFrame({"visit_id": rows // 2, "booking_id": rows // 6, "x": rows / 7})
    assert refusing(frame) == ["booking_id", "visit_id"]


def shared_columns():
    rng, count = np.random.default_rng(0), 3000
    code, level = rng.integers(0, 300, count), rng.normal(900, 90, count).astype(int)
    chapters = np.array([*"ABCDEFGHIJ"])[code // 30]
    return {
        "surnames": {"last_name": [f"Ash{'e' * n}by" for n in code % 40]},
        "codes of sex": {"GenderID": code % 2, "DeptID": code % 30},
        "diagnoses": {
            "x": [f"{letter}{n:03}" for letter, n in zip(chapters, code, strict=True)],
            "meaning": [f"Illness {'i' * n}" for n in code],
        },
        "a measurement in two units": {"x": level, "y": (level**2 / 1000).round(1)},
        "a measurement and its band": {"x": level, "y": [f"band {n // 50}" for n in level]},
        "a sorted measurement": {"x": np.sort(level)},
        "a skewed, sorted measurement": {"x": np.sort(rng.exponential(60, count).astype(int))},
        "mostly zeros": {"x": np.where(rng.random(count) < 0.9, 0, rng.integers(1, 9999, count))},
        "days": {"x": np.sort(np.datetime64("2024-01-01") + code).astype(str)},
        "labels that both sexes have": {"Nest ID": rng.integers(0, 1500, count)},
        "things beside a person": {"client_no": np.arange(count), "tutor_id": np.sort(code)},
    }


@pytest.mark.parametrize("kind", shared_columns())
def test_what_people_have_in_common_is_no_person(refusing, kind):
    assert not refusing(visits(people(3000).drop(columns="k").assign(**shared_columns()[kind])))


@pytest.mark.parametrize("name", ["k", "patient_id"])
def test_yearly_files_in_which_nobody_repeats_do_so_together(tmp_path, name):
    everyone = people(30_000).rename(columns={"k": name})
    years = [everyone[:9000], everyone[9000:18_000], everyone[18_000:], everyone[::5]]
    for at, year in enumerate(years):
        visits(year).to_csv(tmp_path / f"{at}.csv", index=False)
    (found,) = open_table(tmp_path).search.found
    assert found == (name, 36_000, pytest.approx(6000, rel=0.12))
    (tmp_path / "3.csv").unlink()
    assert not open_table(tmp_path).search.found


def test_repeats_show_across_a_shuffled_frames_parts_though_the_first_is_empty():
    rows = shuffled(visits(pd.concat([people(6000)] * 2))).reset_index(drop=True)
    frame = dd.from_pandas(rows.assign(late=rows.index >= 300), npartitions=40)
    assert [each.column for each in as_table(frame[frame.late]).repeats.found] == ["k"]


@pytest.mark.usefixtures("small_blocks")
def test_one_person_with_many_rows_is_not_lost_in_the_sample():
    numbers = np.r_[np.arange(40_000), np.full(8000, 7)]
    (found,) = as_table(pd.DataFrame({"user_id": numbers, "x": 1.5})).repeats.found
    assert found.is_common


def panel(name, identifiers=range(100_001, 100_401)):
    rows = people(400).assign(k=list(identifiers)).rename(columns={"k": name})
    return visits(rows.loc[rows.index.repeat(4)]).assign(visit=np.tile(np.arange(4), 400))


@pytest.mark.parametrize(
    "indexed",
    [
        lambda rows: rows.set_index("patient_id"),
        lambda rows: rows.set_index(["visit", "patient_id"]),
        lambda rows: rows.astype({"patient_id": str}).set_index("patient_id"),
        lambda rows: dd.from_pandas(rows.set_index("patient_id"), npartitions=3),
    ],
)
def test_people_who_repeat_in_the_index_are_refused(indexed):
    with pytest.raises(TableError, match=r"'patient_id': about 1,200 of 1,600 .*reset_index\(\)"):
        check_unit(as_table(indexed(panel("patient_id"))))


def test_an_index_of_different_people_or_with_no_name_is_accepted():
    rows = panel("patient_id")
    assert not as_table(rows[::4].set_index("patient_id")).repeats.found
    assert not as_table(rows[["pulse"]]).repeats.found


@pytest.mark.parametrize("name", ["hospital_id", "clinic_number"])
def test_a_places_name_gives_way_only_to_values_that_fix_another_column(refusing, name):
    assert refusing(shuffled(panel(name))) == [name]
    assert not refusing(panel(name)[[name, "pulse"]])


@pytest.mark.parametrize(
    ("name", "form"),
    [("site_subject", "01-{:04}"), ("household_member", "{}"), ("company_email", "a{}@x.org")],
)
def test_a_final_person_word_or_an_address_outweighs_a_places_name(refusing, name, form):
    assert refusing(panel(name, map(form.format, range(400)))[[name, "pulse"]]) == [name]
