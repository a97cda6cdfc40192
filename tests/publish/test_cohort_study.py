"""Weights, survival and contrasts, against plain arithmetic on the rows."""

import tomllib
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from fastexcel import read_excel
from scipy.stats import CensoredData, ecdf

from privclust import PrivateKMeans, Release
from privclust.errors import ParameterError, TooFewRowsError

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

SCHEMA = """
person = false
survey = { weight = "w", most = 4 }
contrasts = { adjust = ["old"] }
[columns]
x = { bounds = [0, 10], sd = true, quartiles = true, label = "Grip", unit = "kg" }
old = { categories = ["no", "yes"], role = "describe" }
ill = { bounds = [0, 1], role = "describe" }
years = { bounds = [0, 10], role = "describe", event = "died" }
"""


@pytest.fixture(scope="module")
def rows():
    """Illness depends on age alone, and the smaller group has twice the hazard."""
    rng, count = np.random.default_rng(0), 40_000
    group = rng.random(count) < 0.4
    old = rng.random(count) < 0.3 + 0.4 * group
    death, end = rng.exponential(8 / (1 + group)), rng.uniform(0, 25, count)
    columns = {
        "group": 1 * group,
        "x": rng.normal(2 + 6 * group + 0.5 * old, 0.4),
        "old": np.where(old, "yes", "no"),
        "ill": 1 * (rng.random(count) < 0.1 + 0.4 * old),
        "years": np.minimum(death, end),
        "died": 1 * (death < end),
        "w": np.where(old, 2, 3),
    }
    return pl.DataFrame(columns)


@pytest.fixture(scope="module")
def release(rows, tmp_path_factory):
    (path := tmp_path_factory.mktemp("study") / "schema.toml").write_text(SCHEMA)
    return PrivateKMeans(2, epsilon=4, schema=path, random_state=0).publish(rows)


def line(lines, **keys):
    return lines.filter(**keys).row(0, named=True)


@pytest.mark.parametrize("segment", [0, 1, None])
def test_figures_are_those_of_the_rows_repeated_by_their_weights(release, rows, segment):
    everyone = rows[np.repeat(np.arange(len(rows)), rows["w"])]
    own = everyone if segment is None else everyone.filter(group=segment)
    lines = release.overall() if segment is None else release.to_polars().filter(segment=segment)
    times = CensoredData.right_censored(own["years"].to_numpy(), own["died"].to_numpy() == 0)
    curve = ecdf(times).sf
    for keys, truth, tolerance in [
        ({"column": "x", "statistic": "mean"}, own["x"].mean(), 0.02),
        ({"column": "x", "statistic": "sd"}, own["x"].std(), 0.05),
        ({"column": "x", "statistic": "q1"}, own["x"].quantile(0.25), 0.15),
        ({"column": "ill", "statistic": "mean"}, own["ill"].mean(), 0.005),
        ({"level": "yes"}, (own["old"] == "yes").mean(), 0.005),
        ({"level": "5"}, curve.evaluate(5), 0.005),
        ({"statistic": "median_survival"}, curve.quantiles[curve.probabilities <= 0.5][0], 0.06),
    ]:
        found = line(lines, **keys)
        assert found["estimate"] == pytest.approx(truth, abs=tolerance), keys
        assert found["population_low"] <= found["low"] < found["high"] <= found["population_high"]
    if segment is not None:
        share = line(lines, statistic="population_share")["estimate"]
        assert share == pytest.approx(len(own) / len(everyone), abs=0.003)
        assert release.sizes[segment] == pytest.approx((rows["group"] == segment).sum(), abs=60)


def test_a_shares_sampling_error_goes_by_kishs_size(release, rows):
    found, weights = line(release.overall(), level="yes"), rows["w"]
    share, size = found["estimate"], weights.sum() ** 2 / (weights**2).sum()
    wide, own = found["population_high"] - share, found["high"] - share
    assert wide**2 - own**2 == pytest.approx(4 * share * (1 - share) / size, rel=0.05)


