"""What each released format stored still opens. The samples, of generated data, never change."""

import json
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import Ledger, PrivateAgglomerativeClustering, Release, Schema, cloud
from privclust.cloud.ckks import circuit, owner
from privclust.cloud.keys import Facts
from privclust.cloud.package import Package
from privclust.cloud.server.store import Store
from privclust.protect import RPPP

pytestmark = pytest.mark.filterwarnings("ignore::privclust.PrivclustWarning")

SAMPLES = Path(__file__).with_name("1")
TABLE = pd.read_csv(SAMPLES / "table.csv")
NUMBERS, OLD = TABLE[["age", "weight"]], TABLE.age > 50


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["kmeans.json", "dbscan.json"])
def test_release(name):
    release = Release.load(name)
    assert adjusted_rand_score(release.predict(TABLE), OLD) == 1
    assert len(PrivateAgglomerativeClustering(2).recluster(release).sizes) == 2


def test_schema():
    schema = Schema.load("schema.toml")
    assert (schema.person, schema.columns) == (
        "patient",
        Release.load("kmeans.json").schema_.columns,
    )


def test_ledger():
    ledger = Ledger("ledger.sqlite")
    ledger.reserve(0.2, None, "person (patient)", "kmeans")
    assert ledger.account().left.epsilon == Decimal("0.7")


def test_protected_copy_and_its_key(privclust):
    assert privclust("analyze copy/protected.csv -k 2 --out labels.csv").status == 0
    assert privclust("rejoin copy labels.csv").status == 0
    assert adjusted_rand_score(pd.read_csv("copy/confidential/labels.csv").cluster, OLD) == 1
    model = RPPP(key="copy/confidential/key.json").fit(NUMBERS)
    stored = model.extract(pd.read_csv("copy/protected.csv").drop(columns="token").to_numpy())
    again = model.extract(model.transform(NUMBERS))
    np.testing.assert_allclose(np.sort(stored, axis=0), np.sort(again, axis=0), atol=1e-4)


def test_ppcm_key_and_ciphertext():
    np.testing.assert_allclose(cloud.decrypt("ppcm.enc", "ppcm.key"), NUMBERS, atol=1e-6)
    assert adjusted_rand_score(cloud.cluster("ppcm.enc", "ppcm.key", n_clusters=2).labels, OLD) == 1


def test_a_ppcm_ciphertext_with_no_index_can_be_searched():
    found = cloud.neighbours("ppcm.enc", NUMBERS, "ppcm.key", k=1)
    np.testing.assert_allclose(np.asarray(NUMBERS)[found["row"] - 1], NUMBERS)


def test_job_store():
    store = Store(Path("store"))
    ((job, state),) = map(tuple, store.query("SELECT id, state FROM jobs"))
    assert state == "done"
    assert Package.open(store.job_path(job, "answer"), "answer").scheme == "ppcm"
    assert store.table_path(1, cloud.Key.load("ppcm.key").digest).is_file()


def test_ckks_headers():
    stored = json.loads(Path("ckks-headers.json").read_text())
    secret = owner.Secret.model_validate(stored["secret"])
    assert circuit.Shape.model_validate(stored["ciphertext"]["header"]) == secret.shape
    assert Facts.model_validate(stored["key"]).units == secret.rows == len(TABLE)
    # A stored ciphertext can be read only under the parameters that made it.
    assert circuit.DEGREE == 16384
    assert list(circuit.PRIME_BITS[secret.shape.parameters]) == [50, *[27] * 13, 37]
