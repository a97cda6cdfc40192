"""`protect --method synthetic`, and the way back."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import Ledger, PrivateSynthesizer
from privclust.errors import TooFewRowsError

pytestmark = pytest.mark.usefixtures("people")
PROTECT = "protect people.csv --method synthetic --epsilon 1 --out out"
CLINIC = Path(__file__).parents[2] / "examples/clinic"


def agreement(truth):
    return adjusted_rand_score(truth, pl.read_csv("out/confidential/labels.csv")["cluster"])


@pytest.mark.usefixtures("fixed_chance")
def test_the_round_trip_finds_the_groups_without_the_table(done, people):
    Ledger.create("ledger", epsilon=3, delta=1e-5)
    said = done(f"{PROTECT} --keep patient_id --ledger ledger").out
    assert "Differential privacy for each row: ε = 1" in said
    assert Ledger("ledger").account().left.epsilon == 2
    Path("people.csv").unlink()
    shared = {path.name for path in Path("out").iterdir()}
    assert shared == {"protected.csv", "guarantee.json", "report.html", "confidential"}
    assert pl.read_csv("out/protected.csv").columns == ["age", "weight"]
    assert "NOT PRIVATE" in Path("out/confidential/beside.html").read_text()

    done("analyze out -k 2 --out labels.csv")
    done("rejoin out labels.csv")
    assert agreement(people["group"]) > 0.95
    kept = pl.read_csv("out/confidential/labels.csv", infer_schema=False)["patient_id"]
    assert kept.equals(people["patient_id"])


@pytest.mark.usefixtures("fixed_chance")
def test_rejoin_follows_the_columns_that_the_analyst_used(done, people):
    height = np.random.default_rng(1).choice([150.0, 190.0], len(people))
    people.with_columns(height=height).write_csv("people.csv")
    done(f"{PROTECT} --bounds 0:200")
    copy = pl.read_csv("out/protected.csv")
    tall = pl.when(pl.col("height") > 170).then(pl.lit("tall")).otherwise(pl.lit("short"))
    copy.with_columns(segment=tall).write_csv("labels.csv")
    done("rejoin out labels.csv")
    assert agreement(height > 170) > 0.98


@pytest.mark.usefixtures("fixed_chance")
def test_levels_stay_text_and_come_back(done, people):
    levels = ["=1+1", "007", "-x"]
    kinds = np.array(levels)[np.arange(len(people)) % 3]
    people.select(cluster=pl.Series(kinds)).write_csv("people.csv")
    Path("s.toml").write_text(f"[columns.cluster]\ncategories = {json.dumps(levels)}\n")
    done(f"{PROTECT} --schema s.toml")
    cells = pl.read_csv("out/protected.csv", infer_schema=False)["cluster"]
    assert set(cells) == {"'=1+1", "007", "'-x"}
    done("analyze out -k 3 --out labels.csv")
    done("rejoin out labels.csv")
    assert agreement(kinds) == 1


@pytest.mark.usefixtures("fixed_chance")
def test_a_lone_column_keeps_its_blanks(done, people):
    gaps = pl.when(pl.int_range(pl.len()) % 3 > 0).then("age")
    people.select("patient_id", gaps).write_csv("people.csv")
    done(f"{PROTECT} --bounds 0:100")
    assert pl.read_csv("out/protected.csv")["age"].is_null().mean() == pytest.approx(0.33, abs=0.05)
    done("analyze out -k 2 --out labels.csv")
    done("rejoin out labels.csv")
    assert len(pl.read_csv("out/confidential/labels.csv")) == len(people)


@pytest.mark.usefixtures("fixed_chance")
def test_three_exports_become_a_line_for_each_person(done):
    line = f"protect {CLINIC}/patients.csv --schema {CLINIC}/clinic.toml --method synthetic"
    done(f"{line} --epsilon 3 --out out")
    copy = pl.read_csv("out/protected.csv")
    assert len(copy) == pytest.approx(len(pl.read_csv(CLINIC / "patients.csv")), rel=0.05)
    assert copy["emergencies"].dtype.is_integer()
    assert copy["age"].is_between(18, 100).all()
    assert copy["diagnosis"].n_unique() > 2
    done("analyze out -k 3 --out labels.csv")
    done("rejoin out labels.csv")


def test_a_seeded_copy_is_confidential(done):
    done(f"{PROTECT} --seed 0")
    assert [path.name for path in Path("out").iterdir()] == ["confidential"]


def test_a_copy_alone_has_no_way_back(done, refused):
    done(f"{PROTECT} --copy-only")
    assert not list(Path("out").rglob("*.parquet"))
    done("analyze out -k 2 --out labels.csv")
    assert "--copy-only" in refused("rejoin out labels.csv")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--method synthetic", "Add --epsilon"),
        ("--method mdav --epsilon 1", "not differentially private"),
        ("--method rppp --set epsilon=1", "not differentially private"),
        ("--method mdav --bounds 0:1", "synthetic alone"),
        ("--method synthetic --epsilon 0 --ledger ledger", "epsilon"),
        ("--method synthetic --epsilon 9 --ledger ledger", "ledger"),
        ("--method synthetic --epsilon 1 --ledger ledger --keep nothing", "nothing"),
        ("--method synthetic --epsilon 1 --ledger ledger --group-size 5", "group"),
        ("--method synthetic --epsilon 1 --ledger ledger --copy-only --keep group", "Drop one"),
    ],
)
def test_bad_input_costs_nothing(refused, options, cause):
    Ledger.create("ledger", epsilon=3, delta=1e-5)
    assert cause in refused(f"protect people.csv {options} --out out")


def test_labels_without_their_lines_are_refused(done, refused):
    done(PROTECT)
    pl.DataFrame({"cluster": [0, 1] * 50}).write_csv("labels.csv")
    assert "lacks" in refused("rejoin out labels.csv")


@pytest.mark.usefixtures("fixed_chance")
def test_events_all_find_their_way_back(done, people):
    people.with_columns(patient_id=pl.int_range(pl.len()) // 3).write_csv("people.csv")
    Path("s.toml").write_text('person = "patient_id"\nrows_per_person = 2\n')
    done(f"{PROTECT} --schema s.toml --bounds 0:120")
    done("analyze out -k 2 --out labels.csv")
    done("rejoin out labels.csv")
    assert agreement(people["group"]) > 0.95


def test_an_empty_table_fails_by_its_noisy_count_alone(done):
    def passes(seed):
        with suppress(TooFewRowsError):
            return PrivateSynthesizer(bounds=(0, 100), random_state=seed).fit(np.empty((0, 1)))

    Path("people.csv").write_text("age,weight\n")
    done(f"{PROTECT} --columns age --bounds 0:100 --seed {next(filter(passes, range(1000)))}")


@pytest.mark.usefixtures("fixed_chance")
def test_categories_are_copied_though_no_bounds_are_found(done, people):
    people.with_columns(age=pl.lit(None), sex=pl.lit("F")).write_csv("people.csv")
    Path("s.toml").write_text('[columns.age]\n[columns.sex]\ncategories = ["F", "M"]\n')
    done(f"{PROTECT} --schema s.toml")
    copy = pl.read_csv("out/protected.csv")
    assert copy["age"].is_null().all()
    assert (copy["sex"] == "F").mean() > 0.95


def test_stored_types_are_a_stated_condition(done, people):
    people.write_parquet("people.parquet")
    line = "protect people.parquet --method synthetic --epsilon 1 --out out --force"
    for options in ("", "--columns age"):
        done(f"{line} {options}")
        assert "stored types" in Path("out/guarantee.json").read_text()


def test_sums_that_cancel_are_one_sensitive_value(done):
    amounts = [[0.1, 0.2, -0.3], [0.0, 0, 0], [5.0, 0, 0]]
    rows = [(who, who, amount) for who in range(30) for amount in amounts[who % 2 + who // 29]]
    pl.DataFrame(rows, ["who", "age", "owed"], orient="row").write_csv("people.csv")
    columns = '[columns.age]\n[columns.owed]\naggregate = "sum"\nrole = "describe"\n'
    Path("s.toml").write_text(f'person = "who"\n{columns}')
    done("protect people.csv --schema s.toml --method mdav --out out")
    assert set(pl.read_csv("out/protected.csv")["owed"]) == {0, 5}
