"""`privclust cloud`, as the table's owner uses it."""

import re
import socket
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.main import get_command

from privclust import Release
from privclust.cli.cloud import cloud
from privclust.cloud import Client

ENCRYPT = "cloud encrypt people.csv --scheme ppcm"
CLUSTER = "cloud cluster table --key key --out out"


@pytest.fixture
def encrypted(privclust, people):
    outcome = privclust(f"{ENCRYPT} --key key --out table --keep patient_id")
    assert outcome.status == 0, outcome.err
    return outcome


@pytest.fixture
def client(cloud_server, monkeypatch):
    monkeypatch.setenv("PRIVCLUST_TOKEN", cloud_server.new_token())
    with Client(cloud_server.url) as client:
        yield client


def splits_the_people(folder):
    labels = pl.read_csv(f"{folder}/labels.csv")["cluster"].to_list()
    return labels in ([0, 1] * 1500, [1, 0] * 1500)


def test_encrypt_says_what_the_server_learns_and_decrypt_undoes_it(privclust, encrypted, people):
    assert "Obfuscation only" in encrypted.out
    assert b"weight" not in Path("table").read_bytes()
    assert privclust("cloud decrypt table --key key --out back.csv").status == 0
    back = pl.read_csv("back.csv")
    assert back.columns == ["age", "weight"]
    assert np.allclose(back, people["age", "weight"], atol=1e-5)
    assert {Path(name).stat().st_mode & 0o777 for name in ("key", "back.csv")} == {0o600}


def test_all_that_is_decrypted_is_confidential(privclust, refused, encrypted):
    status, out, _ = privclust(f"{CLUSTER} -k 2")
    assert status == 0
    assert "May be shared" not in out
    assert [path.name for path in Path("out").iterdir()] == ["confidential"]
    assert splits_the_people("out/confidential")
    assert Path("out/confidential/labels.csv").read_text().split()[1].endswith(",00000")
    guarantee = Release.load("out/confidential/release.json").guarantee
    assert (guarantee.kind, guarantee.shareable) == ("obfuscation", False)
    page = Path("out/confidential/report.html").read_text()
    assert "Do not share" in page
    assert "±" not in page
    assert "no private summary" in refused("recluster out/confidential/release.json --out again")


def test_all_methods_get_a_folder_and_force_replaces_them(privclust, encrypted):
    assert privclust(f"{CLUSTER} --method all -k 2 --seed 1 --set eps=0.15").status == 0
    for method in ("kmeans", "hierarchical", "dbscan"):
        assert splits_the_people(f"out/confidential/{method}")
        assert Release.load(f"out/confidential/{method}/release.json").method == method
    status, out, _ = privclust(
        f"{CLUSTER} --force --method dbscan --set eps=1e-4 --set min_samples=99"
    )
    assert (status, "found no cluster" in out) == (0, True)
    assert [path.name for path in Path("out/confidential").iterdir()] == ["labels.csv"]
    assert set(pl.read_csv("out/confidential/labels.csv")["cluster"]) == {-1}


def test_a_person_s_rows_share_a_label(privclust):
    Path("people.csv").write_text("who,age\na,1\nb,90\n,5\na,3\nc,2\n")
    assert "3 people" in privclust(f"{ENCRYPT} --person who --key key --out table").out
    assert privclust(f"{CLUSTER} -k 2").status == 0
    assert pl.read_csv("out/confidential/labels.csv")["cluster"].to_list() == [0, 1, -1, 0, 0]


def test_after_one_upload_the_key_is_enough(privclust, refused, encrypted, client):
    at = f"--server {client.url}"
    assert "Uploading" in privclust(f"{CLUSTER} -k 2 {at}").err
    assert "already has" in privclust(f"cloud upload table {at}").err
    Path("table").unlink()
    assert privclust(f"cloud cluster --key key -k 2 --out second {at}").status == 0
    assert splits_the_people("second/confidential")
    assert client.jobs() == []
    assert privclust(f"cloud delete --key key {at}").status == 0
    assert "holds nothing" in privclust(f"cloud jobs {at}").out
    assert "holds no table" in refused(f"{CLUSTER} --force {at}")


def test_a_job_can_be_left_cancelled_and_collected(privclust, encrypted, client):
    command = f"{CLUSTER} -k 2 --no-wait --server {client.url}"
    (job,) = re.findall(r"job (\w+)", privclust(command).out)
    assert not Path("out").exists()
    assert job in privclust(f"cloud jobs --cancel {job} --server {client.url}").out
    if client.job(job).state != "done":
        assert job in privclust(command).out
    client.wait(job)
    assert privclust(command).status == 0
    assert splits_the_people("out/confidential")


def test_mistakes_are_refused_and_lose_nothing(privclust, refused, encrypted, client):
    privclust(f"{ENCRYPT} --key other --out other-table")
    whole = Path("table").read_bytes()
    Path("short").write_bytes(whole[:-100])
    Path("altered").write_bytes(whole[:500] + bytes([whole[500] ^ 1]) + whole[501:])
    Path("short-key").write_bytes(Path("key").read_bytes()[:-1])
    at = f"--server {client.url}"
    for line, message in {
        f"{ENCRYPT} --key key --out new --force": "never replaced",
        f"{ENCRYPT} --key new --out key --force": "never replaced",
        f"{ENCRYPT} --key new --out table": "already exists",
        f"{ENCRYPT} --key new --out new": "a file each",
        f"{ENCRYPT} --key new --out people.csv --force": "is an input",
        f"{ENCRYPT} --key people.csv/key --out new": "Cannot write",
        f"{ENCRYPT} --key new --out new2 --set size=1": "size",
        "cloud encrypt people.csv --scheme rot13 --key new --out new2": "no scheme",
        "cloud decrypt table --key other --out new": "wrong key",
        "cloud decrypt table --key key --out other --force": "never replaced",
        "cloud decrypt altered --key key --out new": "truncated or altered",
        "cloud decrypt table --key short-key --out new": "truncated or altered",
        "cloud decrypt key --key table --out new": "a key is needed",
        f"cloud cluster table --key other --out out {at}": "wrong key",
        f"cloud cluster short --key key --out out {at}": "truncated or altered",
        "cloud cluster --key key --out out": "Give the encrypted FILE",
        f"cloud upload key {at}": "ciphertext is needed",
        f"cloud delete table --key other {at}": "one table",
        f"{CLUSTER} --no-wait": "--server",
        f"{CLUSTER} --method spectral {at}": "kmeans",
        f"{CLUSTER} -k 0 {at}": "0",
        f"{CLUSTER} --method all --set epsilon=1 {at}": "epsilon",
    }.items():
        assert message in refused(line), line
    assert client.tables() == []


def test_a_server_that_will_not_serve_is_explained(refused, encrypted, cloud_server, monkeypatch):
    monkeypatch.delenv("PRIVCLUST_TOKEN", raising=False)
    assert "PRIVCLUST_TOKEN" in refused(f"{CLUSTER} --server {cloud_server.url}")
    monkeypatch.setenv("PRIVCLUST_TOKEN", "wrong")
    assert "token" in refused(f"{CLUSTER} --server {cloud_server.url}")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "Cannot reach" in refused(f"{CLUSTER} --server {url}")


def test_the_manual_has_every_option(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/reference/commands.md").read_text(encoding="utf-8")
    options = (
        option for command in get_command(cloud).commands.values() for option in command.params
    )
    flags = {flag for option in options for flag in option.opts if flag[0] == "-"}
    assert flags <= set(re.findall(r"`(-[\w-]+)", manual))
