"""A schema's log scales hold on the routes without privacy, and notes say what a centre is."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import Schema, cloud
from privclust.exact.units import Units
from privclust.perturb import DPSC
from privclust.publish.prepare.bounds import declared_bounds
from privclust.tables.frames import as_table

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

# On a linear scale, the first two groups are one.
GROUPS = np.arange(300) % 3
SPEND = (
    np.array([20, 600, 20_000])[GROUPS] * np.random.default_rng(0).lognormal(0, 0.3, 300)
).round(2)
FRAME = pl.DataFrame({"flat": 5.0, "spend": SPEND})
SCHEMA = Schema(columns={"flat": {}, "spend": {"scale": "log", "bounds": (0, 100_000)}})
TYPICAL = [np.exp(np.log(SPEND[group == GROUPS]).mean()) for group in range(3)]


@pytest.mark.parametrize(("scheme", "error"), [("ppcm", 1e-9), ("ckks", 0.01)])
def test_an_encrypted_table_keeps_its_log_scale(tmp_path, scheme, error):
    table = tmp_path / "table"
    key = cloud.encrypt(FRAME, tmp_path / "key", table, scheme=scheme, schema=SCHEMA)
    start = [[5, 10], [5, 1000], [5, 10_000]]
    found = cloud.cluster(table, tmp_path / "key", n_clusters=3, init=start, max_iter=1)
    assert adjusted_rand_score(GROUPS, found.labels) == 1
    assert (found.release.predict(FRAME) == found.labels).all()
    np.testing.assert_allclose(np.sort(found.centers[:, 1]), TYPICAL, rtol=0.02)
    np.testing.assert_allclose(cloud.decrypt(table, key), FRAME, rtol=error)
    notes = " ".join(found.release.notes)
    assert "Clustered on a log scale: 'spend'." in notes
    assert "neither clip nor scale an encrypted column: 'spend'." in notes
    assert ("means of clipped values in 'spend':" in notes) == (scheme == "ckks")


def test_neighbours_are_nearest_by_ratio(tmp_path):
    rows, schema = pl.DataFrame({"x": [10, 100, 1000]}), Schema(columns={"x": {"scale": "log"}})
    key = cloud.encrypt(rows, tmp_path / "key", tmp_path / "table", scheme="ppcm", schema=schema)
    found = cloud.neighbours(tmp_path / "table", pl.DataFrame({"x": [110, 400]}), key, k=1)
    assert found["row"].to_list() == [2, 3]
    # An earlier release would take the logarithms for values, so it must refuse this key.
    assert int.from_bytes(key.path.read_bytes()[8:12]) == 3


def test_a_squeezed_column_is_named(tmp_path):
    far = np.append(1e6, np.arange(299.0))
    frame = pl.DataFrame({"text": "a", "even": np.arange(300.0), "{far}": far})
    key = cloud.encrypt(frame, tmp_path / "key", tmp_path / "table")
    assert "stretch the range of '{far}', so" in key.facts.notes[-1]


def test_the_papers_methods_keep_a_log_scale():
    release, _ = DPSC(3, epsilon=np.inf, random_state=0).fit_table(as_table(FRAME, SCHEMA))
    assert adjusted_rand_score(GROUPS, release.predict(FRAME)) == 1
    np.testing.assert_allclose(np.sort(np.array(release.centers)[:, 1]), TYPICAL, rtol=0.01)


@pytest.mark.parametrize("bounds", [(0, 5), (0, 1e6), (3, 90), (-50, 5000), (-9, -2)])
def test_the_log_scale_is_that_of_the_private_methods(bounds):
    schema = Schema(columns={"spend": {"scale": "log", "bounds": bounds}})
    assert Units.of(as_table(FRAME, schema), True).bounds == [
        declared_bounds(schema.columns)["spend"]
    ]


def test_clipping_and_what_goes_unused_are_said():
    columns = {
        "flat": {"bounds": (0, 9), "weight": 2},
        "spend": {"bounds": (0, 50), "scale": "log"},
    }
    table = as_table(FRAME, Schema(columns=columns))
    weight, _, clipped = Units.of(table, scale=True).notes
    assert weight.endswith("not use a number's weight: 'flat'.")
    assert clipped.endswith("clipped, in the centres too: 'spend'.")
    (unscaled,) = Units.of(table, scale=False).notes
    assert unscaled.endswith("a log scale or a number's weight: 'flat', 'spend'.")
