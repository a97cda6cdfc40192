"""The Dask engine, on real worker processes over loopback."""

import gc
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from distributed import Client, LocalCluster, Security
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from privclust import Ledger, PrivateKMeans, Schema
from privclust.engines import connection
from privclust.engines.dask import Dask
from privclust.tables.frames import as_table

pytestmark = [
    pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning"),
    pytest.mark.xdist_group("dask"),
]

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
X, TRUTH = make_blobs(9000, 4, centers=3, random_state=0)
VISITS = pd.DataFrame(X, columns=list("abcd")).assign(sex=np.where(TRUTH == 0, "F", "M"))
VISITS["patient"] = [f"{group}-{at % 1500}" for at, group in enumerate(TRUTH)]


@pytest.fixture(scope="module")
def cluster():
    # By default, a killed worker is dropped for good if it is absent 15 s later.
    patient = dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"})
    with patient, LocalCluster(n_workers=2, **LOOPBACK) as cluster:
        yield cluster


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The visits as one file, and as uneven Parquet files of which one is empty."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    VISITS.to_parquet("whole.parquet")
    for at, (start, end) in enumerate([(0, 100), (100, 100), (100, 6000), (6000, 9000)]):
        pl.from_pandas(VISITS)[start:end].write_parquet(f"data/{at}.parquet")
    return tmp_path


@pytest.mark.parametrize(
    "options",
    [
        "--method kmeans --person patient",
        "--method mixture --person patient",
        "--method spectral --person none --columns a,b",
        "--method affinity --person none --bounds -15:15",
        "--method dbscan --person none --bounds -15:15",
        "--method hierarchical --person patient --bounds -15:15",
    ],
)
def test_a_seeded_release_and_its_labels_are_those_of_threads(privclust, cluster, files, options):
    common = f"{options} --epsilon 2 --seed 0 --keep patient"
    assert privclust(f"cluster whole.parquet {common} --out here").status == 0
    remote = f"cluster data/*.parquet {common} --scheduler {cluster.scheduler_address}"
    assert privclust(f"{remote} --out there").status == 0
    here, there = (files / name / "confidential" for name in ("here", "there"))
    assert (there / "release.json").read_text() == (here / "release.json").read_text()
    labels = pl.read_parquet(there / "labels")
    assert labels["cluster", "patient"].equals(
        pl.read_csv(here / "labels.csv")["cluster", "patient"]
    )
    assert labels["row"][[99, 100, 8999]].to_list() == [100, 1, 3000]


def test_sets_and_vectors_give_the_release_of_threads(done, cluster, tmp_path):
    codes = np.random.default_rng(0).integers(8, size=(9000, 4)) + 8 * TRUTH[:, None]
    frame = pl.DataFrame(
        {"patient": [*VISITS["patient"]], "codes": codes.tolist(), "v": X.tolist()}
    )
    frame.write_parquet("t.parquet", row_group_size=2000)
    (tmp_path / "s.toml").write_text('[columns]\ncodes.items = "discover"\nv.vector = 4')
    for unit in ("patient", "none"):
        line = (
            f"cluster t.parquet --schema s.toml --person {unit} -k 3 --epsilon 2 --seed 0 --force"
        )
        done(f"{line} --out here")
        done(f"{line} --scheduler {cluster.scheduler_address} --out there")
        here, there = (tmp_path / n / "confidential/release.json" for n in ("here", "there"))
        assert there.read_text() == here.read_text()
        assert adjusted_rand_score(TRUTH, pl.read_parquet(there.parent / "labels")["cluster"]) > 0.9


def test_a_seeded_synthetic_copy_is_that_of_threads(done, cluster, files):
    common = "--method synthetic --epsilon 2 --seed 0 --person patient --keep sex"
    done(f"protect whole.parquet {common} --out here")
    done(f"protect data/*.parquet {common} --scheduler {cluster.scheduler_address} --out there")
    here, there = (files / name / "confidential/protected.csv" for name in ("here", "there"))
    assert there.read_text() == here.read_text()
    done(f"analyze {there} -k 3 --out labels.csv")
    done("rejoin there labels.csv")
    labels = pl.read_csv("there/confidential/labels.csv")["cluster"]
    assert adjusted_rand_score(TRUTH, labels) > 0.9


