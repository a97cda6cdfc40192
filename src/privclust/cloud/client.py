"""The owner's line to a server. It carries packages, and never sees a key."""

import io
import ipaddress
import os
import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeAlias, TypeVar

from pydantic import TypeAdapter, ValidationError

from privclust.cloud.api import Job, Problem, Table
from privclust.cloud.package import Package
from privclust.errors import FormatError, ServerError, needs_extra

with needs_extra("cloud", "Using a server"):
    import httpx

T = TypeVar("T")
Progress: TypeAlias = Callable[[float], None]
"""Told the share that is done."""


class _UnreachableError(ServerError):
    """Worth trying again, as the server may be restarting."""


class Client:
    """`token` defaults to PRIVCLUST_TOKEN. `ca_file` is a certificate to trust the server by."""

    def __init__(
        self,
        url: str,
        token: str | None = None,
        allow_http: bool = False,
        ca_file: str | os.PathLike[str] | None = None,
    ) -> None:
        address = _address(url)
        local = is_loopback(address.host)
        if address.scheme == "http" and not (local or allow_http):
            raise ServerError(
                f"Plain HTTP would show your token and data to the network on the way to "
                f"{address.host}. Use an https:// address, or add --allow-http."
            )
        token = (token or os.environ.get("PRIVCLUST_TOKEN", "")).strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise ServerError(
                "The server needs a token. Set PRIVCLUST_TOKEN to the one that its operator made "
                "with `privclust cloud token`."
            )
        self.url = url
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"},
            verify=_trusting(ca_file),
            trust_env=not local,  # a proxy would take loopback traffic off the machine
            timeout=httpx.Timeout(600, connect=10),  # checking gigabytes takes a while
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def tables(self) -> list[Table]:
        return self._ask(list[Table], "GET", "tables")

    def has(self, digest: str) -> bool:
        return any(table.digest == digest for table in self.tables())

    def upload(self, path: str | os.PathLike[str], progress: Progress | None = None) -> Table:
        digest = Package.open(Path(path), "ciphertext", verify=False).digest
        with Path(path).open("rb") as file:
            return self._send(Table, "PUT", f"tables/{digest}", file, progress)

    def delete(self, digest: str) -> None:
        """Remove a table and its jobs."""
        self._fetch("DELETE", f"tables/{_id(digest)}")

    def submit(self, digest: str, request: bytes) -> Job:
        """The same request on the same table is the same job; if it had failed, it runs again."""
        return self._send(Job, "POST", f"tables/{_id(digest)}/jobs", io.BytesIO(request))

    def jobs(self) -> list[Job]:
        return self._ask(list[Job], "GET", "jobs")

    def job(self, id: str) -> Job:
        return self._ask(Job, "GET", f"jobs/{_id(id)}")

    def cancel(self, id: str) -> Job:
        return self._ask(Job, "POST", f"jobs/{_id(id)}/cancel")

    def forget(self, id: str) -> None:
        """Remove a job and its files."""
        self._fetch("DELETE", f"jobs/{_id(id)}")

    def wait(self, id: str, progress: Progress | None = None, patience: float = 30) -> Package:
        """Give a job's answer. The server may be away for `patience` seconds at a time."""
        began = seen = time.monotonic()
        while True:
            try:
                job = self.job(id)
                seen = time.monotonic()
                if progress:
                    progress(job.progress)
                if job.state == "done":
                    return self._answer(id)
            except _UnreachableError:
                if time.monotonic() - seen > patience:
                    raise
            else:
                if job.state == "failed":
                    raise ServerError(f"The job {id} failed. {_printable(job.error or '')}")
                if job.state == "cancelled":
                    raise ServerError(f"The job {id} was cancelled. Submit it again to run it.")
            # Pauses grow with the wait, so that they add a twentieth to it at most.
            time.sleep(min(0.5, max(0.01, (time.monotonic() - began) / 20)))

    def _answer(self, id: str) -> Package:
        body = self._fetch("GET", f"jobs/{id}/answer")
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
            kind = "ciphertext" if model is Table else "request"
            self._fetch("GET", "room", params={"kind": kind, "size": size})

        def chunks() -> Iterator[bytes]:
            while chunk := file.read(2**20):
                yield chunk
                if progress:
                    progress(file.tell() / size)

        headers = {"Content-Length": str(size), "Content-Type": "application/octet-stream"}
        return self._ask(model, method, route, content=chunks(), headers=headers)

    def _ask(self, model: type[T], method: str, route: str, **options: Any) -> T:
        try:
            return TypeAdapter(model).validate_json(self._fetch(method, route, **options))
        except ValidationError:
            raise self._stranger("an answer that makes no sense") from None

    def _fetch(self, method: str, route: str, **options: Any) -> bytes:
        body = io.BytesIO()
        with self._explained(), self._http.stream(method, f"v1/{route}", **options) as response:
            body.writelines(response.iter_bytes())
        if response.is_success:
            return body.getvalue()
        status = response.status_code
        if status in (502, 503, 504):
            raise _UnreachableError(f"The server at {self.url} is away ({status}). Try again.")
        try:
            detail = Problem.model_validate_json(body.getvalue()).detail
        except ValidationError:
            raise self._stranger(f"the status {status}") from None
        raise ServerError(f"The server refused: {_printable(detail)}")

    def _stranger(self, what: str) -> ServerError:
        return ServerError(f"{self.url} gave {what}. Check that it is a privclust server.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise ServerError(
                    f"The certificate of {self.url} is not trusted: {error}. Check the address, "
                    "or give its authority's certificate with --ca-file."
                ) from None
            raise _UnreachableError(
                f"Cannot reach the server at {self.url}: {str(error).rstrip('.') or 'no answer'}. "
                "Check the address and that the server is running, then try again."
            ) from None


def is_loopback(host: str) -> bool:
    """Judged from the text alone, as a name's address can change after a look-up."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            return address
    except (httpx.InvalidURL, ValueError):
        pass
    raise ServerError(f"{url!r} is not a server's address. Give one like https://host:8750.")


def _trusting(ca_file: str | os.PathLike[str] | None) -> ssl.SSLContext | bool:
    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else True
    except OSError as error:
        raise ServerError(
            f"Cannot read a certificate from {ca_file}: {error.strerror}. Give a PEM file."
        ) from None


def _id(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]+", text):
        raise ServerError(f"{text!r} is not an id. Copy one from `privclust cloud jobs`.")
    return text


def _printable(text: str) -> str:
    """A server's words must not drive the owner's terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:1000])
