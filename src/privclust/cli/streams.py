"""Standard output and error that never fail a write, so that printing cannot cut a job short."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Outlet(io.RawIOBase):
    """Drops all that follows a failed write, and remembers why."""

    def __init__(self, descriptor: int) -> None:
        self._file = open(descriptor, "wb", buffering=0, closefd=False)  # noqa: SIM115
        self.name = descriptor
        self.failure: OSError | None = None

    def write(self, data: Any) -> int:
        if not self.failure:
            try:
                return self._file.write(data)
            except OSError as error:
                self.failure = error
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()

    def isatty(self) -> bool:
        return self._file.isatty()


@contextmanager
def guarded_streams() -> Iterator[None]:
    """If a command ends well but its output was lost, say so, and exit with status 1."""
    _plug_closed_descriptors()
    output = _guard("stdout", 1)
    _guard("stderr", 2)
    try:
        yield
    except SystemExit as stop:
        sys.stdout.flush()
        if output.failure and not stop.code:
            sys.exit(f"Error: Cannot write to standard output: {_explain(output.failure)}")
        raise


def _plug_closed_descriptors() -> None:
    """Or a result's file would take the number, and receive what is printed. Writes still fail."""
    while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _guard(name: str, descriptor: int) -> _Outlet:
    outlet, stream = _Outlet(descriptor), getattr(sys, name)
    if stream is getattr(sys, f"__{name}__"):  # or else the caller has redirected it
        guarded = io.TextIOWrapper(
            io.BufferedWriter(outlet),
            encoding=stream.encoding if stream else "utf-8",
            errors="backslashreplace",  # for such as ε in a Windows code page
            line_buffering=True,
        )
        setattr(sys, name, guarded)
    return outlet


def _explain(failure: OSError) -> str:
    options = {argument.partition("=")[0] for argument in sys.argv}
    if "--out" in options and "--help" not in options:
        return (
            f"{failure.strerror}. Only the printed text is lost: the result is saved where --out "
            "says, and needs no other run."
        )
    return f"{failure.strerror}. Send it to a file with room, or to a program that reads it all."
