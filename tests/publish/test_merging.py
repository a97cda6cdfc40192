import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import Ledger, PrivateKMeans, PrivclustError, Release

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

CENTRES = np.array([[20, 50], [50, 100], [80, 60], [90, 120]])


def site(*groups):
    generator, group = np.random.default_rng(groups), np.repeat(groups, 2000)
    age, weight = generator.normal(CENTRES[group], 2).T
    sex = np.where(group % 2, "F", "M")
    return pl.DataFrame({"age": age, "weight": weight, "sex": sex}).with_row_index("id"), group


def release_of(rows, bounds=None, sex=None, **settings):
    columns = {"age": {}, "weight": {}, "sex": {"categories": ["F", "M"], **(sex or {})}}
    return PrivateKMeans(2, schema={"columns": columns}, bounds=bounds, **settings).publish(rows)


NORTH, SOUTH = site(0, 1), site(2, 3)


@pytest.mark.parametrize("sex", [None, {"weight": 0.3}])
@pytest.mark.parametrize("bounds", [None, (0, 150), (0, 5000)])
@pytest.mark.usefixtures("fixed_chance")
def test_merging_finds_groups_that_no_one_site_has(bounds, sex):
    apart = [
        release_of(NORTH[0], bounds, sex, epsilon=4),
        release_of(SOUTH[0], None, sex, epsilon=4),
    ]
    merged = PrivateKMeans(4).merge(apart)
    labels = merged.predict(pl.concat([NORTH[0], SOUTH[0]]))
    assert adjusted_rand_score(np.append(NORTH[1], SOUTH[1]), labels) > 0.99
    np.testing.assert_allclose(sorted(merged.centers), CENTRES, atol=3)
    assert merged.sizes == pytest.approx([2000] * 4, abs=400)


def budget(release):
    return release.guarantee.epsilon, release.guarantee.delta


def merge(*releases, **options):
    return PrivateKMeans(2).merge(releases, **options)


def test_three_runs_on_one_table_cost_their_sum(done):
    runs = [release_of(NORTH[0], epsilon=1) for _ in range(3)]
    for number, run in enumerate(runs):
        run.save(f"{number}.json")
    out = done("merge 0.json 1.json 2.json --out all").out
    merged = Release.load("all")
    assert budget(merged) == (3, 3e-6)
    assert merged.guarantee.draws == tuple(d for run in runs for d in run.guarantee.draws)
    for said in (out, Path("all/report.html").read_text(encoding="utf-8")):
        # e³ is 20.086.
        for words in ("ε = 3, δ = 3e-06", "at most 20.09", "counts once for each"):
            assert words in " ".join(said.split())
    assert "at most 96%" in merged.guarantee.guessing  # 1 / (1 + e⁻³) is 95.3%


def test_a_sum_that_no_float_holds_is_rounded_up():
    runs = [release_of(NORTH[0], delta=delta) for delta in (1e-6, 1e-25)]
    assert budget(merge(*runs)) == (2, math.nextafter(1e-6, 1))


def test_disjoint_releases_cost_the_largest_and_a_seeded_one_voids_that(done):
    (north := release_of(NORTH[0], epsilon=2, delta=1e-7)).save("north.json")
    release_of(SOUTH[0], epsilon=1, delta=1e-5).save("south.json")
    release_of(SOUTH[0], random_state=0).save("seeded.json")
    out = done("merge north.json south.json --disjoint -k 4 --out both").out
    merged = Release.load("both")
    assert (budget(merged), merged.guarantee.draws) == ((2, 1e-5), north.guarantee.draws)
    assert "For someone who is in several, their ε and δ add up." in out
    for flag in ("", "--disjoint"):
        done(f"merge north.json seeded.json {flag} --out void --force")
        assert Release.load("void").guarantee.kind == "none"
    with pytest.raises(PrivclustError, match="True or False"):
        merge(north, Release.load("south.json"), disjoint="no")


@pytest.mark.parametrize("tight", [False, True])
def test_releases_of_one_ledger_are_not_disjoint(done, refused, tight):
    for name in ("north", "south"):
        Ledger.create(name, 10, 1e-4, tight=tight)
    release_of(NORTH[0], ledger="north").save("first.json")
    Path("north").rename("moved")
    release_of(NORTH[0], ledger="moved").save("second.json")
    release_of(SOUTH[0], ledger="south").save("south.json")
    said = refused("merge south.json first.json second.json --disjoint --out all")
    assert "Releases 2 and 3 were charged to one ledger" in said
    done("merge first.json second.json --out same")
    done("merge first.json south.json --disjoint --out apart")
    assert [budget(Release.load(name))[0] for name in ("same", "apart")] == [2, 1]


def test_a_merged_release_remembers_what_went_into_it(tmp_path):
    ledger = Ledger.create(tmp_path / "ledger", 10, 1e-4)
    first, second = (release_of(NORTH[0], ledger=ledger) for _ in range(2))
    merge(first, release_of(SOUTH[0]), disjoint=True).save(tmp_path / "merged.json")
    merged = Release.load(tmp_path / "merged.json")
    for later in (
        merged,
        PrivateKMeans(3).recluster(merged),
        merged.describe(SOUTH[0], epsilon=1),
        merged.follow(first).rename(["a", "b"]),
        merge(merged, release_of(SOUTH[0])),
    ):
        assert "affirmed to be of different people" in str(later.guarantee)
        with pytest.raises(PrivclustError, match="one ledger"):
            merge(later, second, disjoint=True)
        with pytest.raises(PrivclustError, match="count twice"):
            merge(later, first)
    described = release_of(SOUTH[0]).describe(NORTH[0], epsilon=1, ledger=ledger)
    with pytest.raises(PrivclustError, match="one ledger"):
        merge(described, first, disjoint=True)


def test_what_comes_after_a_merge_counts_its_sum():
    north, south = ([release_of(rows) for _ in range(2)] for rows, _ in (NORTH, SOUTH))
    both = merge(*north)
    assert budget(merge(both, merge(*south), disjoint=True)) == (2, 2e-6)
    assert budget(merge(merge(north[0], south[0], disjoint=True), north[1])) == (2, 2e-6)
    assert budget(both.describe(NORTH[0], epsilon=0.5)) == (2.5, 3e-6)
    assert "spent at most ε = 2 and δ = 2e-06" in str(south[0].follow(both).guarantee)


def test_unlike_or_repeated_releases_are_refused():
    north = release_of(NORTH[0])
    for other, cause in (
        (PrivateKMeans(3).recluster(north), "count twice"),
        (release_of(SOUTH[0], person="id"), "the unit protected"),
        (release_of(SOUTH[0], sex={"categories": ["M", "F"]}), "'sex'"),
        (PrivateKMeans(2).publish(SOUTH[0]["age", "weight"]), "'sex'"),
    ):
        with pytest.raises(PrivclustError, match=cause):
            PrivateKMeans(2).merge([north, other])
