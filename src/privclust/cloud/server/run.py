"""Start a server, and refuse at once whatever would keep it from working."""

import fcntl
import ipaddress
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from privclust.cloud.api import Limits
from privclust.cloud.server.pool import Pool
from privclust.cloud.server.store import Store
from privclust.errors import ParameterError, ServerError, needs_extra

with needs_extra("cloud", "The server"):
    import uvicorn

    from privclust.cloud.server.routes import make_app


def serve(
    folder: Path,
    *,
    host: str,
    port: int,
    workers: int,
    limits: Limits,
    certificate: Path | None = None,
    key: Path | None = None,
    ready: Callable[[str, list[str]], None],
) -> None:
    """Serve until interrupted. `ready` is told the URL, and notices for the operator."""
    if key and not certificate:
        raise ParameterError("--tls-key needs its certificate. Add --tls-cert.")
    store = Store(folder)
    pool = Pool(store, workers)
    config = uvicorn.Config(
        make_app(store, limits, pool.wake),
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
    with _alone_in(store), _listen(host, port) as listener, pool:
        address, port = listener.getsockname()[:2]
        notices = []
        if not (certificate or ipaddress.ip_address(address).is_loopback):
            notices.append("Without --tls-cert, the network can read tokens and ciphertext.")
        shown = f"[{host}]" if ":" in host else host
        ready(f"{'https' if certificate else 'http'}://{shown}:{port}", notices)
        uvicorn.Server(config).run([listener])


@contextmanager
def _alone_in(store: Store) -> Iterator[None]:
    with store.explained():
        lock = (store.folder / "server.lock").open("a")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise ServerError(
                f"Another server is using {store.folder}. Stop it, or choose another --store."
            ) from None
        yield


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
