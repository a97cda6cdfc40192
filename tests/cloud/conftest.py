import os
import re
import subprocess
import sys

import pytest


class ServerProcess:
    """A real `privclust cloud serve` on loopback. It keeps its port when it is started again."""

    def __init__(self, store, *options, launcher=("-c", "from privclust.cli import main; main()")):
        self.store, self.port = store, 0
        self.log = store.with_suffix(".log")
        self.command = [sys.executable, *launcher, "cloud", "serve", "--store", store, *options]
        self.token = self.new_token()

    def new_token(self):
        from privclust.cloud.server.store import Store
        from privclust.cloud.server.tokens import issue

        return issue(Store(self.store), os.urandom(4).hex())

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*map(str, self.command), "--port", str(self.port)],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        found = re.search(r"https?://[\d.]+:(\d+)", self.process.stdout.readline())
        assert found, self.log.read_text()
        self.url, self.port = found[0], int(found[1])
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


@pytest.fixture(scope="session")
def server_process():
    return ServerProcess


@pytest.fixture(scope="session")
def cloud_server(tmp_path_factory):
    """A running server's `url`, `token` and `store`."""
    with ServerProcess(tmp_path_factory.mktemp("server") / "store") as server:
        yield server
