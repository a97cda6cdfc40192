"""Waiting for a Dask cluster that may lose its workers or its scheduler."""

import asyncio
import logging
import time
from collections.abc import Iterator
from concurrent import futures as local
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import dask
from distributed import Client, Future, KilledWorker
from distributed.comm.core import CommClosedError

from privclust.errors import ClusterError, ParameterError

T = TypeVar("T")

_LOST = (
    "The connection to the Dask cluster was lost. Check that `dask scheduler` is still running, "
    "and that this machine can reach it."
)


def configured_patience() -> float:
    """Seconds that a run goes on with no worker, or with no word from the scheduler."""
    seconds = dask.config.get("privclust.patience", 60)
    if not (isinstance(seconds, int | float) and seconds > 0):
        raise ParameterError(
            f"DASK_PRIVCLUST__PATIENCE is {seconds!r}. Give a number of seconds above 0."
        )
    return seconds


@contextmanager
def explained(client: Client) -> Iterator[None]:
    """Around calls to the client. A step's own error passes through."""
    try:
        yield
    except KilledWorker:
        raise ClusterError(
            "Workers keep dying on one partition, most often for lack of memory. Give them "
            "more, or save the table in smaller files or row groups."
        ) from None
    except Exception as error:
        if client.status != "running" or isinstance(error, CommClosedError | local.CancelledError):
            raise ClusterError(_LOST) from None
        raise


def gather(client: Client, futures: list[Future[T]], patience: float) -> list[T]:
    """As `client.gather`, which by itself would wait for a worker for ever."""
    with explained(client):
        results = _start(client, client.gather(futures, asynchronous=True))
        try:
            _watch(client, results, patience)
        except BaseException:
            with suppress(Exception):  # the client may have closed
                _start(client, client.cancel(futures, asynchronous=True))
            raise
        return list(results.result())


def _watch(client: Client, results: local.Future[Any], patience: float) -> None:
    deadline = None
    while not local.wait([results], timeout=1).done:
        if count_workers(client, patience):
            deadline = None
        elif deadline is None:
            deadline = time.monotonic() + patience
            logging.getLogger(__name__).warning(
                "Notice: The Dask cluster has no workers. Waiting up to %g s for one.", patience
            )
        elif time.monotonic() > deadline:
            raise ClusterError(
                f"The Dask cluster has had no workers for {patience:g} s. See their logs for why, "
                "and start one with `dask worker`. DASK_PRIVCLUST__PATIENCE sets this wait."
            )


def count_workers(client: Client, patience: float) -> int:
    scheduler: Any = client.scheduler  # None once it is lost, which `explained` puts into words
    try:
        with explained(client):
            return len(client.sync(scheduler.ncores, callback_timeout=patience))
    except OSError:  # which a timeout is too
        raise ClusterError(_LOST) from None


def _start(client: Client, call: Any) -> local.Future[Any]:
    loop: Any = client.loop
    return asyncio.run_coroutine_threadsafe(call, loop.asyncio_loop)
