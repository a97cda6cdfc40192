"""Reaching a Dask cluster, and making sure of it before any privacy is spent."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TYPE_CHECKING

from privclust.engines import Engine
from privclust.engines.threads import Threads
from privclust.errors import ClusterError, needs_extra
from privclust.support.progress import Progress

if TYPE_CHECKING:
    from distributed import Client

PATIENCE = 10
"""Seconds to wait for the scheduler, and then for its first worker."""


@dataclass(frozen=True)
class Cluster:
    """Where Dask's scheduler listens. TLS files that are not given come from Dask's settings."""

    address: str
    tls_ca_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None


@contextmanager
def open_engine(cluster: Cluster | None, progress: Progress | None = None) -> Iterator[Engine]:
    if cluster is None:
        yield Threads(progress=progress)
        return
    with needs_extra("dask", "--scheduler"):
        from distributed import Client, Security

        from privclust.engines.dask import Dask
        from privclust.engines.waiting import explained
    # Whatever goes wrong reaches us as an exception, so these would only add tracebacks.
    for name in ("distributed", "distributed.client", "asyncio", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL)

    files = {
        "tls_ca_file": cluster.tls_ca_file,
        "tls_client_cert": cluster.tls_cert,
        "tls_client_key": cluster.tls_key,
    }
    try:
        # With certificates given, a plain address must fail instead of going unencrypted.
        security = Security(
            require_encryption=any(files.values()) or None,
            **{name: str(path) for name, path in files.items() if path},
        )
        # Dask checks that for tcp://, but not for its other transports.
        if security.require_encryption and not cluster.address.startswith("tls://"):
            raise ValueError("encryption required, which needs a tls:// address")
        client = Client(cluster.address, timeout=PATIENCE, security=security, set_as_default=False)
    except (OSError, ssl.SSLError, ValueError, TypeError, RuntimeError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {cluster.address}: {error}. Check the address, that "
            "`dask scheduler` is running, and for tls:// the --tls options."
        ) from None
    try:
        with explained(client):
            _check_workers(client, cluster.address)
        yield Dask(client, progress)
    finally:
        with suppress(OSError):  # a scheduler that is gone cannot be taken leave of
            client.close(timeout=2)


def _check_workers(client: "Client", address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        raise ClusterError(
            f"The scheduler has no workers. Start one with `dask worker {address}`."
        ) from None

    def installed() -> str:  # sent by value, so that it runs where privclust is missing
        try:
            return version("privclust")
        except PackageNotFoundError:
            return "none"

    for worker, theirs in client.run(installed).items():
        if theirs != installed():
            raise ClusterError(
                f"The worker {worker} has privclust {theirs}. Install {installed()} on each."
            )
