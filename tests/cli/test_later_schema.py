"""A release, applied to a later period by that period's schema."""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from privclust import Ledger, PrivateKMeans, Release, Schema
from privclust.errors import SchemaError

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

FIRST = """person = "who"
as_of = 2024-03-31
[columns.spend]
from = "paid"
aggregate = "sum"
bounds = [0, 100]
where = { day = { from = 2024-01-01, to = 2024-03-31 } }
[columns.idle]
from = "day"
since = "days"
aggregate = "min"
bounds = [0, 400]
where = { day = { to = 2024-03-31 } }
"""
SECOND = FIRST.replace("03-31", "06-30").replace("01-01", "04-01")
PEOPLE = np.arange(2000)


def schema(text):
    Path("s.toml").write_text(text)
    return Schema.load("s.toml")


@pytest.fixture
def release(privclust, fixed_chance):
    """Even people spend much in the first quarter, and every third person in the second."""
    quarters = [
        pl.DataFrame({"who": PEOPLE, "day": day, "paid": np.where(PEOPLE % step, 10, 90)})
        for day, step in (("2024-03-01", 2), ("2024-06-01", 3))
    ]
    pl.concat(quarters).write_csv("t.csv")
    found = PrivateKMeans(2, schema=schema(FIRST), epsilon=5).publish("t.csv")
    found.save("r.json")
    return found


def second_labels(release):
    much = int(np.argmax([spend for spend, _ in release.centers]))
    return np.tile(np.where(PEOPLE % 3, 1 - much, much), 2).tolist()


def test_the_commands_take_the_new_window(done, release):
    schema(SECOND)
    done("predict r.json t.csv --schema s.toml --out labels.csv")
    assert (
        "own declaration"
        not in done("describe r.json t.csv --schema s.toml --epsilon 5 --out out").err
    )
    done("predict out t.csv --out again.csv")
    for file in ("labels.csv", "out/confidential/labels.csv", "again.csv"):
        assert pl.read_csv(file)["cluster"].to_list() == second_labels(release)
    stored = Release.load("out/release.json").schema_
    assert stored.as_of == stored.columns["spend"].where["day"].end == date(2024, 6, 30)


def test_python_takes_it_too_with_the_new_way_of_writing_dates(release):
    frame = pl.read_csv("t.csv").with_columns(pl.col("day").str.to_date().dt.to_string("%m/%d/%Y"))
    later = schema(SECOND.replace("bounds", 'date_format = "%m/%d/%Y"\nbounds'))
    assert release.predict(frame, schema=later).tolist() == second_labels(release)
    described = release.describe(frame, schema=later, epsilon=5)
    assert described.predict(frame).tolist() == second_labels(release)
    assert sorted(described.sizes) == pytest.approx([667, 1333], abs=30)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("as_of = 2024-06-30", "moves `as_of`"),
        (FIRST.replace("as_of = 2024-03-31", "as_of = 2024-06-30"), "moves `as_of`"),
        (SECOND.replace("as_of = 2024-06-30", "as_of = 2024-03-31"), "new `as_of`"),
        (SECOND.partition("[columns.idle]")[0], "window of dates in 'idle'"),
        (SECOND.replace('"sum"', '"max"'), "`aggregate`"),
        (SECOND.replace('"days"', '"months"'), "`since`"),
        (SECOND.replace('"paid"', '"who"'), "`from`"),
        (SECOND.replace("04-01", "06-01"), "length of its window"),
        (SECOND.replace("where = { day = { to = 2024-06-30 } }", ""), "`where`"),
        (SECOND.replace("{ day = { to", "{ paid = 10, day = { to"), "`where`"),
    ],
)
def test_nothing_is_half_applied(refused, release, text, message):
    later = schema(text)
    Ledger.create("l", 3, 1e-5)
    for command in ("predict r.json t.csv", "describe r.json t.csv --epsilon 1 --ledger l"):
        assert message in " ".join(refused(f"{command} --schema s.toml --out out").split())
    with pytest.raises(SchemaError, match=message):
        release.predict("t.csv", schema=later)
    with pytest.raises(SchemaError, match=message):
        release.describe("t.csv", schema=later, epsilon=1, ledger="l")
    assert not Ledger("l").account().entries


def test_an_entry_with_markers_alone_keeps_the_derivation(release):
    later = Schema(columns={"SPEND": {"missing": ["-1"]}})
    assert release.predict("t.csv", schema=later).tolist() == release.predict("t.csv").tolist()


def test_the_words_for_yes_can_be_supplied_but_not_changed(privclust, fixed_chance):
    def declared(**keys):
        return Schema(person="who", columns={"seen": {"aggregate": "any", **keys}})

    flags = pl.DataFrame({"who": PEOPLE, "seen": PEOPLE % 2})
    words = flags.with_columns(pl.col("seen").replace_strict({0: "home", 1: "ward"}))
    first = PrivateKMeans(2, schema=declared(), epsilon=5).publish(flags)
    later = first.describe(words, schema=declared(yes="ward"), epsilon=5)
    assert len(set(first.predict(flags)[:2])) == 2
    assert later.predict(words).tolist() == first.predict(flags).tolist()
    with pytest.raises(SchemaError, match="`yes`"):
        later.predict(words, schema=declared(yes="home"))
