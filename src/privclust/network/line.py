"""A client's line to a server, with every failure put in plain words."""

import io
import ipaddress
import math
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from privclust.errors import ServerError, needs_extra
from privclust.network.proxies import proxy_for

with needs_extra("cloud", "Using a server"):
    import httpx
    from socksio import SOCKSError

T = TypeVar("T")
_MOST_REFUSAL_BYTES = 2**20


class Problem(BaseModel):
    """The body of every refusal."""

    detail: str


class UnreachableError(ServerError):
    """Worth trying again, as the server may be restarting."""

    def __init__(self, cause: str, remedy: str = "Try again.") -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause


class HttpClient:
    """`ca_file` is a certificate to trust the server by."""

    def __init__(
        self,
        url: str,
        allow_http: bool,
        ca_file: str | os.PathLike[str] | None,
        seconds: float,
        most_bytes: float = math.inf,
    ) -> None:
        address = _address(url)
        local = is_loopback(address.host)
        if address.scheme == "http" and not (local or allow_http):
            raise ServerError(
                f"Plain HTTP would show what you send to the network on the way to "
                f"{address.host}. Use an https:// address, or add --allow-http."
            )
        self.url, self._most_bytes = url, most_bytes
        # A proxy would take loopback traffic off the machine.
        proxy = None if local else proxy_for(address)
        self._way = f" through the proxy at {proxy.url.netloc.decode()}" if proxy else ""
        self.http = httpx.Client(
            base_url=address,
            headers={"Accept-Encoding": "identity"},
            transport=httpx.HTTPTransport(verify=_trusting(ca_file, local), proxy=proxy),
            timeout=httpx.Timeout(seconds, connect=10),
        )

    def ask(self, model: type[T], method: str, route: str, **options: Any) -> T:
        try:
            return TypeAdapter(model).validate_json(self.fetch(method, route, **options))
        except ValidationError:
            raise self._stranger("an answer that makes no sense") from None

    def fetch(self, method: str, route: str, **options: Any) -> bytes:
        with self._explained(), self.http.stream(method, f"v1/{route}", **options) as response:
            if response.is_success:
                return self._body(response, self._most_bytes)
            status = response.status_code
            if status in (502, 503, 504) or (status == 429 and "Retry-After" in response.headers):
                raise UnreachableError(f"The server at {self.url} is away ({status}).")
            refusal = self._body(response, _MOST_REFUSAL_BYTES)
        try:
            detail = Problem.model_validate_json(refusal).detail
        except ValidationError:
            raise self._stranger(f"the status {status}") from None
        raise ServerError(f"The server refused: {printable(detail)}")

    def _body(self, response: httpx.Response, most_bytes: float) -> bytes:
        # HTTPX would inflate a chunk whole, before its size could be checked.
        if response.headers.get("Content-Encoding", "").lower() not in ("", "identity"):
            raise ServerError(
                f"{self.url} gave an encoded answer (status {response.status_code}), which could "
                "unpack to any size. Check that it is a privclust server, and that no proxy on "
                "the way compresses its answers."
            )
        body = io.BytesIO()
        for chunk in response.iter_bytes():
            if body.tell() + len(chunk) > most_bytes:
                raise self._stranger(f"an answer of over {most_bytes:,} bytes")
            body.write(chunk)
        return body.getvalue()

    def _stranger(self, what: str) -> ServerError:
        return ServerError(f"{self.url} gave {what}. Check that it is a privclust server.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, SOCKSError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise ServerError(
                    f"The certificate of {self.url} is not trusted: {error}. Check the address, "
                    "or give its authority's certificate with --ca-file."
                ) from None
            cause = printable(str(error)).rstrip(".") or "no answer"
            raise UnreachableError(
                f"Cannot reach the server at {self.url}{self._way}: {cause}.",
                "Check the address and that the server is running, then try again.",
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


def _trusting(ca_file: str | os.PathLike[str] | None, local: bool) -> ssl.SSLContext:
    try:
        if ca_file:
            return ssl.create_default_context(cafile=ca_file)
        return httpx.create_ssl_context(trust_env=not local)
    except OSError as error:
        raise ServerError(
            f"Cannot read a certificate from {ca_file or 'SSL_CERT_FILE'}: {error.strerror}. "
            "Give a PEM file."
        ) from None


def printable(text: str) -> str:
    """A server's words must not drive the owner's terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:1000])
