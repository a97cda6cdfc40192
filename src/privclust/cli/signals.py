"""Stopping on a signal by an exception, which lets the writer remove its drafts."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP")
_GRACE = 5  # seconds in which a repeat cannot cut the tidying short; a hang-up often comes twice


@contextmanager
def stopping_tidily() -> Iterator[None]:
    status, stopped_at = 0, 0.0

    def stop(number: int, _: object) -> None:
        nonlocal status, stopped_at
        if not status or time.monotonic() > stopped_at + _GRACE:
            status, stopped_at = 128 + number, time.monotonic()
            raise KeyboardInterrupt

    for number in signal.Signals:
        # One that is ignored, as under nohup, stays so.
        if number.name in _STOPPING and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        yield
    finally:
        if status:  # whatever a library, or a terminal that is gone, has made of the exception
            sys.exit(status)
