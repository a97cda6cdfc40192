import sqlite3
import sys
from contextlib import closing

import pytest

from privclust.cloud.client import Client
from privclust.errors import ServerError


def test_tls(own_server, toy, tmp_path, tls):
    certificate, key = tls
    with own_server("--tls-cert", certificate, "--tls-key", key) as server:
        assert server.url.startswith("https://")
        with Client(server.url, server.token, ca_file=certificate) as client:
            assert client.has(client.upload(toy.table()).digest)
        with (
            Client(server.url, server.token) as client,
            pytest.raises(ServerError, match="not trusted"),
        ):
            client.tables()


def test_a_store_or_port_in_use_is_refused(server, privclust):
    assert "Another server" in privclust("cloud serve --port 0 --store", server.store).err
    assert "Cannot listen" in privclust("cloud serve --store new --port", server.port).err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("serve --store s --port 0 --tls-cert none.pem", "Cannot use the TLS certificate"),
        ("serve --store s --port 0 --tls-key file", "Add --tls-cert"),
        ("token --store file ann", "Cannot use the store"),
        ("token --store . ann", "not a privclust store"),
        ("token --store s", "Give a NAME"),
        ("token --store s a/b", "Name a token"),
        ("token --store s --list", "no store"),
        ("token --store drafts ann --revoke", "No token is named"),
    ],
)
def test_an_operators_mistakes(privclust, tmp_path, line, words):
    (tmp_path / "file").touch()
    (tmp_path / "drafts").mkdir()
    status, _, err = privclust(f"cloud {line}")
    assert status == 1 and words in err


def test_a_store_is_private_and_versioned(privclust, tmp_path):
    privclust("cloud token --store s ann")
    assert (tmp_path / "s").stat().st_mode & 0o777 == 0o700
    with closing(sqlite3.connect(tmp_path / "s/jobs.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "Upgrade privclust" in privclust("cloud token --store s --list").err


def test_windows_is_told_so(refused, monkeypatch):
    monkeypatch.setitem(sys.modules, "fcntl", None)
    monkeypatch.delitem(sys.modules, "privclust.cloud.server.run", raising=False)
    monkeypatch.delattr("privclust.cloud.server.run", raising=False)
    assert "does not run on Windows" in refused("cloud serve --store store --port 0")
