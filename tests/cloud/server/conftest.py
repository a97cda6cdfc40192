import time
from pathlib import Path

import psutil
import pytest

from privclust.cloud.client import Client
from privclust.cloud.package import Header, pack

LAUNCHER = (Path(__file__).with_name("toy.py"),)


class Order(Header):
    do: str
    gate: str


class Toy:
    """Packages of the scheme in toy.py, and ways to watch its jobs."""

    def __init__(self, folder):
        self.folder, self.gate = folder, folder / "gate"

    def table(self, data=b"table"):
        path = self.folder / f"{hash(data)}.enc"
        path.write_bytes(pack("ciphertext", "toy", Header(), [("data", data)]))
        return path

    def request(self, data=b"", do="echo", gated=False):
        order = Order(do=do, gate=str(self.gate) if gated else "")
        return pack("request", "toy", order, [("data", data)])

    def hold(self, client, do="echo"):
        """Run a job up to the gate, and give it with its worker and the worker's child."""
        job = client.submit(client.upload(self.table()).digest, self.request(do=do, gated=True))
        self.until(lambda: client.job(job.id).progress == 0.5)
        pids = self.gate.with_suffix(".pids").read_text().split()
        return job, [psutil.Process(int(pid)) for pid in pids]

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def until_ended(self, processes):
        def ended(process):
            try:
                return process.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        self.until(lambda: all(map(ended, processes)))


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)


@pytest.fixture
def own_server(server_process, tmp_path):
    return lambda *options: server_process(tmp_path / "store", *options, launcher=LAUNCHER)


@pytest.fixture(scope="session")
def server(server_process, tmp_path_factory):
    limits = ["--max-table-mb=3", "--max-request-mb=2", "--max-stored-mb=5", "--max-queued-jobs=2"]
    store = tmp_path_factory.mktemp("toy") / "store"
    with server_process(store, *limits, launcher=LAUNCHER) as running:
        yield running


@pytest.fixture
def token(server):
    return server.new_token()


@pytest.fixture
def client(server, token):
    with Client(server.url, token) as client:
        yield client
        for table in client.tables():
            client.delete(table.digest)
