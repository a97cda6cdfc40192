"""Figures keep to what their column can be, and one column's tail leaves the others' alone."""

import numpy as np
import pandas as pd
import pytest

from privclust import PrivateKMeans, Schema
from privclust.publish.statistics.intervals import Interval

pytestmark = pytest.mark.filterwarnings("ignore::privclust.errors.PrivclustWarning")

QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


def releases(frame, clusters, runs, **schema):
    for seed in range(runs):
        yield PrivateKMeans(clusters, schema=Schema(**schema), random_state=seed).publish(frame)


def sides(figures):
    """The estimates, lows and highs, with NaN for what is blank or open."""
    return np.array([figures.estimates, figures.lows, figures.highs], float)


def means_held(release, frame, name):
    true = frame[name].groupby(release.predict(frame)).mean().reindex(range(len(release.sizes)))
    estimates, lows, highs = sides(next(release.description.of("mean", name)))
    return list(~((true < lows) | (true > highs))[~np.isnan(estimates)])


def three_groups(generator, count=5000):
    centres = np.array([[-3, 0, 3], [0, 3, -3], [3, -3, 0]])[generator.integers(3, size=count)]
    return pd.DataFrame(generator.normal(centres), columns=[*"abc"])


PLAIN = {name: {"bounds": (-8, 8)} for name in "abc"}


def test_a_long_tail_leaves_the_other_means_narrow():
    generator = np.random.default_rng(0)
    frame, columns = three_groups(generator), PLAIN | {"cost": {"bounds": (0, 500)}}
    margins = []
    for cost in (generator.normal(250, 30, 5000), generator.lognormal(3, 1.3, 5000)):
        runs = releases(frame.assign(cost=cost), 3, 20, columns=columns)
        margins.append([np.median(next(r.description.of("mean", "a")).margins) for r in runs])
    assert np.quantile(margins[1], 0.9) < 1.6 * np.median(margins[0])


def test_tails_that_go_together_are_both_followed():
    """The lesser of the two is never a unit's furthest column."""
    generator = np.random.default_rng(1)
    cost = generator.lognormal(3, 1.2, 5000).clip(max=2000)
    frame = three_groups(generator).assign(cost=cost, tax=cost / 2)
    columns = PLAIN | {name: {"bounds": (0, 2000)} for name in ("cost", "tax")}
    runs = list(releases(frame, 3, 20, columns=columns))
    for name in ("a", "cost", "tax"):
        assert np.mean([held for run in runs for held in means_held(run, frame, name)]) > 0.85


def test_a_column_with_no_negative_value_has_no_negative_figure():
    generator = np.random.default_rng(2)
    ill = np.arange(4000) % 3 == 0
    age, fee = generator.normal(np.where(ill, 75, 35), 4), generator.gamma(2, 300, 4000) * ill
    frame, columns = pd.DataFrame({"age": age, "fee": fee}), {"age": {}, "fee": {"quartiles": True}}
    held, negative = [], 0
    for release in releases(frame, 2, 20, columns=columns):
        negative += np.nanmin([sides(each) for each in release.description.figures]) < 0
        assert not np.isnan(sides(next(release.description.of("median")))[:, 0]).any()
        held += means_held(release, frame, "fee")
    assert negative <= 1  # noise alone may put the estimated bound below 0
    assert np.mean(held) > 0.85


def test_a_mean_of_negative_values_too_few_to_see_is_not_cut_at_zero():
    generator = np.random.default_rng(3)
    age = generator.normal(np.repeat([30, 70], [4000, 700]), 4)
    change = generator.normal(np.repeat([4, -0.5], [4000, 700]), np.repeat([1, 0.6], [4000, 700]))
    change[generator.random(4700) < 0.88] = np.nan
    frame = pd.DataFrame({"age": age, "change": change})
    columns = {"age": {"bounds": (0, 100)}, "change": {"role": "describe"}}
    held = []
    for release in releases(frame, 2, 40, columns=columns):
        if release.description.bounds["change"].lower >= 0:
            held += means_held(release, frame, "change")
    assert len(held) >= 20
    assert np.mean(held) >= 0.9


def test_an_interval_that_passes_a_bound_keeps_half_its_width():
    estimates = np.array([-0.3, 0.5, 1.3, 0.05])
    figures = Interval(estimates, estimates - 0.1, estimates + 0.1).figures(0, 1, statistic="mean")
    expected = [[0, 0.5, 1, 0.05], [0, 0.4, 0.9, 0], [0.1, 0.6, 1, 0.15]]
    np.testing.assert_allclose(sides(figures), expected)


def test_the_sides_of_a_count_stay_whole():
    size = Interval(*np.array([[-9.0], [-15], [-2]])).figures(0, np.inf, statistic="size")
    assert size[0] == (0, 0, 7)


def test_no_figure_of_rare_flags_is_certain():
    chances = [0.3] * 5 + [0.003] * 5
    frame = pd.DataFrame(np.random.default_rng(4).random((20_000, 10)) < chances, dtype=float)
    frame, held = frame.add_prefix("q"), []
    for release in releases(frame, 16, 3, columns={name: {"bounds": (0, 1)} for name in frame}):
        _, lows, highs = np.hstack([sides(each) for each in release.description.figures])
        assert not (lows >= highs).any()
        held += [each for name in frame for each in means_held(release, frame, name)]
    assert np.mean(held) > 0.94


@pytest.mark.parametrize("bounds", [{}, {"bounds": (0, 60), "scale": "log"}])
def test_counts_have_whole_quartiles_and_keep_to_their_definition(bounds):
    generator = np.random.default_rng(5)
    age = generator.normal(np.repeat([30, 70], 2000), 4)
    visits = generator.poisson(np.repeat([0.02, 6], 2000))
    who = np.concatenate([np.arange(4000), np.repeat(np.arange(4000), visits)])
    kind = np.where(np.arange(len(who)) < 4000, "joined", "visit")
    frame = pd.DataFrame({"id": who, "age": age[who], "kind": kind})
    visited = {"where": {"kind": "visit"}, "quartiles": True}
    columns = {
        "age": {"bounds": (0, 100)},
        "visits": {"aggregate": "count", **visited, **bounds},
        "seen": {"aggregate": "any", "role": "describe", **visited},
    }
    held = []
    for release in releases(frame, 2, 10, person="id", columns=columns):
        young = int(np.argmin(np.array(release.centers)[:, 0]))
        for name, values, most in (("visits", visits, np.inf), ("seen", visits > 0, 1)):
            means = sides(next(release.description.of("mean", name)))
            assert 0 <= means.min() <= means.max() <= most
            for statistic, share in QUARTILES.items():
                found = sides(next(release.description.of(statistic, name)))[:, [young, 1 - young]]
                np.testing.assert_array_equal(found, found.round())
                true = np.quantile(values.reshape(2, -1) * 1, share, axis=1, method="inverted_cdf")
                assert found[:, 0].tolist() == [0, 0, 0]
                held.append(found[1, 1] <= true[1] <= found[2, 1])
    assert np.mean(held) > 0.9