def test_results_are_replaced_whole_and_predict_writes_parts_or_a_file(privclust, cluster, files):
    at = f"--scheduler {cluster.scheduler_address}"
    fit = "cluster data --person none --epsilon 1 -k 3 --out out"
    assert [privclust(f"{fit} {at} {more}").status for more in ("", "", "--force")] == [0, 1, 0]
    fitted = pl.read_parquet("out/confidential/labels")["cluster"]
    VISITS.to_csv("visits.csv.gz", index=False)
    assert privclust(f"predict out/release.json data {at} --out parts").status == 0
    assert privclust(f"predict out/release.json visits.csv.gz {at} --out labels.csv").status == 0
    assert pl.read_parquet("parts")["cluster"].equals(fitted)
    assert pl.read_csv("labels.csv")["cluster"].to_list() == fitted.to_list()
    assert (files / "parts").stat().st_mode & 0o777 == 0o700
    assert privclust(f"{fit} --force").status == 0
    assert not (files / "out/confidential/labels").exists()


def test_dp_disap_runs_its_stages_on_the_workers(privclust, cluster, files):
    line = f"cluster data --method dp-disap --epsilon 10 --scheduler {cluster.scheduler_address}"
    assert privclust(f"{line} --seed 0 --out out").status == 0
    assert adjusted_rand_score(pl.read_parquet("out/confidential/labels")["cluster"], TRUTH) > 0.9


