import re
import shutil
from pathlib import Path

import pytest

CLINIC = Path(__file__).parents[2] / "examples/clinic"
QUICK = "preview -k 2 --runs 10 --epsilon 0.1,2"


@pytest.fixture
def schema(tmp_path):
    (tmp_path / "s.toml").write_text('[columns]\nage = {bounds = [0, 100]}\n"[red]kg" = {}\n')


def test_it_needs_only_the_schema_and_writes_only_the_plot(done, tmp_path):
    shutil.copy(CLINIC / "clinic.toml", tmp_path)  # without the files that it names
    out = done(f"{QUICK} --schema clinic.toml --people 20000 --precision egfr=1 --plot p.svg").out
    assert "For means of 'egfr' within ±1 in nine runs of ten, take ε = 2." in out
    assert re.search(r"spend +median +±", out)
    assert re.search(r"diagnosis +share +±", out)
    assert {path.name for path in tmp_path.iterdir()} == {"clinic.toml", "p.svg"}
    assert "<svg" in (tmp_path / "p.svg").read_text()


def test_missing_bounds_are_named_and_can_be_given_or_left_out(schema, done, refused):
    line = f"{QUICK} --schema s.toml --people 3000"
    assert re.search(r"none for '\[red\]kg'.*bounds = .*--like", refused(line))
    assert "[red]kg" in done(f"{line} --bounds [red]kg=0:200").out
    assert "kg" not in done(f"{line} --exclude [red]kg").out


def test_a_given_table_is_said_to_be_unprotected(people, done):
    out = done(f"{QUICK} --like people.csv").out
    assert "3,000 people" in out
    assert "NO protection. It must be public or synthetic" in out
    assert "No bounds are declared for 'age', 'weight'" in out


def test_a_synthetic_copy_stands_in_for_the_tables_that_it_came_from(done, refused, tmp_path):
    shutil.copytree(CLINIC, tmp_path, dirs_exist_ok=True)
    line = f"{QUICK} --schema clinic.toml --people 9000 --like"
    assert "never reads the schema's file for the table 'visits'" in refused(f"{line} patients.csv")
    done("protect patients.csv --schema clinic.toml --method synthetic --epsilon 5 --out copy")
    for export in tmp_path.glob("*.csv"):
        export.unlink()
    outcome = done(f"{line} copy")
    assert re.search(r"days_since_seen +mean +±\d", outcome.out)
    assert "missing" not in outcome.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--people 100", "Give a --schema"),
        ("--schema s.toml", "Give --people"),
        ("--like people.csv --precision 2", "such as 0.02"),
        ("--like people.csv --precision age=2%", "in its units"),
        ("--like people.csv --precision aeg=2", "Did you mean 'age'"),
        ("--like people.csv --epsilon one", "Write numbers"),
        ("--like people.csv --method dp-sc", "no private method"),
        ("--like people.csv --method dbscan", "takes no -k"),
        ("--like people.csv --plot p.html", ".png"),
        ("--like people.csv --plot old.png", "--force"),
    ],
)
def test_bad_options_are_refused(people, schema, refused, tmp_path, options, message):
    (tmp_path / "old.png").write_text("mine")
    assert message in refused(f"{QUICK} {options}")
