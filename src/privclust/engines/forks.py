"""A fork copies Polars' pool of threads without the threads, and then waits on them for ever."""

import multiprocessing
import os
from functools import cache
from threading import Thread

import polars as pl

from privclust.errors import ForkError

_IMPORTER = os.getpid()
_PATIENCE = 5  # seconds, for work that takes a millisecond


def check_polars_runs() -> None:
    """Call this before giving Polars work, and before any privacy is spent."""
    may_be_fork = os.getpid() != _IMPORTER or multiprocessing.parent_process()
    if may_be_fork and not _polars_answers(os.getpid()):
        raise ForkError(
            "This work needs Polars, which does not run in a process forked from one that has "
            "used it. Start processes with `spawn`, as in "
            'multiprocessing.get_context("spawn").Pool().'
        )


@cache
def _polars_answers(process: int) -> bool:
    """Polars does not say whether it had started its threads, so we try them, once a process."""
    trial = Thread(target=pl.LazyFrame({"a": [2, 1]}).group_by("a").len().collect, daemon=True)
    trial.start()
    trial.join(_PATIENCE)
    return not trial.is_alive()