@pytest.mark.parametrize("partitions", [1, 7])
def test_dask_frames_and_arrays_fit_as_their_contents_do(cluster, partitions):
    schema = Schema(person="patient", columns={"a": {}, "b": {}, "sex": {"categories": ["F", "M"]}})
    for bounds, local, lazy in (
        (schema, VISITS, dd.from_pandas(VISITS, partitions)),
        (None, X, da.from_array(X, (9000 // partitions, 3))),
    ):
        model = partial(PrivateKMeans, 3, bounds=bounds, random_state=0)
        expected = model().fit(local)
        assert model().publish(lazy) == expected.release_
        with Client(cluster):
            fitted = model().fit(lazy)
            assert fitted.release_ == expected.release_
            assert isinstance(fitted.labels_, da.Array)
            np.testing.assert_array_equal(fitted.labels_, expected.labels_)
            np.testing.assert_array_equal(fitted.predict(lazy), expected.labels_)


def test_no_rows_reach_the_client(privclust, cluster, files, monkeypatch):
    received, gather = [], Dask.gather

    def recording(engine, futures):
        received.extend(results := gather(engine, futures))
        return results

    monkeypatch.setattr(Dask, "gather", recording)
    line = f"cluster data --person patient --epsilon 1 --scheduler {cluster.scheduler_address}"
    assert privclust(f"{line} --keep patient --out out").status == 0
    listed = (value if isinstance(value, list | tuple) else [value] for value in received)
    arrays = [value for each in listed for value in each if hasattr(value, "shape")]
    assert arrays
    assert {a.dtype.kind for a in arrays} == {"i"}  # tallies, and never values


def test_repeated_people_are_found_where_the_rows_are(refused, cluster, files, monkeypatch):
    numbers = np.arange(9000) % 3000
    born = np.random.default_rng(0).integers(1930, 2000, 3000)[numbers]
    for at, part in enumerate(pl.DataFrame({"k": numbers, "born": born}).iter_slices(2250)):
        part.write_parquet(f"data/{at}.parquet")
    received, gather = [], Dask.gather

    def recording(engine, futures):
        received.extend(results := gather(engine, futures))
        return results

    monkeypatch.setattr(Dask, "gather", recording)
    line = f"cluster data --epsilon 1 --scheduler {cluster.scheduler_address} --out out"
    assert "repeat in 'k': about 6,000 of 9,000" in refused(line)
    listed = (value if isinstance(value, list | tuple) else [value] for value in received)
    arrays = [value for each in listed for value in each if hasattr(value, "shape")]
    assert not any(array.dtype.kind == "f" for array in arrays)


def test_a_worker_killed_in_mid_fit_changes_nothing_and_costs_nothing(cluster, tmp_path):
    def fit(client, **settings):
        def kill(activity, done, total):
            if (activity, done) == ("Summary, round 2", 1):
                victim, pid = next(iter(client.run(os.getpid).items()))
                os.kill(pid, signal.SIGKILL)
                killed.append(victim)

        client.wait_for_workers(2, timeout=60)
        table = as_table(da.from_array(X, (500, 4)), engine=Dask(client, kill))
        return PrivateKMeans(3, bounds=(-15, 15), **settings).publish(table)

    killed, ledger = [], Ledger.create(tmp_path / "ledger", 5, 1e-6)
    with Client(cluster) as client:
        seeded, private = fit(client, random_state=0), fit(client, ledger=ledger)
        client.wait_for_workers(2, timeout=60)
    assert len(set(killed)) == 2
    assert seeded == PrivateKMeans(3, bounds=(-15, 15), random_state=0).publish(X)
    assert len(ledger.account().entries) == 1
    purposes = [draw.purpose for draw in private.guarantee.draws]
    assert len(set(purposes)) == len(purposes)


def test_mistakes_cost_nothing_and_leave_nothing(refused, cluster, files, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE", 1)
    ledger = Ledger.create("ledger", 5, 1e-6)
    VISITS.rename(columns={"a": "z"}).to_parquet("whole2.parquet")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for source, address, message in (
            ("data", f"tcp://127.0.0.1:{closed.getsockname()[1]}", "Cannot reach a Dask scheduler"),
            ("none*.parquet", cluster.scheduler_address, "No file matches"),
            ("whole*.parquet", cluster.scheduler_address, "differ"),
        ):
            line = f"cluster {source} --epsilon 1 --ledger ledger --scheduler {address} --out out"
            assert message in refused(line)
    assert not ledger.account().entries


def test_tls_is_used_and_never_silently_dropped(privclust, refused, cluster, files):
    security = Security.temporary()
    (files / "cert.pem").write_text(security.tls_client_cert)
    (files / "key.pem").write_text(security.tls_client_key)
    line = "cluster data --epsilon 1 --out out --tls-ca-file cert.pem --tls-cert cert.pem"
    line += " --tls-key key.pem --person none --scheduler"
    for plain in ("tcp", "ws"):
        address = cluster.scheduler_address.replace("tcp", plain)
        assert "encryption required" in refused(line, address)
    with LocalCluster(n_workers=1, security=security, protocol="tls", **LOOPBACK) as secure:
        assert privclust(f"{line} {secure.scheduler_address}").status == 0
    assert json.loads((files / "out/release.json").read_text())["guarantee"]["epsilon"] == 1


def test_without_the_extra_the_message_names_the_install_command(files):
    program = (
        "import sys; sys.modules['distributed'] = None; from privclust.cli import main; main()"
    )
    line = "cluster data --epsilon 1 --out out --scheduler tcp://127.0.0.1:0"
    done = subprocess.run([sys.executable, "-c", program, *line.split()], capture_output=True)
    assert b"pip install '.[dask]'" in done.stderr


@pytest.mark.parametrize(
    "keys",
    [
        {
            "tables": {"more": {}},
            "columns": {"a": {}, "b": {"table": "more", "aggregate": "last", "order_by": "c"}},
        },
        {"rows_per_person": 1, "columns": {"a": {}, "sex": {"categories": "discover"}}},
    ],
)
def test_derived_columns_are_those_of_threads(cluster, keys):
    def read(frame):
        tables = dict.fromkeys(keys.get("tables", ()), VISITS[::2])
        table = as_table(frame, Schema(person="patient", **keys), tables=tables)
        return np.sort(np.vstack(list(table.blocks.run(np.asarray, ""))), axis=0)

    with Client(cluster):
        remote = read(dd.from_pandas(VISITS, npartitions=3))
    np.testing.assert_array_equal(remote, read(VISITS))


@pytest.mark.parametrize("name", ["visits.db", "visits.sav"])
def test_workers_read_a_snapshot_that_is_then_removed(privclust, cluster, files, monkeypatch, name):
    with closing(sqlite3.connect("visits.db")) as database:
        VISITS.to_sql("visits", database, index=False)
    pyreadstat.write_sav(VISITS, "visits.sav")
    (shared := files / "shared").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(shared))
    common = "--person patient --epsilon 2 --seed 0 -k 3 --keep sex"
    remote = f"--scheduler {cluster.scheduler_address}"
    assert privclust(f"cluster whole.parquet {common} --out here").status == 0
    assert privclust(f"cluster {name} {common} {remote} --out there").status == 0
    here, there = (pl.read_csv(f"{out}/confidential/segments.csv") for out in ("here", "there"))
    assert here.equals(there)
    assert pl.read_parquet("there/confidential/labels")["sex"].to_list() == list(VISITS["sex"])
    assert "'patient'" in privclust(f"cluster {name} --epsilon 1 {remote} --out other").err
    gc.collect()
    assert not list(shared.glob(".privclust-*"))
