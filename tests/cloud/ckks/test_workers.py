"""Real worker processes, under the signals that a user or the system sends."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="workers are forked")

PARENT = """
import os, sys, time
from contextlib import nullcontext
from pathlib import Path
from privclust.cli.signals import stopping_tidily
from privclust.cloud.ckks import workers
from privclust.errors import PrivclustError

def step(*_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(600)

workers.usable_cores = lambda: 2
with stopping_tidily() if sys.argv[2] == "command" else nullcontext():
    try:
        workers.spread(step, [(0, at) for at in range(9)], Path(sys.argv[1]), print)
    except (KeyboardInterrupt, PrivclustError) as error:
        print(repr(error))
"""


@pytest.mark.parametrize(
    "caller, target, name, said",
    [
        ("command", "parent", "SIGKILL", ""),
        ("command", "worker", "SIGKILL", "A worker process was killed"),
        ("command", "worker", "SIGTERM", "A worker process was killed"),
        ("command", "all", "SIGINT", "KeyboardInterrupt"),
        ("library", "all", "SIGINT", "KeyboardInterrupt"),
    ],
)
def test_no_worker_stays_and_none_prints_a_traceback(tmp_path, caller, target, name, said):
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", PARENT, scratch, caller],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell starts a background job with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        try:
            worker, _ = (int(parent.stdout.readline()) for _ in range(2))
            targets = {"parent": parent.pid, "worker": worker, "all": -parent.pid}
            os.kill(targets[target], signal.Signals[name])
            out, errors = parent.communicate(timeout=60)  # each worker holds the pipes open
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)
            raise
    assert said in out
    assert not errors
    assert target == "worker" or not scratch.exists()
