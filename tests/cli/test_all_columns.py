"""A first run on a table that is mostly text."""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from privclust import Ledger, Release

RUN = "-k 2 --epsilon 5 --out out"
pytestmark = pytest.mark.usefixtures("fixed_chance")


@pytest.fixture(autouse=True)
def accounts(tmp_path):
    """Of those with a short tenure, 80% pay monthly, and of the others 20%."""
    rng, rows = np.random.default_rng(0), np.arange(4000)
    loyal = rows % 2
    frame = pl.DataFrame(
        {
            "customerID": [f"C-{row:05}" for row in rows],
            "tenure": rng.normal(10 + 50 * loyal, 2).round(1),
            "contract": np.where((rows % 10 < 2) == loyal, "Monthly", "Yearly"),
            "diag_1": rng.choice([250, 428], 4000),
            "last_name": rng.choice(["Ash", "Holt"], 4000),
            "joined": rng.choice(["2024-01-31", "2024-02-29"], 4000),
            "left": rng.choice([20250131, 20250228], 4000),
            "remark": [f"called about bill {row}" for row in rows],
            "survey_weight": rng.uniform(1, 9, 4000),
        }
    )
    frame.write_csv(tmp_path / "t.csv")
    frame.write_parquet(tmp_path / "t.parquet")
    return frame


def check_described(folder="out"):
    release = Release.load(f"{folder}/release.json")
    assert (list(release.schema_.columns), release.columns) == (
        ["tenure", "contract", "diag_1"],
        ["tenure"],
    )
    monthly = release.to_polars().filter(level="Monthly", statistic="share")["estimate"]
    assert sorted(monthly) == pytest.approx([0.2, 0.8], abs=0.05)
    return release


@pytest.mark.parametrize("file", ["t.csv", "t.parquet"])
def test_categories_are_described_and_the_choice_is_stated(done, file):
    err = done(f"cluster {file} --all-columns --person customerID {RUN}").err
    assert "'last_name', 'joined', 'left', 'remark', 'survey_weight'" in " ".join(err.split())
    assert "which of them are numbers or categories" in " ".join(check_described().guarantee.public)


def test_the_notice_names_the_option_and_a_description_takes_it(done):
    assert "--all-columns" in done(f"cluster t.csv {RUN}").err
    done("describe out t.csv --all-columns --person none --epsilon 5 --out later")
    assert "numbers or categories" in " ".join(check_described("later").guarantee.public)


@pytest.mark.parametrize(
    ("options", "message"), [("", "--person none"), ("--person none --columns tenure", "Drop one")]
)
def test_mistakes_cost_nothing(refused, options, message):
    Ledger.create("l", 9, 1e-5)
    error = refused(f"cluster t.csv --all-columns {options} --ledger l {RUN}")
    assert message in " ".join(error.split())


def test_text_alone_is_clustered_on(done, accounts):
    accounts.select("contract", "remark").write_csv("text.csv")
    done(f"cluster text.csv --all-columns --person none {RUN}")
    labels = pl.read_csv("out/confidential/labels.csv")["cluster"]
    assert accounts.with_columns(labels).n_unique(["contract", "cluster"]) == 2
    assert labels.n_unique() == 2


def test_the_draft_runs_once_the_unit_is_stated(done):
    draft = done("schema t.csv").out
    Path("s.toml").write_text(draft.replace("# person = false", "person = false"))
    done(f"cluster t.csv --schema s.toml {RUN}")
    assert "Inferred" not in " ".join(check_described().guarantee.public)


def test_the_draft_offers_each_column_as_what_it_is(done, accounts):
    accounts.with_columns(LAT=40.5, LON=-70.25).write_csv("t.csv")
    draft = done("schema t.csv").out
    assert list(tomllib.loads(draft)["columns"]) == ["tenure", "contract", "diag_1"]
    for offer in (
        '# [columns.joined]\n# since = "years"\n\n',
        '# [columns.left]\n# since = "years"\n# date_format = "%Y%m%d"\n\n',
        "# [columns.LAT]\n# bounds",
        'To use weights, add [survey].\n#   "survey_weight"',
    ):
        assert offer in draft


def test_labelled_codes_are_described_by_their_labels(done, accounts):
    pyreadstat = pytest.importorskip("pyreadstat")
    codes = pl.col("contract").replace_strict({"Monthly": 1.0, "Yearly": 2.0})
    pyreadstat.write_sav(
        accounts.select("tenure", codes, "diag_1").to_pandas(),
        "t.sav",
        variable_value_labels={"contract": {1: "Monthly", 2: "Yearly"}},
    )
    done(f"cluster t.sav --all-columns --person none {RUN}")
    check_described()
