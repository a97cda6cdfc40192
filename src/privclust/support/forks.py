"""A fork copies a library's pool of threads without the threads, and waits on them for ever."""

import multiprocessing
import os
from functools import cache
from threading import Thread

import polars as pl
from threadpoolctl import threadpool_limits

from privclust.errors import ForkError

_IMPORTER = os.getpid()
_PATIENCE = 5  # seconds, for work that takes a millisecond


def check_polars_runs() -> None:
    """Call this before giving Polars work, and before any privacy is spent."""
    if _is_fork() and not _polars_answers(os.getpid()):
        raise ForkError(
            "This work needs Polars, which does not run in a process forked from one that has "
            "used it. Start processes with `spawn`, as in "
            'multiprocessing.get_context("spawn").Pool().'
        )


def spare_openmp() -> None:
    """Call this before giving scikit-learn work. Unlike Polars, it can do without its pool."""
    if _is_fork():
        threadpool_limits(1, "openmp")


def _is_fork() -> bool:
    if os.getpid() != _IMPORTER:
        return True
    # We may have been imported only after the fork.
    return bool(multiprocessing.parent_process()) and multiprocessing.get_start_method() == "fork"


@cache
def _polars_answers(process: int) -> bool:
    """Polars does not say whether it had started its threads, so we try them, once a process."""
    trial = Thread(target=pl.LazyFrame({"a": [2, 1]}).group_by("a").len().collect, daemon=True)
    trial.start()
    trial.join(_PATIENCE)
    return not trial.is_alive()
