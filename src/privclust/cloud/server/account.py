"""All that one token can see and do. Every query here names the owner."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from privclust.cloud.api import Job, Limits, StoredTable
from privclust.cloud.package import Kind, Package
from privclust.cloud.schemes import server_side
from privclust.cloud.server.store import RefusalError, Store, now
from privclust.errors import FormatError, PrivclustError

_JOBS = 'SELECT *, digest AS "table" FROM jobs WHERE owner = ?'
_ACTIVE = "state IN ('queued', 'running')"


@dataclass(frozen=True)
class Account:
    store: Store
    limits: Limits
    owner: int

    def tables(self) -> list[StoredTable]:
        rows = self.store.query("SELECT * FROM tables WHERE owner = ? ORDER BY rowid", self.owner)
        return [StoredTable(**row) for row in rows]

    def table(self, digest: str) -> StoredTable:
        for table in self.tables():
            if table.digest == digest:
                return table
        raise RefusalError(404, "This token has no such table. Upload it first.")

    def add_table(self, digest: str, draft: Path) -> StoredTable:
        with _judging():
            table = _open(draft, "ciphertext")
            if table.digest != digest:
                raise FormatError("The ciphertext does not have the digest given. Send it again.")
            server_side(table.scheme).check_table(table)
        size = _sync(draft)
        with self.store.transaction():
            self.store.query(
                "INSERT OR IGNORE INTO tables VALUES (?, ?, ?, ?, ?)",
                *(self.owner, digest, table.scheme, size, now()),
            )
            self.store.keep(draft, self.store.table_path(self.owner, digest))
            return self.table(digest)

    def delete(self, digest: str) -> None:
        self.table(digest)
        self.store.query("DELETE FROM tables WHERE owner = ? AND digest = ?", self.owner, digest)
        self.store.sweep()

    def jobs(self) -> list[Job]:
        return [Job(**row) for row in self.store.query(f"{_JOBS} ORDER BY submitted", self.owner)]

    def job(self, id: str) -> Job:
        for row in self.store.query(f"{_JOBS} AND id = ?", self.owner, id):
            return Job(**row)
        raise RefusalError(404, "This token has no such job. See `privclust cloud jobs`.")

    def check_queue(self) -> None:
        active = self.store.query(f"{_JOBS} AND {_ACTIVE}", self.owner)
        if len(active) >= self.limits.queued_jobs:
            raise RefusalError(
                429,
                f"This token has reached its limit of {self.limits.queued_jobs} unfinished jobs. "
                "Wait for one, or cancel one.",
            )

    def submit(self, digest: str, draft: Path) -> Job:
        with _judging():
            table = _open(self.store.table_path(self.owner, digest), "ciphertext", verify=False)
            request = _open(draft, "request")
            if request.scheme != table.scheme:
                raise FormatError(f"The table needs a request in its own scheme, {table.scheme}.")
            server_side(table.scheme).check_request(table, request)
        id = hashlib.sha256(f"{self.owner} {digest} {request.digest}".encode()).hexdigest()[:24]
        size = _sync(draft)
        with self.store.transaction():
            standing = f"{_JOBS} AND id = ? AND state NOT IN ('failed', 'cancelled')"
            if not self.store.query(standing, self.owner, id):
                self.check_queue()
                self.store.query(
                    "REPLACE INTO jobs (id, owner, digest, size, state, progress, submitted) "
                    "VALUES (?, ?, ?, ?, 'queued', 0, ?)",
                    *(id, self.owner, digest, size, now()),
                )
                self.store.keep(draft, self.store.job_path(id, "request"))
            return self.job(id)

    def cancel(self, id: str) -> Job:
        self.store.query(
            "UPDATE jobs SET state = 'cancelled', run = NULL, finished = ? "
            f"WHERE owner = ? AND id = ? AND {_ACTIVE}",
            *(now(), self.owner, id),
        )
        return self.job(id)

    def forget(self, id: str) -> None:
        self.job(id)
        self.store.query("DELETE FROM jobs WHERE owner = ? AND id = ?", self.owner, id)
        self.store.sweep()

    def answer(self, id: str) -> Path:
        if (state := self.job(id).state) != "done":
            raise RefusalError(409, f"The job has no answer, as its state is {state!r}.")
        return self.store.job_path(id, "answer")


def _open(path: Path, kind: Kind, verify: bool = True) -> Package:
    return Package.open(path, kind, name=f"The {kind}", verify=verify)


def _sync(draft: Path) -> int:
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    return draft.stat().st_size


@contextmanager
def _judging() -> Iterator[None]:
    """However a check fails on an untrusted package, the package is refused."""
    try:
        yield
    except PrivclustError as error:
        raise RefusalError(422, str(error)) from None
    except Exception:
        logging.getLogger(__name__).exception("A package broke its check")
        raise RefusalError(422, "The package is malformed. Make it again.") from None
