"""Runs that lose their cluster or are told to stop. Every party is a process of its own."""

import json
import os
import pty
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import httpx
import pytest
from distributed import Client

from privclust import Ledger

pytestmark = [pytest.mark.xdist_group("dask"), pytest.mark.usefixtures("table")]

BIN = Path(sys.executable).parent
FIT = "cluster data -k 2 --epsilon 1 --bounds 0:120 --columns age,weight --out out"

# Holds a worker before it writes the second part of the labels, for as long as `hold` exists.
HOLD = """
import pathlib, time
from privclust.runs import labels

def write_file(path, write=labels.write_file, **options):
    if path.name == "part-000001.parquet" and pathlib.Path("hold").exists():
        pathlib.Path("held").touch()
        while pathlib.Path("hold").exists():
            time.sleep(0.02)
    return write(path, **options)

labels.write_file = write_file
"""


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def table(people, tmp_path, monkeypatch):
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(str(Path(p).absolute()) for p in paths))
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    for at, part in enumerate(people.iter_slices(1000)):
        part.write_parquet(f"data/{at}.parquet")


@pytest.fixture
def start():
    def start(line, **options):
        program, *arguments = line.split()
        process = stack.enter_context(subprocess.Popen([BIN / program, *arguments], **options))
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        yield start


class Cluster:
    def __init__(self, start):
        self._start = start
        Path("holding.py").write_text(HOLD)
        self.scheduler = start(
            "dask scheduler --host 127.0.0.1 --port 0 --no-dashboard "
            "--dashboard-address 127.0.0.1:0 --scheduler-file scheduler.json"
        )
        found = Path("scheduler.json")
        until(lambda: found.exists() and found.read_text().endswith("}"))
        self.address = json.loads(found.read_text())["address"]
        self.add_worker()
        with Client(self.address) as client:
            client.wait_for_workers(1, timeout=120)

    def add_worker(self):
        self.worker = self._start(
            f"dask worker {self.address} --host 127.0.0.1 --no-dashboard --no-nanny --nthreads 1 "
            "--dashboard-address 127.0.0.1:0 --preload holding.py"
        )

    def held(self, line, patience=120):
        """A run whose worker is in the middle of writing the labels."""
        Path("hold").touch()
        run = self._start(
            f"privclust {line} --scheduler {self.address}",
            env=os.environ | {"DASK_PRIVCLUST__PATIENCE": str(patience)},
            stderr=subprocess.PIPE,
            text=True,
        )
        until(lambda: Path("held").exists() or run.poll() is not None)
        Path("held").unlink()
        return run

    def let_go(self):
        Path("hold").unlink()
        with Client(self.address) as client:  # the worker's one thread takes this up afterwards
            client.submit(int).result(timeout=120)


@pytest.fixture
def cluster(start, table):
    return Cluster(start)


def ended(run):
    said = run.communicate(timeout=120)[1]
    assert all(line.startswith(("Notice: ", "Error: ")) for line in said.splitlines()), said
    return run.returncode, said


def assert_only_the_release_is_left():
    assert Path("out/release.json").exists()
    assert {path.name for path in Path("out/confidential").glob("*")} <= {"notes.txt", "unfinished"}


def test_a_stopped_run_leaves_no_labels_though_its_workers_go_on(cluster):
    for number in (signal.SIGINT, signal.SIGHUP):
        run = cluster.held(f"{FIT} --force")
        run.send_signal(number)
        status, said = ended(run)
        cluster.let_go()
        assert status == 128 + number
        assert "The release is saved" in said
        assert_only_the_release_is_left()

    run = cluster.held("predict out data --out new/parts")
    run.send_signal(signal.SIGINT)
    assert ended(run)[0] == 130
    cluster.let_go()
    assert not Path("new").exists()


def test_a_run_waits_a_stated_time_for_a_worker(cluster):
    run = cluster.held(FIT)
    cluster.worker.kill()
    assert any("no workers. Waiting up to 120 s" in line for line in run.stderr)
    Path("hold").unlink()
    cluster.add_worker()
    assert ended(run)[0] == 0
    assert len(list(Path("out/confidential/labels").iterdir())) == 3

    run = cluster.held(f"{FIT} --force", patience=3)
    cluster.worker.kill()
    status, said = ended(run)
    assert status == 1
    assert "no workers for 3 s" in said
    assert_only_the_release_is_left()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP])
def test_a_lost_scheduler_is_an_error_that_says_so(cluster, fate):
    run = cluster.held(FIT, patience=3)
    cluster.scheduler.send_signal(fate)
    status, said = ended(run)
    assert status == 1
    assert "The connection to the Dask cluster was lost" in said
    assert_only_the_release_is_left()


def drafting(start, line, **options):
    """A run on threads that has begun its draft, and then waits for a ledger that is in use."""
    run = start(f"{line} --ledger ledger", **options)
    until(lambda: any(Path("out/confidential").glob(".*")))
    return run


@pytest.fixture
def busy_ledger(table):
    Ledger.create("ledger", 5, 1e-5)
    with closing(sqlite3.connect("ledger")) as other:
        other.execute("BEGIN IMMEDIATE")
        yield other


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft_even_when_repeated(start, busy_ledger, number):
    run = drafting(start, f"privclust {FIT}", stderr=subprocess.PIPE, text=True)
    while Path("out").exists() and run.poll() is None:
        run.send_signal(number)
        busy_ledger.rollback()
        time.sleep(0.0001)
    assert ended(run)[0] in (128 + number, -number)  # the last may come as Python exits
    assert not Path("out").exists()


def test_a_terminal_that_closes_leaves_no_draft(start, busy_ledger):
    screen, terminal = pty.openpty()
    run = drafting(
        start,
        f"privclust {FIT}",
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=partial(os.login_tty, terminal),
    )
    os.close(terminal)
    os.close(screen)
    busy_ledger.rollback()
    assert run.wait(120) == 129
    assert not Path("out").exists()


def test_a_server_stops_quietly_on_a_hang_up(start):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    run = start("privclust cloud serve --store store --host 127.0.0.1 --port 0", **pipes)
    httpx.get(run.stdout.readline().split()[-1], timeout=120, trust_env=False)
    run.send_signal(signal.SIGHUP)
    assert ended(run) == (129, "")


def test_a_forked_worker_stops_quietly_on_ctrl_c():
    program = """
import multiprocessing, signal
from privclust.cli.signals import stopping_tidily

with stopping_tidily():
    worker = multiprocessing.get_context("fork").Process(
        target=signal.raise_signal, args=[signal.SIGINT]
    )
    worker.start()
    worker.join()
    print(worker.exitcode)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("130\n", "")


def test_under_nohup_a_hang_up_changes_nothing(start, busy_ledger):
    nohup = partial(signal.signal, signal.SIGHUP, signal.SIG_IGN)
    run = drafting(start, f"privclust {FIT}", preexec_fn=nohup)
    run.send_signal(signal.SIGHUP)
    busy_ledger.rollback()
    assert run.wait(120) == 0
