"""Listen at an address, and refuse at once whatever would keep a server from working."""

import ipaddress
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from threading import Thread
from typing import Any, NamedTuple

from privclust.errors import ParameterError, ServerError, needs_extra

with needs_extra("cloud", "The server"):
    import uvicorn


class Listening(NamedTuple):
    server: uvicorn.Server
    listener: socket.socket
    url: str
    exposed: bool
    """Whether the network can read what is sent."""

    def run(self) -> None:
        self.server.run([self.listener])

    @contextmanager
    def in_the_background(self) -> Iterator[None]:
        thread = Thread(target=self.run, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.server.should_exit = True
            thread.join()


@contextmanager
def listening(
    app: Any,
    host: str,
    port: int,
    certificate: str | PathLike[str] | None,
    key: str | PathLike[str] | None,
) -> Iterator[Listening]:
    if key and not certificate:
        raise ParameterError("--tls-key needs its certificate. Add --tls-cert.")
    config = uvicorn.Config(
        app,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        log_level="warning",
        timeout_keep_alive=60,  # longer than a client's, so that it never writes to a closing line
        timeout_graceful_shutdown=5,
    )
    try:
        config.load()
    except OSError as error:
        raise ServerError(
            f"Cannot use the TLS certificate and key: {error.strerror}. Give a matching pair of "
            "PEM files with --tls-cert and --tls-key."
        ) from None
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        url = (
            f"{'https' if certificate else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
        )
        exposed = not (certificate or ipaddress.ip_address(address).is_loopback)
        yield Listening(uvicorn.Server(config), listener, url, exposed)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise ServerError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None
    # Connections inherit this. Without it, each small answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
