import numpy as np
import pandas as pd
import pytest

from privclust import PrivateKMeans, Schema
from privclust.publish.statement import SEEDED
from privclust.report.measures import measures_of
from privclust.report.profiles import describe


def segments(release):
    return describe(release, measures_of(release))


def test_traits_are_the_differences_beyond_the_margins_widest_first(release_of):
    centers = [[50, 10, 40, 10], [60, 90, 60, 70], [90, 90, 60, 70]]
    release = release_of(centers, margin=[1, 1, 11, 1], sizes=[1000, 2000, 1000])
    traits = segments(release)[0].traits
    assert [(t.measure.name, t.measure.values[0], round(t.others)) for t in traits] == [
        ("c1", 10, 90),
        ("c3", 10, 70),
        ("c0", 50, 70),
    ]


def test_noise_alone_sets_nothing_apart_even_in_thousands_of_columns(release_of):
    centers = np.random.default_rng(0).laplace(50, 1, (3, 3000))  # 95% lie within 3
    release = release_of(centers, margin=3, sizes=[10**9] * 3, guarantee=SEEDED)
    assert not any(segment.traits for segment in segments(release))


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({}, True),
        ({"sizes": [100, 100]}, False),
        ({"recorded": 0.01}, False),
        ({"sides": (1, np.inf)}, False),
    ],
)
def test_a_gap_needs_enough_values_and_closed_sides(release_of, settings, told):
    release = release_of([[45], [55]], margin=0.01, **settings)
    assert bool(segments(release)[0].traits) == told


def test_a_blank_figure_is_left_out_of_the_comparison(release_of):
    found = segments(release_of([[10, 50, 50], [90, 50, 50], [np.nan, 50, 50]]))
    assert [[round(trait.others) for trait in each.traits] for each in found] == [[90], [10], []]


@pytest.mark.parametrize("epsilon", [1, 100])
def test_few_reports_claim_a_difference_in_unrelated_columns(epsilon):
    schema = Schema(
        columns={
            "x": {"bounds": (0, 1)},
            "flag": {"bounds": (0, 1), "role": "describe"},
            "ward": {"categories": [*"abc"], "role": "describe"},
        }
    )
    alarms = 0
    for seed in range(20):
        draw = np.random.default_rng(seed).choice
        cells = {"x": [0.1, 0.5, 0.9], "flag": [0, 1], "ward": [*"abc"]}
        table = pd.DataFrame({name: draw(values, 2000) for name, values in cells.items()})
        model = PrivateKMeans(3, epsilon=epsilon, bounds=schema, random_state=seed)
        told = {t.measure.name for each in segments(model.publish(table)) for t in each.traits}
        assert "x" in told
        alarms += told != {"x"}
    assert alarms <= 1


def test_small_and_noisy_segments_are_flagged_and_not_described(release_of):
    release = release_of([[10], [90], [50]], margin=[[1], [30], [1]], sizes=[1000, 1000, 20])
    assert [(s.doubt, len(s.traits)) for s in segments(release)] == [
        (None, 1),
        ("Too noisy to trust", 0),
        ("Too small to trust", 0),
    ]


def test_a_noisy_column_that_was_set_aside_casts_no_doubt_on_a_segment(release_of):
    bounds = [{"lower": 0, "upper": 100, "source": "declared", "set_aside": a} for a in (0, 1)]
    release = release_of([[10, 10], [90, 90]], margin=[1, 60], bounds=bounds)
    assert [(s.doubt, len(s.traits)) for s in segments(release)] == [(None, 1), (None, 1)]
