"""The figures against NumPy's, on the rows that `predict` puts in each segment."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import privclust
from privclust import Ledger, PrivateKMeans, Release, Schema
from privclust.errors import ParameterError, SchemaError

pytestmark = pytest.mark.filterwarnings("ignore::privclust.errors.PrivclustWarning")

QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


def awkward(seed, count=6000):
    generator = np.random.default_rng(seed)
    group = generator.integers(3, size=count)
    chance = generator.random((3, count))
    return pd.DataFrame(
        {
            "age": 30 + 20 * group + generator.normal(0, 4, count),
            "spend": generator.lognormal(2 + group / 2, 0.8) * (chance[0] < 0.4),
            "lab": np.where(chance[1] < 0.8, np.nan, generator.normal(5.5, 0.6, count)),
            "cost": generator.lognormal(3, 0.7, count),
            "sex": np.where(chance[2] < 0.2 + group / 5, "F", "M"),
        }
    )


def schema_of(declared):
    bounds = {"age": (18, 100), "spend": (0, 300), "lab": (4, 14), "cost": (0, 100)}
    columns = {name: {"bounds": pair} if declared else {} for name, pair in bounds.items()}
    columns["cost"] |= {"role": "describe", "quartiles": True}
    return Schema(columns=columns | {"sex": {"categories": ["F", "M"], "role": "describe"}})


def truth(figures, rows, schema):
    if figures.statistic == "size":
        return len(rows)
    known = rows[figures.column].dropna()
    if figures.statistic == "recorded":
        return len(known) / len(rows)
    if figures.statistic == "share":
        return (known == figures.level).mean()
    known = known.clip(*schema.columns[figures.column].bounds or ())
    return (
        known.mean()
        if figures.statistic == "mean"
        else known.quantile(QUARTILES[figures.statistic])
    )


def outcomes(release, frame):
    labels = release.predict(frame)
    for segment in range(len(release.sizes)):
        for figures in release.description.figures:
            estimate, low, high = figures[segment]
            if estimate is not None:
                value = truth(figures, frame[labels == segment], release.schema_)
                yield (
                    figures.statistic,
                    (low is None or low <= value) and (high is None or value <= high),
                )


@pytest.mark.parametrize("declared, delta", [(True, 1e-6), (False, 1e-6), (True, 0)])
def test_intervals_hold_the_true_values(declared, delta):
    """Seeded. With 120 figures or more of a kind that hold 95%, 86% fails under 1 time in 5,000."""
    found = []
    for seed in range(40):
        model = PrivateKMeans(3, delta=delta, bounds=schema_of(declared), random_state=seed)
        found += outcomes(model.publish(frame := awkward(seed)), frame)
    held = pd.DataFrame(found, columns=["statistic", "held"]).groupby("statistic").held
    assert len(held) == 7
    assert held.size().min() >= 100
    assert held.mean().min() > 0.86


@pytest.mark.parametrize(
    "method", [n for n in privclust.__all__ if n.startswith("Private") and "Synth" not in n]
)
def test_with_next_to_no_noise_every_method_gives_the_true_means(method, tmp_path):
    frame, schema = awkward(0), schema_of(True)
    frame.loc[:500, ["age", "spend", "lab"]] = np.nan  # as near to one centre as to any other
    model = getattr(privclust, method)(epsilon=1e4, bounds=schema, random_state=0).fit(frame)
    model.release_.save(tmp_path / "release.json")
    release = Release.load(tmp_path / "release.json")
    np.testing.assert_array_equal(release.predict(frame), model.labels_)
    assert release.sizes == sorted(np.bincount(model.labels_ + 1)[1:], reverse=True)
    for means in release.description.of("mean"):
        true = truth(means, frame[model.labels_ == 0], schema)
        assert means[0].estimate == pytest.approx(true, abs=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_a_mostly_missing_column_neither_splits_nor_misleads(seed):
    frame = awkward(seed, 20_000)[["age", "lab"]]
    release = PrivateKMeans(3, bounds=([18, 4], [100, 14]), random_state=seed).publish(frame)
    assert release.sizes == pytest.approx([20_000 / 3] * 3, rel=0.05)
    assert np.array(release.centers)[:, 1] == pytest.approx(5.5, abs=0.2)
    assert next(release.description.of("recorded", "lab")).estimates == pytest.approx(
        [0.2] * 3, abs=0.03
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_half_missing_column_keeps_its_centres_near_its_values(seed):
    frame = awkward(seed, 20_000)[["age"]]
    generator = np.random.default_rng(seed)
    frame["lab"] = np.where(
        generator.random(20_000) < 0.5, np.nan, generator.normal(5.5, 0.3, 20_000)
    )
    release = PrivateKMeans(3, bounds=([18, 4], [100, 14]), random_state=seed).publish(frame)
    assert np.array(release.centers)[:, 1] == pytest.approx(5.5, abs=0.2)


def test_columns_that_did_not_read_are_blank_and_named():
    frame = awkward(0).assign(lab="1980-01-01", sex="Female")
    release = PrivateKMeans(3, bounds=schema_of(True), random_state=0).publish(frame)
    for figures in (*release.description.of("mean", "lab"), *release.description.of("share")):
        assert figures.estimates == [None] * 3
    assert "No figure of 'lab', 'sex'" in release.notes[-1]


def test_clipped_values_are_counted_in_a_note():
    frame = awkward(0, 20_000).assign(cost=np.where(np.arange(20_000) < 2000, 500, 20))
    notes = PrivateKMeans(3, bounds=schema_of(True), random_state=0).publish(frame).notes
    (note,) = (note for note in notes if "'cost' lie beyond its declared bounds" in note)
    assert 1800 < int(note.split()[2].replace(",", "")) <= 2000


@pytest.mark.parametrize("seed", range(5))
def test_estimated_bounds_take_in_far_minorities_and_rare_flags(seed):
    generator = np.random.default_rng(seed)
    rows = generator.normal(50, 10, (4000, 10))
    rows[:, 0] = np.where(np.arange(4000) < 160, generator.integers(1, 22, 4000), 999)
    rows[:, 1] = np.arange(4000) >= 3840
    rows[:, 2] = np.exp(generator.uniform(0, 6, 4000)) * (generator.random(4000) < 0.15)
    days, flag, spend, *_ = PrivateKMeans(4, random_state=seed).publish(rows).bounds
    assert (days.lower < 25, 1 <= flag.upper <= 8, spend.upper > 30) == (True, True, True)


@pytest.mark.parametrize("levels", [2, 3, 7])
@pytest.mark.usefixtures("fixed_chance")
def test_tied_levels_count_in_equal_parts(levels):
    names = list("abcdefg")[:levels]
    frame = pd.DataFrame({"id": np.repeat(range(3000), levels), "x": 1, "kind": names * 3000})
    columns = {"x": {"bounds": (0, 2)}, "kind": {"categories": names}}
    model = PrivateKMeans(1, epsilon=1e3, bounds=Schema(person="id", columns=columns))
    shares = [f[0].estimate for f in model.publish(frame).description.of("share")]
    assert shares == pytest.approx([1 / levels] * levels, abs=0.01)


def test_the_share_divides_the_budget_and_0_skips_the_step():
    rows = awkward(0)[["age", "cost"]]
    settings = {"bounds": (0, 100), "delta": 0, "random_state": 0}
    assert PrivateKMeans(3, describe_share=0, **settings).publish(rows).description is None
    draws = PrivateKMeans(3, describe_share=0.8, **settings).publish(rows).guarantee.draws
    last = [draw.purpose for draw in draws].index("Final centres")
    assert sum(draw.cost for draw in draws[last + 1 :]) == pytest.approx(0.8 * 0.97, abs=0.03)


def test_a_second_count_of_lengths_has_its_own_name_and_is_paid_for_by_the_means():
    rows, _ = make_blobs(9000, 4, centers=3, random_state=0)
    runs = (PrivateKMeans(3, bounds=(-15, 15), random_state=seed) for seed in range(300))
    by_count = {}
    for model in runs:
        draws = model.publish(rows).guarantee.draws
        costs = {draw.purpose: draw.cost for draw in draws}
        assert len(costs) == len(draws)
        by_count["Means, their reach again" in costs] = sum(costs.values())
        if len(by_count) == 2:
            break
    assert by_count[True] == pytest.approx(by_count[False])


def test_bad_input_costs_nothing(tmp_path):
    ledger = Ledger.create(tmp_path / "ledger", 1, 1e-6)
    for share in (-0.1, 1, 1.5, "half", np.nan):
        with pytest.raises(ParameterError, match="describe_share"):
            PrivateKMeans(describe_share=share, ledger=ledger).fit(awkward(0))
    only_outcomes = Schema(columns={"age": {"role": "describe"}})
    with pytest.raises(SchemaError, match="No column is left"):
        PrivateKMeans(bounds=only_outcomes, ledger=ledger).fit(awkward(0))
    assert not ledger.account().entries


def test_a_large_table_of_few_distinct_rows_is_not_judged_by_a_sample():
    patterns = np.random.default_rng(0).random((8, 3))
    rows = patterns[np.arange(600_000) % 8]
    for seed in range(3):
        release = PrivateKMeans(8, bounds=(0, 1), random_state=seed).publish(rows)
        assert release.sizes == pytest.approx([75_000] * 8, rel=0.01)


@pytest.mark.parametrize(
    ("rate", "values", "declared"),
    [(0.008, (1, 1), {"bounds": (0, 1)}), (0.02, (1e4, 5e4), {}), (0.05, (1e4, 5e4), {})],
)
def test_a_rare_outcome_is_true_or_blank(rate, values, declared):
    generator, held = np.random.default_rng(0), []
    age = generator.normal(np.repeat([30, 70], 2000), 4)
    rare = generator.uniform(*values, 4000) * (generator.random(4000) < rate)
    schema = Schema(columns={"age": {"bounds": (0, 100)}, "rare": {"role": "describe", **declared}})
    for seed in range(40):
        model = PrivateKMeans(2, bounds=schema, delta=1e-5, random_state=seed)
        release = model.publish(np.c_[age, rare])
        labels = release.predict(np.c_[age, rare])
        ages, means = release.description.of("mean")
        assert max(ages.margins) < 2
        for segment in range(2):
            estimate, low, high = means[segment]
            truth = rare[labels == segment].mean()
            held.append(estimate is None or (low or 0) <= truth <= (high or np.inf))
    assert np.mean(held) >= 0.9


def test_an_estimated_bound_of_zero_does_not_rule_out_negative_figures():
    generator, held = np.random.default_rng(0), []
    age = generator.normal(np.repeat([30, 70], [4000, 1000]), 4)
    change = generator.normal(np.repeat([2, -2], [4000, 1000]), np.repeat([0.8, 3], [4000, 1000]))
    change[generator.random(5000) < 0.85] = np.nan
    outcome = {"role": "describe", "quartiles": True}
    schema = Schema(columns={"age": {"bounds": (0, 100)}, "change": outcome})
    for seed in range(100):
        release = PrivateKMeans(2, bounds=schema, random_state=seed).publish(np.c_[age, change])
        estimate, low, _ = next(release.description.of("q1"))[1]
        if estimate is not None and release.description.bounds["change"].lower == 0:
            held.append(low is None or low <= np.nanquantile(change[4000:], 0.25))
    assert len(held) >= 5
    assert np.mean(held) >= 0.9


def test_a_fluke_among_far_lengths_does_not_drown_the_means():
    """A log scale leaves room for very long residuals, and so many empty bins for noise to fill."""
    generator = np.random.default_rng(0)
    group = np.arange(4000) % 2
    rows = generator.normal(np.column_stack([30 + 40 * group, 3 + 5 * group]), [5, 0.3])
    frame = pd.DataFrame({"age": rows[:, 0], "spend": np.exp(rows[:, 1])})
    columns = {"age": {"bounds": (0, 100)}, "spend": {"bounds": (0, 1e5), "scale": "log"}}
    margins = []
    for seed in range(40):
        release = PrivateKMeans(2, schema=Schema(columns=columns), random_state=seed).publish(frame)
        (means,) = release.description.of("mean", "age")
        margins.append(means.margins[0] or np.inf)
    assert max(margins) < 3 * np.median(margins)