def test_a_confounded_outcome_shows_an_effect_only_when_crude(release):
    ratios = release.contrasts().filter(column="ill", measure="risk_ratio")
    crude, adjusted = (line(ratios, adjusted=each) for each in (False, True))
    assert crude["low"] > 1.5
    assert 0.85 < adjusted["low"] < 1 < adjusted["high"] < 1.15


@pytest.mark.parametrize("adjusted", [False, True])
def test_the_hazard_ratio_turns_over_with_the_reference(release, adjusted):
    for reference, truth in (0, 2), (release.names[1], 0.5):
        found = line(release.contrasts(reference), measure="hazard_ratio", adjusted=adjusted)
        assert 0.9 * truth < found["low"] < truth < found["high"] < 1.1 * truth
    with pytest.raises(ParameterError, match="no segment 7"):
        release.contrasts(7)


def test_a_ratio_over_a_share_that_is_lost_in_the_noise_is_open(rows):
    columns = {"x": {"bounds": (0, 10)}, "group": {"bounds": (0, 1), "role": "describe"}}
    models = (PrivateKMeans(2, schema={"columns": columns}, random_state=s) for s in range(5))
    highs = [line(m.publish(rows).contrasts(), measure="risk_ratio")["high"] for m in models]
    assert highs.count(None) >= 4  # one interval in twenty or so may leave out the truth


def test_a_median_that_is_not_reached_has_only_a_low_side(rows):
    years = {"bounds": (0, 1), "role": "describe", "event": "died"}
    schema = {"columns": {"x": {"bounds": (0, 10)}, "years": years}}
    lines = PrivateKMeans(2, schema=schema, random_state=0).publish(rows).to_polars()
    assert lines.filter(statistic="median_survival").row(0)[5:8] == (None, 1, None)


def test_a_dask_frame_gives_the_same_figures(rows):
    schema = tomllib.loads(SCHEMA) | {"cohort": {"where": {"x": {"from": 1.5}}}}
    model = PrivateKMeans(2, schema=schema, random_state=0)
    with (
        LocalCluster(host="127.0.0.1", n_workers=1, dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster),
    ):
        spread = model.publish(dd.from_pandas(rows.to_pandas(), npartitions=3))
    assert spread.description == model.publish(rows).description


def test_an_empty_cohort_is_refused(rows):
    schema = {"cohort": {"where": {"old": "maybe"}}, "columns": {"x": {"bounds": (0, 10)}}}
    with pytest.raises(TooFewRowsError, match="cohort"):
        PrivateKMeans(2, schema=schema, random_state=0).fit(rows)


def test_the_command_writes_a_papers_files(done, refused, rows):
    rows.write_csv("rows.csv")
    Path("schema.toml").write_text(SCHEMA)
    command = "cluster rows.csv --schema schema.toml -k 2 --epsilon 4 --out out --reference"
    assert "no segment 2" in refused(f"{command} 2")
    assert "--plots takes" in refused(f"{command} 1 --plots gif")
    done(f"{command} 1 --plots svg")
    assert set(pl.read_csv("out/contrasts.csv")["reference"]) == {1}

    done("rename out 1=Strong --reference 0")
    release, page = Release.load("out"), Path("out/report.html").read_text()
    assert set(pl.read_csv("out/contrasts.csv")["name"]) == {"Strong"}
    for plot in "profiles", "map", "survival", "contrasts":
        assert "Strong" in Path(f"out/plot-{plot}.svg").read_text()
    for words in "Grip (kg)", "hazard ratio", "standardised directly", "old, %":
        assert words in page
    table = read_excel("out/segments.xlsx").load_sheet("Table").to_polars()
    (overall,) = table.filter(pl.first() == "ill, %")["Overall"]
    assert overall == pytest.approx(line(release.overall(), column="ill")["estimate"])
    assert overall == pytest.approx(np.average(rows["ill"], weights=rows["w"]), abs=0.01)
