"""The owner's line to a server. It carries packages, and never sees a key."""

import io
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, Self, TypeAlias, TypeVar

from privclust.cloud.api import Job, StoredTable
from privclust.cloud.package import Package
from privclust.errors import FormatError, ServerError
from privclust.network.line import HttpClient, UnreachableError, printable

T = TypeVar("T")
Progress: TypeAlias = Callable[[float], None]
"""Told the share that is done."""


class Client:
    """A connection to a privclust server, to use in a `with` block or to `close`.

    Parameters
    ----------
    url : str
        The server's address.
    token : str or None, default=None
        From the server's operator. None reads the environment variable `PRIVCLUST_TOKEN`.
    allow_http : bool, default=False
        Whether to allow plain HTTP to another machine, which shows the token and the ciphertext to
        the network.
    ca_file : path or None, default=None
        A certificate to trust the server by. None trusts the usual authorities.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        allow_http: bool = False,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        # Checking gigabytes takes a while.
        self._line = HttpClient(url, allow_http, ca_file, seconds=600)
        token = (token or os.environ.get("PRIVCLUST_TOKEN", "")).strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise ServerError(
                "The server needs a token. Set PRIVCLUST_TOKEN to the one that its operator made "
                "with `privclust cloud token`."
            )
        self.url = url
        self._line.http.headers["Authorization"] = f"Bearer {token}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. Jobs go on running."""
        self._line.http.close()

    def tables(self) -> list[StoredTable]:
        """List this token's tables.

        Returns
        -------
        list of Table
            Each has a `digest`, a `scheme`, a `size` in bytes, and the time it was `uploaded`.
        """
        return self._line.ask(list[StoredTable], "GET", "tables")

    def has(self, digest: str) -> bool:
        """Ask whether the server holds a table.

        Parameters
        ----------
        digest : str
            The table's name on the server, which is `Key.digest`.

        Returns
        -------
        bool
            Whether it does, under this token.
        """
        return any(table.digest == digest for table in self.tables())

    def upload(self, path: str | os.PathLike[str], progress: Progress | None = None) -> StoredTable:
        """Send an encrypted table.

        Parameters
        ----------
        path : path
            A ciphertext from `encrypt`.
        progress : callable or None, default=None
            A function that is told the share that is done, from 0 to 1.

        Returns
        -------
        Table
            Its entry in `tables`.
        """
        digest = Package.open(Path(path), "ciphertext", verify=False).digest
        with Path(path).open("rb") as file:
            return self._send(StoredTable, "PUT", f"tables/{digest}", file, progress)

    def delete(self, digest: str) -> None:
        """Remove a table and its jobs.

        Parameters
        ----------
        digest : str
            The table's name on the server, which is `Key.digest`.
        """
        self._line.fetch("DELETE", f"tables/{_id(digest)}")

    def submit(self, digest: str, request: bytes) -> Job:
        """Queue a job. The same request on the same table is the same job.

        It runs again only if it had failed or was cancelled.

        Parameters
        ----------
        digest : str
            The table's name on the server, which is `Key.digest`.
        request : bytes
            A request's package, as `cluster` and `neighbours` make for themselves.

        Returns
        -------
        Job
            Its entry in `jobs`.
        """
        return self._send(Job, "POST", f"tables/{_id(digest)}/jobs", io.BytesIO(request))

    def jobs(self) -> list[Job]:
        """List this token's jobs, oldest first.

        Returns
        -------
        list of Job
            Each has an `id`, its `table`, a `state`, its `progress` from 0 to 1, any `error`, and
            the times it was `submitted`, `started` and `finished`.
        """
        return self._line.ask(list[Job], "GET", "jobs")

    def job(self, id: str) -> Job:
        """Look up a job.

        Parameters
        ----------
        id : str
            The job's id.

        Returns
        -------
        Job
            Its entry in `jobs`.
        """
        return self._line.ask(Job, "GET", f"jobs/{_id(id)}")

    def cancel(self, id: str) -> Job:
        """Stop a job that waits or runs.

        Parameters
        ----------
        id : str
            The job's id.

        Returns
        -------
        Job
            Its entry in `jobs`. A job that had already ended keeps its state.
        """
        return self._line.ask(Job, "POST", f"jobs/{_id(id)}/cancel")

    def forget(self, id: str) -> None:
        """Remove a job and its files.

        Parameters
        ----------
        id : str
            The job's id.
        """
        self._line.fetch("DELETE", f"jobs/{_id(id)}")

    def wait(self, id: str, progress: Progress | None = None, patience: float = 30) -> Package:
        """Wait for a job. One that fails or is cancelled is a `ServerError`.

        Parameters
        ----------
        id : str
            The job's id.
        progress : callable or None, default=None
            A function that is told the share that is done, from 0 to 1.
        patience : float, default=30
            For how many seconds at a time the server may be away.

        Returns
        -------
        Package
            The answer, not yet decrypted.
        """
        began = seen = time.monotonic()
        while True:
            try:
                job = self.job(id)
                seen = time.monotonic()
                if progress:
                    progress(job.progress)
                if job.state == "done":
                    return self._answer(id)
            except UnreachableError:
                if time.monotonic() - seen > patience:
                    raise
            else:
                if job.state == "failed":
                    raise ServerError(f"The job {id} failed. {printable(job.error or '')}")
                if job.state == "cancelled":
                    raise ServerError(f"The job {id} was cancelled. Submit it again to run it.")
            # Pauses grow with the wait, so that they add a twentieth to it at most.
            time.sleep(min(0.5, max(0.01, (time.monotonic() - began) / 20)))

    def _answer(self, id: str) -> Package:
        body = self._line.fetch("GET", f"jobs/{id}/answer")
        try:
            return Package.open(body, "answer", name="The server's answer")
        except FormatError as error:
            raise ServerError(str(error)) from None

    def _send(
        self,
        model: type[T],
        method: str,
        route: str,
        file: BinaryIO,
        progress: Progress | None = None,
    ) -> T:
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        if size > 2**20:  # HTTPX would send it all before it read a refusal
            kind = "ciphertext" if model is StoredTable else "request"
            self._line.fetch("GET", "room", params={"kind": kind, "size": size})

        def chunks() -> Iterator[bytes]:
            while chunk := file.read(2**20):
                yield chunk
                if progress:
                    progress(file.tell() / size)

        headers = {"Content-Length": str(size), "Content-Type": "application/octet-stream"}
        return self._line.ask(model, method, route, content=chunks(), headers=headers)


def _id(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]+", text):
        raise ServerError(f"{text!r} is not an id. Copy one from `privclust cloud jobs`.")
    return text
