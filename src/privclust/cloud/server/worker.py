"""A worker: a process that answers job after job, so that a scheme can keep what it has loaded."""

import logging
import multiprocessing
import os
import signal
from contextlib import suppress
from ctypes import c_double
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from privclust.cloud.package import Package
from privclust.cloud.schemes import server_side
from privclust.errors import PrivclustError


class Task(NamedTuple):
    """One run of a job."""

    job: str
    table: Path
    request: Path
    draft: Path
    """Where the answer goes. Its name tells this run from any other of the same job."""


class Worker:
    """The server's handle on a worker."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # the server's threads make forks unsafe
        self.line, theirs = context.Pipe()
        self.progress = context.RawValue(c_double)
        self._process = context.Process(target=_work, args=(theirs, self.progress), daemon=False)
        with theirs:
            self._process.start()
        self.task: Task | None = None
        self.table: Path | None = None
        """The last that it worked on."""
        self._outcome: str | None = None

    def begin(self, task: Task) -> None:
        self.task, self.table, self._outcome, self.progress.value = task, task.table, None, 0
        with suppress(OSError):  # `outcome` will tell of its death
            self.line.send(task)

    @property
    def alive(self) -> bool:
        # The line cannot tell, as the worker's children hold it open.
        return self._process.is_alive()

    def outcome(self) -> str | None:
        """None while the task runs; then its error, which is empty if there was none."""
        alive = self.alive
        with suppress(EOFError, OSError):
            if self._outcome is None and self.line.poll():
                self._outcome = self.line.recv_bytes().decode()
        if alive or self._outcome is not None:
            return self._outcome
        return "Its worker died, perhaps for lack of memory. Try again, or use a smaller table."

    def kill(self) -> None:
        """End it and all that it started."""
        assert self._process.pid
        self._process.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.join()
        self.line.close()


def _work(line: Connection, progress: c_double) -> None:
    os.setsid()
    _end_with_the_server()
    with suppress(EOFError, OSError):
        while True:
            # Plain text, so that the server unpickles nothing from where untrusted packages run.
            line.send_bytes(_answer(line.recv(), progress).encode(errors="replace"))


def _end_with_the_server() -> None:
    """A process keeps this watch, since a thread would wait on native code that holds the GIL."""
    server = multiprocessing.parent_process()
    assert server
    if os.fork() == 0:
        try:
            server.join()
        finally:
            os.killpg(0, signal.SIGKILL)


def _answer(task: Task, progress: c_double) -> str:
    """Give the error, if there is one."""

    def report(share: float) -> None:
        progress.value = min(1, max(0, share))

    try:
        # The table's checksum was checked on upload, and each round would read gigabytes again.
        table = Package.open(task.table, "ciphertext", name="The ciphertext", verify=False)
        request = Package.open(task.request, "request", name="The request")
        with task.draft.open("xb") as out:
            server_side(table.scheme).answer(table, request, out, report)
            out.flush()
            os.fsync(out.fileno())
    except PrivclustError as error:
        return str(error)[:1000]
    except MemoryError:
        return "The server ran out of memory. Use a smaller table, or tell its operator."
    except OSError as error:
        return f"The server's disk is full or failing ({error.strerror}). Tell its operator."
    except Exception:
        logging.getLogger(__name__).exception("Job %s failed", task.job)
        return "The server met an unexpected fault. Its operator will find the cause in the log."
    return ""
