"""Start a server, and refuse at once whatever would keep it from working."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from privclust.cloud.api import Limits
from privclust.cloud.server.pool import Pool
from privclust.cloud.server.store import Store
from privclust.errors import ServerError, needs_extra
from privclust.network.serving import listening

try:
    import fcntl
except ModuleNotFoundError:
    raise ServerError("The server does not run on Windows. Run it on Linux.") from None

with needs_extra("cloud", "The server"):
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
    store = Store(folder)
    pool = Pool(store, workers)
    app = make_app(store, limits, pool.wake)
    with listening(app, host, port, certificate, key) as server, _alone_in(store), pool:
        notice = "Without --tls-cert, the network can read tokens and ciphertext."
        ready(server.url, [notice] if server.exposed else [])
        server.run()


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
