"""Stopping on a signal by an exception, which lets the writer remove its drafts."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP")
_GRACE = 5  # seconds in which a repeat cannot cut the tidying short; a hang-up often comes twice


@contextmanager
def stopping_tidily() -> Iterator[None]:
    status, stopped_at, process = 0, 0.0, os.getpid()

    def stop(number: int, _: object) -> None:
        nonlocal status, stopped_at
        if status and time.monotonic() < stopped_at + _GRACE:
            return
        status, stopped_at = 128 + number, time.monotonic()
        if os.getpid() != process:  # a forked worker would print any other exception
            sys.exit(status)
        if signal.getsignal(signal.SIGTERM) in (stop, signal.SIG_IGN):
            raise KeyboardInterrupt
        signal.raise_signal(signal.SIGTERM)  # the server has taken it, to stop in its own way

    for number in signal.Signals:
        # One that is ignored, as under nohup, stays so.
        if number.name in _STOPPING and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        yield
    finally:
        if status:  # whatever a library, or a terminal that is gone, has made of the exception
            sys.exit(status)
