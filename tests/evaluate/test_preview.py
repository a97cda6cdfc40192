"""The preview's parts, and its figures beside those of real runs. All are seeded."""

import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from privclust import Preview, PrivateKMeans, PrivclustError, Schema, preview
from privclust.evaluate.preview.crowd import Crowd, WeightedRows
from privclust.evaluate.preview.rehearsal import Forecast
from privclust.evaluate.preview.stand_in import StandIn
from privclust.evaluate.preview.threshold import thresholds
from privclust.publish.prepare.levels import discover_levels
from privclust.support.follow_up import unpacked

EXAMPLES = Path(__file__).parents[2] / "examples"
PATIENTS = EXAMPLES / "synthetic-patients.toml"
TWO = {"columns": {"a": {"bounds": (0, 10)}, "b": {"bounds": (0, 1000)}}}


def quick(schema=TWO, people=5000, **more):
    return preview(schema, people, **{"n_clusters": 3, "epsilons": [1], "runs": 10} | more)


def typical(found, statistic, column=None):
    return next(line.typical for line in found.lines if line[1:3] == (statistic, column))


@pytest.mark.parametrize("schema", [TWO, {"columns": {"a": {}, "b": {"quartiles": True}}}])
def test_a_crowd_gives_the_release_of_the_table_that_it_stands_for(schema):
    schema, generator = Schema(**schema), np.random.default_rng(0)
    many, few = generator.normal(3, 1, (300, 2)), generator.normal(8, 0.5, (50, 2))
    crowd = Crowd(
        schema.columns, [WeightedRows(many, 6000), WeightedRows(few, 350)], np.random.default_rng(0)
    )
    table = np.vstack([many.repeat(20, axis=0), few.repeat(7, axis=0)])
    real = PrivateKMeans(2, schema=schema, random_state=0).publish(table)
    stood = PrivateKMeans(2)._publish(crowd.curator(schema, 1, None))
    assert stood.description == real.description
    assert not stood.guarantee.shareable


def test_a_level_is_discovered_by_the_people_that_its_rows_stand_for():
    schema = Schema(columns={"c": {"categories": "discover"}})
    known = Schema(columns={"c": {"categories": ["rare", "common", "other"]}}).columns
    groups = [WeightedRows(np.array([[1], [np.nan]]), 10_000), WeightedRows(np.zeros((200, 1)), 2)]
    crowd = Crowd(known, groups, np.random.default_rng(0))
    curator = crowd.curator(schema, 1, None)
    curator.settle(curator.allowances[-1])
    discover_levels(curator, 10_000)
    assert curator.schema.columns["c"].categories == ("common", "other")
    np.testing.assert_equal(crowd.groups[0].rows, [[0], [np.nan]])
    assert (crowd.groups[1].rows == 1).all()


def test_made_up_rows_keep_to_every_kind_of_column():
    stand_in = StandIn.made_up(Schema.load(EXAMPLES / "clinic/clinic.toml"), 50_000_000, 4)
    (rows, units), (few, apart) = stand_in.draw(np.random.default_rng(0), apart=300)
    assert (units, apart) == (49_999_700, 300)
    assert len(rows) <= 10_000
    cells = dict(zip(stand_in.known, np.vstack([rows, few]).T, strict=True))
    for name, column in stand_in.known.items():
        lower, upper = getattr(column, "bounds", None) or (0, len(column.categories) - 1)
        if getattr(column, "event", None):
            assert 0.2 < unpacked(cells[name])[1].mean() < 0.9
            continue
        assert lower <= cells[name].min() < cells[name].max() <= upper
    assert (cells["emergencies"] % 1 == 0).all()
    assert (cells["diagnosis"] % 1 == 0).all()
    assert np.median(cells["spend"]) < 10_000  # a fifth of its range, as it is on a log scale


def test_thresholds_are_those_of_a_known_curve():
    generator = np.random.default_rng(0)

    def succeeds(size):
        return generator.random() < expit(math.log(size / 400) / 0.3)

    found = np.array([thresholds(succeeds, 10**6, (0.5, 0.9), 20) for _ in range(20)])
    true = 400 * np.exp(0.3 * logit([0.5, 0.9]))
    assert np.median(found, axis=0) == pytest.approx(true, rel=0.3)
    assert thresholds(lambda size: False, 1000, (0.5, 0.9), 10) == [math.inf, math.inf]


@pytest.mark.parametrize(("like", "delta", "factor"), [(False, None, 2), (True, 0, 1.3)])
def test_widths_are_those_of_real_runs(like, delta, factor):
    frame = pl.read_csv(EXAMPLES / "synthetic-patients.csv")
    found = quick(PATIENTS, 4000, n_clusters=4, delta=delta, like=frame if like else None)
    lines = pl.concat(
        PrivateKMeans(4, delta=delta, schema=PATIENTS, random_state=seed).publish(frame).to_polars()
        for seed in range(5)
    ).with_columns(half=(pl.col("high") - pl.col("low")) / 2)
    sizes, ages = lines.filter(statistic="size"), lines.filter(statistic="mean", column="age")
    assert typical(found, "size") == pytest.approx(sizes["half"].median(), rel=0.1)
    assert 1 / factor < typical(found, "mean", "age") / ages["half"].median() < factor


