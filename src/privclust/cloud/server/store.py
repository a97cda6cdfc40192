"""A server's folder: SQLite says what exists, and the packages lie beside it.

A file is whole on disk before its row is committed, and outlives its row. So a kill at any moment
leaves at worst a file with no row, which `sweep` removes.
"""

import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from privclust.errors import FormatError, OutputError, ServerError

FORMAT = 1

# AUTOINCREMENT, so that a new token never inherits a revoked one's number.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS tokens (
    owner INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, hash TEXT UNIQUE, issued TEXT
);
CREATE TABLE IF NOT EXISTS tables (
    owner INTEGER REFERENCES tokens ON DELETE CASCADE,
    digest TEXT, scheme TEXT, size INTEGER, uploaded TEXT,
    PRIMARY KEY (owner, digest)
);
CREATE TABLE IF NOT EXISTS jobs (
    id TEXT PRIMARY KEY, owner INTEGER, digest TEXT, size INTEGER,
    state TEXT, run TEXT, progress REAL, error TEXT, submitted TEXT, started TEXT, finished TEXT,
    FOREIGN KEY (owner, digest) REFERENCES tables ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS jobs_by_state ON jobs (state, owner);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class RefusalError(ServerError):
    """What a client is told, with the HTTP status to tell it by."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.packages, self.drafts = self.folder / "packages", self.folder / "drafts"
        self._lock = threading.RLock()
        database = self.folder / "jobs.sqlite"
        with self.explained():
            # Sweeping deletes files, so a folder that has other uses must never become a store.
            if not database.exists() and any(p.exists() for p in (self.packages, self.drafts)):
                raise OutputError(f"{folder} is not a privclust store. Choose a new folder.")
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            database.touch(0o600)
            self._db = sqlite3.connect(database, 30, isolation_level=None, check_same_thread=False)
            self._db.row_factory = sqlite3.Row
            if (version := self.query("PRAGMA user_version")[0][0]) > FORMAT:
                raise FormatError(
                    f"The store {folder} has format {version}, and this privclust reads format "
                    f"{FORMAT}. Upgrade privclust."
                )
            for setting in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
                self.query(f"PRAGMA {setting}")
            if not version:
                self._db.executescript(_SCHEMA)
            for part in (self.packages, self.drafts):
                part.mkdir(0o700, exist_ok=True)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Around what the operator does. Clients are never told a path."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise OutputError(
                f"Cannot use the store {self.folder}: {getattr(error, 'strerror', error)}. "
                "Put that right, or choose another --store."
            ) from None

    def query(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """It also keeps other threads and processes from adding or sweeping files."""
        with self._lock, self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def table_path(self, owner: int, digest: str) -> Path:
        return self.packages / f"{owner}-{digest}.ciphertext"

    def job_path(self, id: str, kind: str) -> Path:
        return self.packages / f"{id}.{kind}"

    def draft(self) -> Path:
        return self.drafts / secrets.token_hex(16)

    def keep(self, draft: Path, path: Path) -> None:
        """Within a transaction, give a synced draft its place."""
        draft.replace(path)
        folder = os.open(self.packages, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def used(self, owner: int) -> int:
        sizes = "SELECT owner, size FROM tables UNION ALL SELECT owner, size FROM jobs"
        return int(self.query(f"SELECT total(size) FROM ({sizes}) WHERE owner = ?", owner)[0][0])

    def sweep(self) -> None:
        """Remove the packages that no row names."""
        with self.transaction():
            tables = self.query("SELECT owner, digest FROM tables")
            named = {self.table_path(*table).stem for table in tables}
            named |= {job["id"] for job in self.query("SELECT id FROM jobs")}
            for path in self.packages.iterdir():
                if path.stem not in named:
                    path.unlink()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
