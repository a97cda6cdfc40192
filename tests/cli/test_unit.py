"""The unit is stated, or plainly safe to assume."""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from privclust import Ledger, PrivateKMeans, PrivateSynthesizer, Schema
from privclust.errors import ParameterError, SchemaError, TableError
from privclust.protect import MDAV

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

CLUSTER = "cluster t.csv -k 2 --epsilon 1 --out out"
SYNTHETIC = "protect t.csv --method synthetic --epsilon 1 --out out"
GROUPED = "protect t.csv --method mdav --out out"
COLUMNS = {"age": {"bounds": (0, 100)}, "ward": {"categories": "discover"}}
DISCOVER = '[columns]\nage.bounds = [0, 100]\nward.categories = "discover"'


@pytest.fixture
def stays(tmp_path):
    """t.csv: three stays each of 700 lodgers, in no order."""
    rng = np.random.default_rng(0)
    lodger = rng.permutation(np.arange(2100) // 3)
    age, ward = rng.integers(20, 90, 700)[lodger], rng.choice(["east", "west"], 2100)
    frame = pl.DataFrame({"lodger": lodger, "age": age, "ward": ward})
    frame.write_csv(tmp_path / "t.csv")
    return frame


@pytest.mark.parametrize("line", [CLUSTER, SYNTHETIC, GROUPED])
def test_repeated_people_are_refused_before_any_charge(done, refused, stays, line):
    done("ledger create l --epsilon 5 --delta 1e-5")
    message = refused(f"{line} --columns age {'' if line == GROUPED else '--ledger l'}")
    assert "Values repeat in 'lodger'" in message
    assert "give it as --person" in message
    assert "--person none" in message
    for unit in ("lodger", "none"):
        assert "repeat" not in done(f"{line} --columns age --person {unit} --force").err


def test_commands_that_publish_nothing_are_not_refused(done, stays):
    done(f"{CLUSTER} --columns age --person none")
    done("predict out t.csv --out labels.csv")
    done("rank t.csv")
    Path("s.toml").write_text(DISCOVER)
    said = done("check t.csv --schema s.toml").err
    assert "refuse such a table" in said
    assert "until the unit is stated" in said


def test_the_statement_is_not_stored_and_so_does_not_vouch_for_a_later_table(done, refused, stays):
    done(f"{CLUSTER} --columns age --person none")
    assert '"person": null' in Path("out/release.json").read_text()
    line = "describe out t.csv --epsilon 1 --out later"
    assert "Values repeat" in refused(line)
    done(f"{line} --person none")


@pytest.mark.parametrize("line", [CLUSTER, SYNTHETIC])
def test_discovery_needs_the_unit_even_where_nothing_repeats(done, refused, stays, line):
    stays.drop("lodger").write_csv("t.csv")
    Path("s.toml").write_text(DISCOVER)
    assert "'ward' cannot be discovered until" in refused(f"{line} --schema s.toml")
    Path("s.toml").write_text(f"person = false\n{DISCOVER}")
    done(f"{line} --schema s.toml")
    assert "east" in Path("out/report.html").read_text()


def test_a_column_named_none_is_named_in_a_schema(done, refused, stays):
    stays.rename({"lodger": "none"}).write_csv("t.csv")
    assert 'person = "none"' in refused(f"{CLUSTER} --person none --header 1")
    Path("s.toml").write_text('person = "none"\nlayout.header = 1')
    assert "People: 700" in done("check t.csv --schema s.toml").out


def test_a_draft_offers_both_statements_and_keeps_the_one_given(done, people):
    names = [f"Ash{'e' * (n % 30)}by" for n in range(3000)]
    people.with_columns(last_name=pl.Series(names), GenderID=pl.lit(1)).write_csv("t.csv")
    _, draft, said = done("schema t.csv")
    offered = [line for line in draft.splitlines() if line.startswith("# person =")]
    assert offered == ['# person = "patient_id"', "# person = false"]
    assert "repeat" not in said
    assert tomllib.loads(done("schema t.csv --person none").out)["person"] is False


@pytest.mark.parametrize("kind", [PrivateKMeans, PrivateSynthesizer, MDAV])
@pytest.mark.parametrize("form", ["polars", "pandas"])
def test_frames_are_refused_as_files_are_and_arrays_are_not(stays, kind, form):
    frame = stays if form == "polars" else stays.to_pandas()
    with pytest.raises(TableError, match=r"repeat in 'lodger'.*person=False"):
        kind().fit(frame)
    assert kind(person="lodger").fit(frame).n_features_in_ == 3
    assert kind(person=False).fit(frame).n_features_in_ == 3
    assert kind(schema=Schema(person=False)).fit(frame).n_features_in_ == 3
    assert kind().fit(stays.drop("ward").to_numpy()).n_features_in_ == 2


def test_an_array_needs_the_unit_for_discovery(stays, tmp_path):
    rows, ledger = stays.drop("lodger").to_numpy(), Ledger.create(tmp_path / "l", 1, 1e-5)
    model = PrivateKMeans(2, schema={"columns": COLUMNS}, ledger=ledger)
    with pytest.raises(ParameterError, match="until the unit is stated"):
        model.fit(rows)
    release = model.set_params(person=False).publish(rows)  # with the whole budget
    assert set(release.categories[0].levels) == {"east", "west", "other"}


def test_true_states_nothing():
    with pytest.raises(SchemaError, match="person: Name a column, or write false"):
        Schema(person=True)
    with pytest.raises(ParameterError, match="or False"):
        MDAV(person=True).check()
