"""A source that is read again may give its rows in another order, or other rows."""

import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

from privclust import Ledger, PrivateKMeans
from privclust.clustering.fingerprint import Fingerprint
from privclust.curator.backends import table
from privclust.curator.curator import Terms
from privclust.curator.queries.counts import Recorded
from privclust.curator.table import TableCurator
from privclust.errors import TableError
from privclust.perturb import DPAP
from privclust.tables.cells import checking, selection

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")
RICH = np.arange(8000) % 2
FRAME = pd.DataFrame({"x": np.random.default_rng(0).normal(100 + 800 * RICH, 20)})
MODEL = PrivateKMeans(2, bounds=(0, 1000), random_state=0)


def lazily(frame, **sampling):
    """Each computation of a partition samples it afresh."""
    parts = dd.from_pandas(frame, npartitions=2)
    return parts.map_partitions(lambda part: part.sample(**sampling), meta=frame.head(0))


def test_rows_that_come_in_another_order_each_time_give_the_same_release():
    release = MODEL.publish(lazily(FRAME, frac=1))
    assert release == MODEL.publish(FRAME)
    (means,) = release.description.of("mean", "x")
    assert sorted(means.estimates) == pytest.approx([100, 900], abs=5)


def test_one_more_row_among_shuffled_ones_moves_a_tally_within_its_sensitivity():
    frame = FRAME.assign(y=np.where(RICH, np.nan, 500))
    query = Recorded(positions=(1,), labeller=MODEL.publish(frame).labeller(), size=1)
    tallies = [
        TableCurator(lazily(rows, frac=1), None, Terms(1e9, 0, "test")).ask(query, 1, "").values
        for rows in (frame, pd.concat([frame, frame.head(1)], ignore_index=True))
    ]
    assert 0 < np.abs(tallies[1] - tallies[0]).sum() <= query.sensitivity.l1


def test_a_frame_that_gives_other_rows_each_time_is_refused_before_the_charge(tmp_path):
    ledger = Ledger.create(tmp_path / "ledger", 1, 1e-6)
    with pytest.raises(TableError, match="persist"):
        PrivateKMeans(2, ledger=ledger).publish(lazily(FRAME, frac=0.5))
    assert ledger.account().entries == ()


def test_a_method_that_labels_by_position_refuses_another_order():
    with pytest.raises(TableError, match="persist"):
        DPAP(epsilon=10).fit(lazily(FRAME.head(100), frac=1))


def test_people_keep_their_labels_when_their_rows_come_in_another_order(monkeypatch):
    monkeypatch.setattr(checking, "KEEP_BYTES", 0)
    frame = FRAME.assign(who=np.arange(len(FRAME)))
    release = PrivateKMeans(2, bounds=(0, 1000), person="who", random_state=0).publish(frame)
    lines = release.predict_people(lazily(frame, frac=1))
    assert len(lines) == len(frame)
    who = np.asarray(lines["who"]).astype(int)
    np.testing.assert_array_equal(lines["cluster"], release.predict(frame)[who])


def _write(frame, path, rows):
    if path.suffix == ".csv":
        frame.write_csv(path)
    else:
        frame.write_parquet(path, row_group_size=rows, compression="uncompressed")


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("rows", [8000, 10])
@pytest.mark.parametrize(
    ("name", "group_rows"), [("t.csv", None), ("t.parquet", 1000), ("t.parquet", 8000)]
)
def test_a_file_that_is_replaced_during_a_run_is_named(
    tmp_path, monkeypatch, name, group_rows, rows, in_place
):
    monkeypatch.setattr(selection, "BLOCK_CELLS", 1000)
    monkeypatch.setattr(checking, "KEEP_BYTES", 0)
    monkeypatch.setattr(table, "_KEPT_BYTES", 0)
    frame, path = pl.from_pandas(FRAME), tmp_path / name
    _write(frame, path, group_rows)
    os.utime(path, (0, 0))
    curator = TableCurator(path, (0, 1000), Terms(1, None, "test"))
    other = path if in_place else path.with_stem("new")
    _write(frame.reverse().head(rows), other, group_rows)
    other.replace(path)
    with pytest.raises(TableError, match=f"{name} changed while it was being read"):
        MODEL._publish(curator)


def test_a_fingerprint_tells_order_from_content():
    rows = np.array([[a, b] for a in range(60) for b in [*range(60), np.nan]], float)
    assert len({Fingerprint.of(row[None]).units for row in rows}) == len(rows)
    one, other = Fingerprint.of(rows), Fingerprint.of(rows[[1, 0, *range(2, len(rows))]])
    assert one.units == other.units and one.order != other.order
