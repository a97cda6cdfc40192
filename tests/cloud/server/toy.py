"""The command line with a scheme that does as it is told. Workers import this file too."""

import os
import resource
import signal
import sys
import time
from pathlib import Path

from privclust.cloud import schemes
from privclust.cloud.package import Header, write_package
from privclust.errors import ParameterError


class Order(Header):
    do: str = "echo"
    gate: str = ""


def check_table(table):
    assert table.read("data") != b"trip the check"


def check_request(table, request):
    request.header(Order)


def answer(table, request, out, report):
    order = request.header(Order)
    if order.gate:
        if (child := os.fork()) == 0:
            time.sleep(60)
            os._exit(0)
        Path(f"{order.gate}.pids").write_text(f"{os.getpid()} {child}")
        report(0.5)
        while not Path(order.gate).exists():
            time.sleep(0.01)
    if order.do == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if order.do == "refuse":
        raise ParameterError("Too many clusters.")
    if order.do == "crash":
        raise RuntimeError("/a/private/path")
    data = bytes(5 * 10**6) if order.do == "flood" else table.read("data") + request.read("data")
    write_package(out, "answer", "toy", Header(), [("data", data), ("pid", b"%d" % os.getpid())])


schemes.SCHEMES += ("toy",)
sys.modules["privclust.cloud.toy.server"] = sys.modules[__name__]

if __name__ == "__main__":
    from privclust.cli import main

    if most := os.environ.get("TOY_FILE_BYTES"):  # writes then fail, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(most), int(most)))
    main()
