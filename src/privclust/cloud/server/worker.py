"""A worker: a process that answers job after job, so that a scheme can keep what it has loaded."""

import logging
import multiprocessing
import os
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from pydantic import BaseModel

from privclust.cloud.package import Package
from privclust.cloud.schemes import server_side
from privclust.errors import PrivclustError


class Task(BaseModel):
    """One run of a job."""

    job: str
    table: Path
    request: Path
    draft: Path
    """Where the answer goes. Its name tells this run from any other of the same job."""


class News(BaseModel):
    progress: float = 0
    ended: bool = False
    error: str | None = None


class Worker:
    """The server's handle on a worker."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # the server's threads make forks unsafe
        self.line, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs,), daemon=False)
        with theirs:
            self._process.start()
        self.task: Task | None = None
        self.table: Path | None = None
        """The last that it worked on."""
        self._news = News()

    def begin(self, task: Task) -> None:
        self.task, self.table, self._news = task, task.table, News()
        with suppress(OSError):  # `news` will tell of its death
            self.line.send_bytes(task.model_dump_json().encode())

    @property
    def alive(self) -> bool:
        # The line cannot tell, as the worker's children hold it open.
        return self._process.is_alive()

    def news(self) -> News:
        alive = self.alive
        with suppress(EOFError, OSError):
            while not self._news.ended and self.line.poll():
                self._news = News.model_validate_json(self.line.recv_bytes())
        if alive or self._news.ended:
            return self._news
        error = "Its worker died, perhaps for lack of memory. Try again, or use a smaller table."
        return News(ended=True, error=error)

    def kill(self) -> None:
        """End it and all that it started."""
        assert self._process.pid
        self._process.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.join()
        self.line.close()


def _work(line: Connection) -> None:
    os.setsid()
    _end_with_the_server()
    with suppress(EOFError, OSError):
        while True:
            error = _answer(Task.model_validate_json(line.recv_bytes()), line)
            line.send_bytes(News(ended=True, error=error).model_dump_json().encode())


def _end_with_the_server() -> None:
    """A process keeps this watch, since a thread would wait on native code that holds the GIL."""
    server = multiprocessing.parent_process()
    assert server
    if os.fork() == 0:
        try:
            server.join()
        finally:
            os.killpg(0, signal.SIGKILL)


def _answer(task: Task, line: Connection) -> str | None:
    """Give the error, if there is one."""
    told = 0.0

    def report(share: float) -> None:
        nonlocal told
        if time.monotonic() - told > 0.2:
            told = time.monotonic()
            line.send_bytes(News(progress=min(1, max(0, share))).model_dump_json().encode())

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
    return None