def test_a_real_group_is_found_well_above_the_smallest_size_and_not_well_below():
    smallest = typical(quick(epsilons=[0.3]), "smallest_segment")

    def found(size, seed):
        generator = np.random.default_rng(seed)
        corners = np.array([[0.25, 0.25], [0.25, 0.75], [0.75, 0.25], [0.9, 0.9]])
        group = np.where(np.arange(5000) < size, 3, generator.integers(3, size=5000))
        rows = generator.normal(corners[group], 0.08) * [10, 1000]
        model = PrivateKMeans(4, epsilon=0.3, schema=TWO, random_state=seed)
        labels = model.publish(rows).predict(rows)
        own = labels == np.bincount(labels[group == 3]).argmax()
        return (own & (group == 3)).sum() / (own | (group == 3)).sum() >= 0.5

    assert sum(found(3 * smallest, seed) for seed in range(6)) >= 5
    assert sum(found(smallest / 10, seed) for seed in range(6)) <= 1


def test_pure_noise_depends_on_people_times_epsilon_and_on_rows_per_person():
    small = quick(people=5000, delta=0)
    large = quick(people=50_000_000, delta=0, epsilons=[1e-4])
    assert typical(large, "size") == pytest.approx(1e4 * typical(small, "size"), rel=0.1)
    assert typical(large, "mean") == pytest.approx(typical(small, "mean"), rel=0.4)
    events = quick(TWO | {"person": "id", "rows_per_person": 3}, 7500, delta=0)
    assert typical(events, "size") == pytest.approx(3 * typical(small, "size"), rel=0.1)
    assert "15,000" in events.notes[-1]


@pytest.mark.parametrize("method", ["spectral", "hierarchical", "dbscan", "affinity"])
def test_every_private_method_is_previewed(method):
    found = quick(people=3000, n_clusters=None, method=method, epsilons=[2])
    assert found.title.startswith(method)
    assert 0 < typical(found, "mean") < 0.05


def test_categories_alone_are_judged_by_their_shares():
    schema = {"columns": {"c": {"categories": [*"abc"]}, "d": {"categories": "discover"}}}
    found = quick(schema, epsilons=[0.01, 2])
    assert set(found.to_polars()["statistic"]) == {"size", "share", "smallest_segment"}
    assert found.recommend(0.05) == 2


def test_a_public_table_with_no_bounds_shows_where_a_run_would_be_refused():
    rows = np.random.default_rng(0).normal(size=(500, 2))
    lines = quick(None, None, like=rows, epsilons=[0.05, 5]).to_polars()
    assert lines.filter(epsilon=0.05)["typical"].is_infinite().all()
    assert lines.filter(epsilon=5)["typical"].is_finite().all()


def made(*worst, column="<b>$a$"):
    lines = [
        Forecast(epsilon, *key, scale * width / 2, scale * width)
        for epsilon, width in zip((0.1, 0.5, 1, 5), worst, strict=True)
        for *key, scale in (("mean", None, 1), ("mean", column, 100), ("smallest_segment", None, 9))
    ]
    return Preview("a title.", (f"On {column}.",), tuple(lines))


def test_the_recommendation_holds_in_the_worst_tenth_and_for_every_larger_epsilon():
    found = made(math.inf, 0.01, 0.03, 0.005)
    assert [found.recommend(each) for each in (0.001, 0.02, 0.03)] == [None, 5, 0.5]
    assert found.recommend(3, "<B>$a$") == 0.5
    assert "protects little" in found.advise(0.02)
    assert "No ε up to 5" in found.advise(0.001)


def test_the_plot_draws_the_figures_and_names_stay_text():
    found = made(math.inf, 0.04, 0.02, 0.01, column=r"<b>$\oops$")
    figure = found.plot(2, r"<b>$\oops$")
    usual, worst, wanted, recommended = figure.axes[0].lines
    np.testing.assert_allclose(usual.get_ydata(), [np.nan, 2, 1, 0.5])
    np.testing.assert_allclose(worst.get_ydata(), [np.nan, 4, 2, 1])
    assert (wanted.get_ydata()[0], recommended.get_xdata()[0]) == (2, 1)
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert made(*[math.inf] * 4).plot()._repr_png_().startswith(b"\x89PNG")
    assert "On &lt;b&gt;" in found._repr_html_()
    assert "±2% (4%)" in found._repr_html_()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"people": 5}, "from 10"),
        ({"epsilons": 1}, "must be a list"),
        ({"epsilons": [0]}, "positive"),
        ({"ledger": "a.sqlite"}, "no parameter 'ledger'"),
        ({"describe_share": 0}, "no interval"),
        ({"like": np.ones((3, 2))}, "under 10"),
        ({"tables": {"visits": "a.csv"}}, "go with"),
        ({"schema": {"columns": {"c": {"categories": "discover"}}}, "delta": 0}, "δ above 0"),
        ({"schema": {"columns": {"a": {"bounds": (0, 1), "role": "describe"}}}}, "is left"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(PrivclustError, match=message):
        quick(**arguments)
