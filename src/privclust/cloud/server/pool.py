"""One thread that hands queued jobs to workers, and records what becomes of them."""

import logging
import socket
import threading
import time
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Self

from privclust.cloud.server.store import Store, now
from privclust.cloud.server.worker import Task, Worker

# The token with the fewest jobs running goes first, so that none can crowd the others out.
_NEXT = """
SELECT id, owner, digest FROM jobs AS job WHERE state = 'queued'
ORDER BY (SELECT count(*) FROM jobs WHERE state = 'running' AND owner = job.owner), submitted
LIMIT 1
"""


class Pool:
    def __init__(self, store: Store, size: int) -> None:
        self._store, self._size = store, size
        self._workers: list[Worker] = []
        self._bell, self._button = socket.socketpair()
        self._button.setblocking(False)
        self._stopping = False
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> Self:
        """Take up what the last server left."""
        with self._store.explained():
            for draft in self._store.drafts.iterdir():
                draft.unlink()
            self._store.sweep()
            self._store.query(
                "UPDATE jobs SET state = 'queued', run = NULL, progress = 0, started = NULL "
                "WHERE state = 'running'"
            )
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self.wake()
        self._thread.join()
        for worker in list(self._workers):
            self._retire(worker)
        self._bell.close()
        self._button.close()

    def wake(self) -> None:
        with suppress(BlockingIOError):
            self._button.send(b".")

    def _run(self) -> None:
        while not self._stopping:
            try:
                for worker in list(self._workers):
                    self._follow(worker)
                while self._start_one():
                    pass
                lines = [worker.line for worker in self._workers if worker.task]
                if self._bell in wait([self._bell, *lines], timeout=0.1):
                    self._bell.recv(4096)
            except Exception:  # such as a full disk; every step above can be taken again
                logging.getLogger(__name__).exception("Cannot run jobs for now")
                time.sleep(1)

    def _follow(self, worker: Worker) -> None:
        if (task := worker.task) is None:
            if not worker.alive:
                self._retire(worker)
            return
        this_run = task.job, task.draft.name
        rows = self._store.query("SELECT progress FROM jobs WHERE id = ? AND run = ?", *this_run)
        if not rows:  # cancelled, deleted or revoked
            self._retire(worker)
        elif (error := worker.outcome()) is not None:
            self._record(task, error or None)
            worker.task = None
            if error:  # it may have left children, or a broken cache
                self._retire(worker)
        elif (progress := worker.progress.value) != rows[0]["progress"]:
            self._store.query(
                "UPDATE jobs SET progress = ? WHERE id = ? AND run = ?", progress, *this_run
            )

    def _record(self, task: Task, error: str | None) -> None:
        store = self._store
        if error:
            task.draft.unlink(missing_ok=True)  # first, as it may have filled the disk
        elif not task.draft.exists():
            error = "The server's disk failed to keep the answer. Submit the job again."
        with store.transaction():
            ended = store.query(
                "UPDATE jobs SET state = ?, error = ?, finished = ?, run = NULL "
                "WHERE id = ? AND run = ? RETURNING id",
                *("failed" if error else "done", error, now(), task.job, task.draft.name),
            )
            if ended and not error:
                size = task.draft.stat().st_size
                store.query("UPDATE jobs SET progress = 1, size = ? WHERE id = ?", size, task.job)
                store.keep(task.draft, store.job_path(task.job, "answer"))
        task.draft.unlink(missing_ok=True)
        with store.transaction():  # a finished job never runs again, so its request can go
            if store.query("SELECT 1 FROM jobs WHERE id = ? AND state = 'done'", task.job):
                task.request.unlink(missing_ok=True)

    def _start_one(self) -> bool:
        store = self._store
        busy = sum(worker.task is not None for worker in self._workers)
        if busy == self._size or not (rows := store.query(_NEXT)):
            return False
        id, owner, digest = rows[0]
        table = store.table_path(owner, digest)
        task = Task(job=id, table=table, request=store.job_path(id, "request"), draft=store.draft())
        worker = self._idle_worker(table)
        if store.query(
            "UPDATE jobs SET state = 'running', run = ?, started = ? "
            "WHERE id = ? AND state = 'queued' RETURNING id",
            *(task.draft.name, now(), id),
        ):
            worker.begin(task)
        return True

    def _idle_worker(self, table: Path) -> Worker:
        """For choice, the one that has this table's keys loaded."""
        if idle := [worker for worker in self._workers if worker.task is None]:
            return max(idle, key=lambda worker: worker.table == table)
        self._workers.append(Worker())
        return self._workers[-1]

    def _retire(self, worker: Worker) -> None:
        self._workers.remove(worker)
        worker.kill()
        if worker.task:
            worker.task.draft.unlink(missing_ok=True)
