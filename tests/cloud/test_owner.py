"""The owner's side, from Python."""

import errno
import subprocess
import sys

import numpy as np
import pytest

from privclust import PrivclustWarning, cloud
from privclust.cloud import keys, owner
from privclust.cloud.ppcm import owner as ppcm
from privclust.errors import OutputError, WrongKeyError

X = np.array([[0.0, 1], [0, 2], [90, 50], [91, 51], [92, 52]])


@pytest.fixture
def key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return cloud.encrypt(X, "key", "table", scheme="ppcm")


@pytest.fixture
def client(cloud_server):
    with cloud.Client(cloud_server.url, cloud_server.new_token()) as client:
        yield client


def test_a_table_is_clustered_and_comes_back(key):
    found = cloud.cluster("table", "key", n_clusters=2)
    assert found.labels.tolist() == found.release.predict(X).tolist() == [1, 1, 0, 0, 0]
    assert np.allclose(found.centers, [[91, 51], [0, 1.5]], atol=1e-5)
    assert not found.release.guarantee.shareable
    assert np.array_equal(cloud.decrypt("table", key), X)


def test_a_missing_cell_gets_the_mean_and_another_table_s_key_is_refused(key):
    with pytest.warns(PrivclustWarning, match="1 missing cell"):
        cloud.encrypt([[1, 2], [3, np.nan], [5, 8]], "key2", "table2", scheme="ppcm")
    assert cloud.decrypt("table2", "key2")[1, 1] == pytest.approx(5)
    with pytest.raises(WrongKeyError):
        cloud.decrypt("table2", key)


@pytest.mark.parametrize("writer", [keys, owner])
def test_a_full_disk_leaves_no_key_and_keeps_the_old_ciphertext(key, tmp_path, monkeypatch, writer):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(writer, "write_package", full)
    with pytest.raises(OutputError, match="No space left"):
        cloud.encrypt(X, "key2", "table", scheme="ppcm", force=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_key_is_taken_back_if_its_ciphertext_cannot_land(key, tmp_path, monkeypatch):
    save = keys.Key.save
    monkeypatch.setattr(keys.Key, "save", lambda made: (save(made), (tmp_path / "new").mkdir()))
    with pytest.raises(OutputError):
        cloud.encrypt(X, "key2", "new", scheme="ppcm")
    assert not (tmp_path / "key2").exists()


def test_rounds_are_forgotten_and_a_checkpoint_outlives_ctrl_c(key, client, tmp_path, monkeypatch):
    real, held = ppcm.cluster, []

    def in_rounds(secret, method, settings, session):
        resumed = session.checkpoint.exists()
        for rounds in (3,) if resumed else (1, 2):
            found = real(secret, method, {**settings, "max_iter": rounds}, session)
            session.checkpoint.touch()
            held.append(len(client.jobs()))
        if not resumed:
            raise KeyboardInterrupt
        return found

    monkeypatch.setattr(ppcm, "cluster", in_rounds)
    with pytest.raises(KeyboardInterrupt):
        cloud.cluster("table", key, n_clusters=2, server=client)
    assert held == [1, 1]
    assert len(list(tmp_path.glob("key.*.checkpoint"))) == 1
    assert cloud.cluster(None, key, n_clusters=2, server=client).labels.tolist() == [1, 1, 0, 0, 0]
    assert not list(tmp_path.glob("*.checkpoint"))


def test_the_package_loads_the_owner_s_side_only_on_use():
    code = "import sys, privclust.cloud.server.run; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"privclust.cloud.keys", "privclust.cloud.owner"} & set(loaded)
