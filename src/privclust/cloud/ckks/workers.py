"""A job's tasks on every core, in forked processes, since SEAL holds the GIL."""

import multiprocessing
import os
import shutil
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Thread
from typing import TypeAlias

from privclust.cloud.schemes import Report
from privclust.engines.cores import usable_cores
from privclust.errors import ServerError

Step: TypeAlias = Callable[[int, int], None]
"""It leaves its result in a file: a pool hangs if a worker is killed while it sends a long one."""

_step: Step
"""In a worker, what it inherited, as SEAL's objects cannot be sent to it."""


def spread(step: Step, tasks: Sequence[tuple[int, int]], scratch: Path, report: Report) -> None:
    """However this process stops, its workers end at once, and take `scratch` with them."""
    workers = min(usable_cores(), len(tasks))
    if workers == 1 or "fork" not in multiprocessing.get_all_start_methods():
        for done, task in enumerate(tasks, start=1):
            step(*task)
            report(done / len(tasks))
        return
    watch, lifeline = multiprocessing.Pipe(duplex=False)
    fork, inherited = multiprocessing.get_context("fork"), (step, watch, lifeline, scratch)
    with ProcessPoolExecutor(workers, fork, _begin, inherited) as pool, watch, lifeline:
        try:
            # A terminal signals every process. Workers are born deaf to it, and we answer for all.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP})
            try:
                futures = [pool.submit(_run, *task) for task in tasks]
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, before)
            for done, future in enumerate(futures, start=1):
                while not future.done():
                    wait([future], timeout=0.2)  # with Polars loaded, an endless wait misses Ctrl-C
                future.result()
                report(done / len(tasks))
        except BrokenProcessPool:
            raise ServerError(
                "A worker process was killed, perhaps for lack of memory. Run the same command "
                "again, with more free memory or fewer cores."
            ) from None
        pool.shutdown()  # before the lifeline closes, so that `scratch` stays


def _begin(step: Step, watch: Connection, lifeline: Connection, scratch: Path) -> None:
    global _step
    _step = step
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the parent's handler is not for us
    lifeline.close()  # only the parent may hold it open
    Thread(target=_end_with_the_parent, args=(watch, scratch), daemon=True).start()


def _end_with_the_parent(watch: Connection, scratch: Path) -> None:
    watch.poll(None)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


def _run(first: int, second: int) -> None:
    _step(first, second)
