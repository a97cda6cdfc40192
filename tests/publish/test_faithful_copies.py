"""What an analyst finds in a synthetic copy, against what the table holds."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

from privclust import PrivateSynthesizer
from privclust.errors import SchemaError

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

OUTCOME = {"role": "describe"}
STAYS = """
person = false
as_of = 2025-12-31
[columns]
age = { bounds = [18, 100] }
admitted = { since = "days", bounds = [0, 1100] }
left = { since = "days", bounds = [0, 1100], at_least = "admitted" }
line = { categories = ["DSL", "Fibre", "None"] }
speed = { bounds = [0, 100], only_if = { line = "Fibre" } }
years = { bounds = [0, 5], event = "died", role = "describe" }
[columns.extra]
categories = ["Yes", "No", "Not offered"]
only_if = { line = ["DSL", "Fibre"] }
otherwise = "Not offered"
"""


def copy_of(table, columns, epsilon=1, seed=0):
    schema = {"person": False, "columns": columns}
    return PrivateSynthesizer(epsilon=epsilon, schema=schema, random_state=seed).fit(table).sample()


def stays(count=5000):
    rng = np.random.default_rng(0)
    came = [date(2023, 2, 1) + timedelta(int(days)) for days in rng.integers(900, size=count)]
    line = rng.choice(["DSL", "Fibre", "None"], count, p=[0.35, 0.43, 0.22])
    columns = {
        "age": rng.uniform(20, 90, count),
        "admitted": came,
        "left": [day + timedelta(int(rng.integers(1, 12))) for day in came],
        "line": line,
        "extra": np.where(line == "None", "Not offered", rng.choice(["Yes", "No"], count)),
        "speed": np.where(line == "Fibre", rng.uniform(20, 90, count), np.nan),
        "years": rng.uniform(0, 7, count),
        "died": rng.integers(2, size=count),
    }
    return pl.DataFrame(columns).fill_nan(None)


def test_each_kind_of_outcome_keeps_its_regression():
    rng, count = np.random.default_rng(0), 20_000
    x, idle, b = rng.normal(size=count), rng.normal(size=count), rng.random(count) < 0.3
    death, end = rng.exponential(4 / 2.0**b), rng.uniform(0, 12, count)
    table = pl.DataFrame(
        {
            "x": x,
            "idle": idle,
            "b": np.where(b, "b", "a"),
            "ill": 1 * (rng.random(count) < expit(x + 0.7 * b - 2)),
            "score": 2 * x - b + rng.normal(size=count),
            "ward": np.where(rng.random(count) < expit(b - x), "East", rng.choice([*"NS"], count)),
            "years": np.minimum(death, end),
            "died": 1 * (death < end),
        }
    )
    columns = {
        "x": {},
        "idle": {},
        "b": {"categories": ["a", "b"]},
        "ill": OUTCOME,
        "score": OUTCOME,
    }
    columns["ward"] = {"categories": ["East", "N", "S"], **OUTCOME}
    columns["years"] = {"bounds": (0, 10), "event": "died", **OUTCOME}
    copy = copy_of(table, columns, epsilon=4)
    design = copy.select("x", "idle", pl.col("b") == "b").to_numpy()
    assert set(copy["ill"]) == {0, 1}
    assert LogisticRegression().fit(design, copy["ill"]).coef_[0] == pytest.approx(
        [1, 0, 0.7], abs=0.12
    )
    assert LinearRegression().fit(design, copy["score"]).coef_ == pytest.approx(
        [2, 0, -1], abs=0.15
    )
    east = LogisticRegression().fit(design, copy["ward"] == "East")
    assert east.coef_[0] == pytest.approx([-1, 0, 1], abs=0.15)
    rates = copy.group_by("b").agg(pl.sum("died") / pl.sum("years")).sort("b")["died"]
    assert rates.to_list() == pytest.approx([0.25, 0.5], rel=0.1)


@pytest.mark.parametrize("bounds", [(0, 9500), (0, 50_000), None])
def test_a_mostly_zero_amount_keeps_its_mean_and_its_zeros(bounds):
    rng = np.random.default_rng(0)
    paid = np.where(rng.random(10_000) < 0.88, 0, rng.lognormal(6, 1, 10_000).clip(max=9500))
    table = pl.DataFrame({"age": rng.uniform(20, 80, len(paid)), "paid": paid})
    copies = [copy_of(table, {"age": {}, "paid": {"bounds": bounds}}, seed=s) for s in range(3)]
    assert np.median([each["paid"].mean() for each in copies]) == pytest.approx(
        paid.mean(), rel=0.2
    )
    assert (copies[0]["paid"] == 0).mean() == pytest.approx(0.88, abs=0.015)


def test_every_line_keeps_the_rules_and_dates_come_back(done):
    rows = stays()
    rows.with_columns(rows["left"].clone().scatter(range(7), date(2023, 1, 1))).write_csv(
        "stays.csv"
    )
    Path("s.toml").write_text(STAYS)
    assert "The rule of left is broken by 7." in done("check stays.csv --schema s.toml").out
    done("protect stays.csv --schema s.toml --method synthetic --epsilon 2 --out out")
    copy = pl.read_csv("out/protected.csv", try_parse_dates=True)
    nights = (copy["left"] - copy["admitted"]).dt.total_days()
    assert nights.min() >= 0
    assert nights.mean() == pytest.approx(6, abs=0.5)
    assert ((copy["line"] == "None") == (copy["extra"] == "Not offered")).all()
    assert ((copy["line"] == "Fibre") == copy["speed"].is_not_null()).all()
    assert (copy["years"].max(), set(copy["died"])) == (5, {0, 1})
    assert "rate ratio" in Path("out/confidential/beside.html").read_text()
    done("analyze out/protected.csv -k 2 --columns admitted --out labels.csv")
    done("rejoin out labels.csv")
    late = rows["admitted"] > rows["admitted"].median().date()
    same = (pl.read_csv("out/confidential/labels.csv")["cluster"] == late.cast(int)).mean()
    assert max(same, 1 - same) > 0.9


def test_a_level_that_another_fixes_is_nearly_always_kept_with_no_rule():
    rows, rng = stays(), np.random.default_rng(1)
    levels = {"categories": ["Yes", "No", "Not offered"]}
    extras = {
        f"e{at}": np.where(rows["line"] == "None", "Not offered", rng.choice(["Yes", "No"], 5000))
        for at in range(6)
    }
    columns = {"age": {"bounds": (18, 100)}, "line": {"categories": ["DSL", "Fibre", "None"]}}
    copy = copy_of(rows.with_columns(**extras), columns | dict.fromkeys(extras, levels))
    wrong = [(copy["line"] == "None") != (copy[name] == "Not offered") for name in extras]
    assert np.any(wrong, axis=0).mean() < 0.02


def test_an_ordered_column_outlasts_the_clipping_of_the_other():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {"x": [20, 8] * 4000, "y": rng.uniform(4, 6, 8000), "town": rng.integers(99, size=8000)}
    )
    columns = {"x": {"bounds": (0, 10)}, "y": {"bounds": (0, 10), "at_most": "x", **OUTCOME}}
    copy = copy_of(table, columns | {"town": {"categories": list(map(str, range(99)))}}, epsilon=3)
    assert copy.filter(x=10)["y"].mean() == pytest.approx(5, abs=0.3)


@pytest.mark.parametrize(
    "columns, message",
    [
        ({"age": {"at_least": "years"}, "years": {"at_least": "age"}}, "form a circle"),
        ({"age": {"at_most": "height"}}, "names 'height'"),
        ({"age": {"only_if": {"line": "ISDN"}}, "line": {"categories": ["DSL"]}}, "'ISDN'"),
    ],
)
def test_rules_that_cannot_be_kept_are_refused(columns, message):
    with pytest.raises(SchemaError, match=message):
        copy_of(stays(50), columns)
