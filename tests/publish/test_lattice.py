"""Flags, whole numbers and categories leave gaps, which are none between groups."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs

import privclust
from privclust import PrivateDBSCAN, PrivateKMeans

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

METHODS = [
    PrivateKMeans,
    privclust.PrivateSpectralClustering,
    privclust.PrivateAgglomerativeClustering,
    privclust.PrivateAffinityPropagation,
    PrivateDBSCAN,
]
FRESH, ROWS = np.random.default_rng(0), 8000
COINS = 1.0 * (FRESH.random((ROWS, 6)) < 0.4)
NO_GROUPS = {
    "coins": COINS,
    "ratings": 1.0 + FRESH.binomial(4, 0.5, (ROWS, 4)),
    "scores on a grid": 1.0 * FRESH.integers(0, 12, (ROWS, 2)),
    "a cloud and a flag": np.c_[FRESH.normal(size=(ROWS, 2)), COINS[:, 0]],
}


def publish(method, rows, *clusters, seed=0):
    bounds = rows.min(axis=0), rows.max(axis=0)
    return method(*clusters, bounds=bounds, random_state=seed, describe_share=0).publish(rows)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("table", NO_GROUPS)
def test_a_lattice_is_no_set_of_groups(method, table):
    release = publish(method, NO_GROUPS[table])
    assert release.structure == "continuous"
    assert len(release.sizes) <= 6


def test_nor_are_unrelated_categories():
    frame = pl.from_numpy(FRESH.choice([*"xyz"], (ROWS, 3)))
    schema = {"columns": {name: {"categories": [*"xyz"]} for name in frame.columns}}
    release = PrivateKMeans(schema=schema, random_state=0).publish(frame)
    assert release.structure == "continuous"
    assert len(release.sizes) < 3**3 / 2


def test_merged_releases_still_know_the_lattice():
    halves = [publish(PrivateKMeans, COINS[at::2], seed=at) for at in range(2)]
    assert PrivateKMeans().merge(halves, disjoint=True).structure == "continuous"


@pytest.mark.parametrize("method", METHODS)
def test_groups_beside_a_flag_are_found_and_not_mixed(method):
    blobs, truth = make_blobs(ROWS, centers=[[0, 0], [10, 0], [5, 9]], random_state=0)
    release = publish(method, rows := np.c_[blobs, COINS[:, 0]])
    assert release.structure == "separate"
    assert len(release.sizes) == (3 if method is PrivateDBSCAN else 6)
    labels = release.predict(rows)
    together = sum(np.bincount(truth[labels == at]).max() for at in range(len(release.sizes)))
    assert together > 0.95 * ROWS


@pytest.mark.parametrize(("flags", "verdicts"), [(4, {"unclear", "separate"}), (10, {"separate"})])
def test_classes_among_flags_are_not_called_one_cloud(flags, verdicts):
    generator = np.random.default_rng(0)
    rows = 1.0 * (generator.random((ROWS, flags)) < generator.choice([0.07, 0.93], (ROWS, 1)))
    release = publish(PrivateKMeans, rows)
    assert len(release.sizes) == 2
    assert release.structure in verdicts


def test_tight_groups_near_whole_numbers_are_no_lattice():
    rows, _ = make_blobs(
        ROWS, centers=np.argwhere(np.ones((2, 2))), cluster_std=0.03, random_state=0
    )
    release = publish(PrivateKMeans, rows)
    assert (release.structure, len(release.sizes)) == ("separate", 4)
