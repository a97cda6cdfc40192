import numpy as np

from privclust.report.measures import measures_of
from privclust.report.profiles import describe


def segments(release):
    return describe(release, measures_of(release))


def test_traits_are_the_differences_beyond_the_margins_widest_first(release_of):
    centers = [[50, 10, 40, 10], [60, 90, 60, 70], [90, 90, 60, 70]]
    release = release_of(centers, margin=[1, 1, 11, 1], sizes=[1000, 2000, 1000])
    traits = segments(release)[0].traits
    assert [(t.measure.name, t.value, round(t.others)) for t in traits] == [
        ("c1", 10, 90),
        ("c3", 10, 70),
        ("c0", 50, 70),
    ]


def test_noise_alone_sets_nothing_apart_even_in_thousands_of_columns(release_of):
    centers = np.random.default_rng(0).laplace(50, 1, (3, 3000))  # 95% lie within 3
    assert not any(segment.traits for segment in segments(release_of(centers, margin=3)))


def test_small_and_noisy_segments_are_flagged_and_not_described(release_of):
    release = release_of([[10], [90], [50]], margin=[[1], [30], [1]], sizes=[1000, 1000, 20])
    assert [(s.doubt, len(s.traits)) for s in segments(release)] == [
        (None, 1),
        ("Too noisy to trust", 0),
        ("Too small to trust", 0),
    ]


def test_a_noisy_category_that_was_only_profiled_casts_no_doubt_on_a_segment(release_of):
    sex = {"name": "sex", "levels": ["F", "M"], "weight": 0, "margins": [0.9, 0.9]}
    release = release_of([[10], [90]], categories=[sex | {"shares": [[1, 0], [0, 1]]}])
    assert [(s.doubt, len(s.traits)) for s in segments(release)] == [(None, 1), (None, 1)]
