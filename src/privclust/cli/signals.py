"""Stopping on a signal by an exception, which lets the writer remove its drafts."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import NoReturn

CTRL_C = 128 + signal.SIGINT
"""The exit status."""

_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP")
_GRACE = 5  # seconds in which a repeat cannot cut the tidying short; a hang-up often comes twice


@contextmanager
def stopping_tidily() -> Iterator[None]:
    status, deaf_until, process, report = 0, 0.0, os.getpid(), sys.unraisablehook

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal status, deaf_until
        if time.monotonic() < deaf_until:
            return
        repeated, status, deaf_until = bool(status), 128 + number, time.monotonic() + _GRACE
        if os.getpid() != process:  # a forked worker would print any other exception
            sys.exit(status)
        if signal.getsignal(signal.SIGTERM) not in (stop, signal.SIG_IGN):
            signal.raise_signal(signal.SIGTERM)  # the server has taken it, to stop in its own way
        elif not repeated and (importer := _importer(frame)):
            # A library that is half loaded may swallow the exception, print it, or crash.
            _interrupt_on_return_to(importer)
        else:
            raise KeyboardInterrupt

    def recover(lost: "sys.UnraisableHookArgs") -> None:
        """Python would print an exception from a finaliser or a native callback, and go on."""
        if not status:
            report(lost)
        elif lost.exc_type is KeyboardInterrupt and (caller := sys._getframe().f_back):
            _interrupt_on_return_to(caller)

    try:
        sys.unraisablehook = recover
        for number in signal.Signals:
            # One that is ignored, as under nohup, stays so.
            if number.name in _STOPPING and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, stop)
        yield
    finally:
        deaf_until = time.monotonic() + _GRACE  # nothing is left to stop
        if status:  # whatever a library, or a terminal that is gone, has made of the exception
            sys.exit(status)


def _importer(frame: FrameType | None) -> FrameType | None:
    """The frame that began the outermost import under way, if there is one."""
    importer = None
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            importer = frame.f_back
        frame = frame.f_back
    return importer


def _interrupt_on_return_to(frame: FrameType) -> None:
    """As a debugger would stop there. Python ends the tracing when a tracer raises."""

    def interrupt(*_: object) -> NoReturn:
        raise KeyboardInterrupt

    frame.f_trace = interrupt
    sys.settrace(lambda *_: None)
