"""The commands as separate processes, over TLS, with kills and strangers."""

import gzip
import hashlib
import json
import ssl
import subprocess
import sys
import time

import httpx
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from privclust import Ledger, Release
from privclust.curator.curator import Question
from privclust.curator.queries.counts import Count
from privclust.curator.wire import written
from privclust.network.line import HttpClient, UnreachableError
from privclust.network.serving import listening
from privclust.sites import SiteKey, Study
from privclust.sites.board import Board
from privclust.sites.journal import Journal
from privclust.sites.messages import RoundRequest, Task
from privclust.sites.routes import MOST_A_SECOND, MOST_BODY_BYTES, make_app


@pytest.fixture
def start(tmp_path, agree, tables, tls, port):
    """Start the coordinator or a site. What it prints goes to NAME.log."""
    agree()
    for name, table in tables.items():
        table.write_csv(tmp_path / f"{name}.csv", separator=";" if name == "east" else ",")
        Ledger.create(tmp_path / f"{name}.ledger", 3, 1e-5)
    started = []

    def launch(name, study="study.toml"):
        line = f"study run {study} --port {port} --tls-cert cert.pem --tls-key key.pem"
        if name in tables:
            line = f"site join {study} {name}.csv --name {name} --key {name}.key --keep group "
            line += f"--server https://127.0.0.1:{port} --ca-file cert.pem --ledger {name}.ledger"
        command = [sys.executable, "-c", "from privclust.cli import main; main()", *line.split()]
        with (tmp_path / f"{name}.log").open("a") as log:
            process = subprocess.Popen(
                [*command, "--out", name], cwd=tmp_path, stdout=log, stderr=log
            )
        started.append(process)
        return process

    yield launch
    for process in started:
        process.kill()
        process.wait()


def until(condition):
    end = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.002)


def charges(folder, names):
    return [len(Ledger(folder / f"{name}.ledger").account().entries) for name in names]


def test_killed_parties_finish_the_same_study_with_one_charge(start, tables, tmp_path):
    running = {name: start(name) for name in ("centre", *tables)}
    record, answered = tmp_path / "north/confidential/study", {}
    for number, victims in ((0, ["north"]), (2, ["centre"]), (5, ["centre", "north", "east"])):
        until((record / f"round-{number:04}.json").exists)
        for name in victims:
            running[name].kill()
            running[name].wait()
        answered |= {file: file.read_bytes() for file in record.glob("round-*")}
        running |= {name: start(name) for name in victims}
    assert [process.wait(240) for process in running.values()] == [0] * 4
    assert all(file.read_bytes() == content for file, content in answered.items())
    assert charges(tmp_path, tables) == [1, 1, 1]
    assert len({(tmp_path / name / "release.json").read_bytes() for name in running}) == 1
    labels = pl.concat(pl.read_csv(tmp_path / name / "confidential/labels.csv") for name in tables)
    # False alarms are rarer than 1 in 150: in 500 simulated studies no row was misplaced, and a
    # size's noise had a deviation of 35, of which 250 is seven.
    assert adjusted_rand_score(labels["group"], labels["cluster"]) > 0.99
    assert Release.load(tmp_path / "east/release.json").sizes == pytest.approx([2000] * 3, abs=250)
    assert "Several sites: north, south, east" in (tmp_path / "east/report.html").read_text()
    assert (record / "start.json").stat().st_mode & 0o777 == 0o600
    assert all("Traceback" not in log.read_text() for log in tmp_path.glob("*.log"))


def test_a_site_with_another_study_file_stops_before_any_is_charged(start, agree, tables, tmp_path):
    agree("k = 3\nepsilon = 2.0", name="other")
    start("centre"), start("north"), start("south")
    assert start("east", "other.toml").wait(240) == 1
    assert "different study file" in (tmp_path / "east.log").read_text()
    for name in ("centre", "north"):
        until(lambda name=name: "Waiting for east\n" in (tmp_path / f"{name}.log").read_text())
    assert charges(tmp_path, tables) == [0, 0, 0]
    assert start("east").wait(240) == 0


@pytest.fixture
def board(start, tmp_path, tls, port):
    study = Study.load(tmp_path / "study.toml")
    board = Board(study, Journal(tmp_path / "centre"), len)
    app = make_app(study, board)
    with listening(app, "127.0.0.1", port, *tls) as server, server.in_the_background():
        yield board


def test_real_sites_stop_when_a_coordinator_overspends(board, start, tables, tmp_path):
    running = [start(name) for name in tables]
    count = written([Question(Count(), 1, "Count")])
    for number in (0, 1):
        board.collect(RoundRequest(roster=board.roster(), number=number, questions=count), 1)
    third = RoundRequest(roster=board.roster(), number=2, questions=count)
    with board._changed:
        board._post(Task(request=third), tables, patience=0)
    assert [process.wait(240) for process in running] == [1, 1, 1]
    assert "0.0% is left" in (tmp_path / "north.log").read_text()
    assert not list(tmp_path.glob("*/confidential/study/round-0002.json"))


def test_strangers_large_bodies_and_floods_are_refused(board, tmp_path, tls, port):
    fingerprint = Study.load(tmp_path / "study.toml").fingerprint
    north, stranger = SiteKey.load(tmp_path / "north.key"), SiteKey.create(tmp_path / "x.key")

    def signed_by(signer=north, public=north.public, signed=b"{}"):
        digest = hashlib.sha256(signed).hexdigest()
        headers = {"Site-Key": public, "Study": fingerprint, "Body-Digest": digest}
        headers["Signature"] = signer.sign("report", fingerprint, digest)
        return headers

    def status(body=b"{}", **signing):
        headers = signed_by(**{"signed": body} | signing)
        return client.post("/v1/study", content=body, headers=headers).status_code

    trust = ssl.create_default_context(cafile=tls[0])
    with httpx.Client(
        base_url=f"https://127.0.0.1:{port}", verify=trust, trust_env=False
    ) as client:
        assert status(signer=stranger, public=stranger.public) == 403
        assert status(signer=stranger) == 403
        assert status(signed=b"another body") == 403
        assert status() == 422
        report = json.dumps({"hello": {"nonce": "0" * 64, "signature": ""}}).encode()
        assert status(report) == 409
        packed = gzip.compress(report)  # which is never unpacked
        headers = signed_by(signed=packed) | {"Content-Encoding": "gzip"}
        assert client.post("/v1/study", content=packed, headers=headers).status_code == 422
        assert status(bytes(MOST_BODY_BYTES + 1)) == 413
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("privclust.sites.routes.monotonic", time.monotonic().__float__)
            assert 429 in [status() for _ in range(MOST_A_SECOND + 1)]
            line = HttpClient(str(client.base_url), False, tls[0], 60)
            with line.http, pytest.raises(UnreachableError):  # so a site waits, and asks again
                line.fetch("POST", "study", content=b"{}", headers=signed_by())
