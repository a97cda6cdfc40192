"""Private folders for work in progress, which the next run removes if their own run was killed."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_SCRATCH = ".privclust-{}.scratch"


@contextmanager
def scratch_folder(home: Path) -> Iterator[Path]:
    """Yield a new folder of mode 0700 in `home`, and remove it afterwards."""
    _sweep(home)
    with ExitStack() as cleanup:
        while True:
            folder = _new_name(home)
            cleanup.callback(discard, folder)
            folder.mkdir(mode=0o700)
            if _hold(folder, cleanup):
                break
        yield folder


def claim(folder: Path, lock: ExitStack) -> bool:
    """Whether the folder is now ours alone, until `lock` closes or the process dies."""
    try:
        if sys.platform == "win32":
            flags = os.O_CREAT | os.O_EXCL | os.O_TEMPORARY
            lock.callback(os.close, os.open(folder / ".privclust-lock", flags))
        else:
            import fcntl

            handle = os.open(folder, os.O_RDONLY)
            lock.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # A run that failed just now has removed the folder that we opened.
            return os.path.samestat(os.fstat(handle), folder.stat())
    except (BlockingIOError, FileExistsError):
        return False
    return True


def discard(folder: Path) -> None:
    """Remove a folder, first taking its name from any workers that are still writing there."""
    with suppress(OSError):
        folder = folder.rename(_new_name(folder.parent))
    shutil.rmtree(folder, ignore_errors=True)


def _hold(folder: Path, lock: ExitStack) -> bool:
    try:
        return claim(folder, lock)
    except FileNotFoundError:  # another run's sweep came first
        return False
    except OSError:  # a file system without locks, where no sweep can claim it either
        return True


def _sweep(home: Path) -> None:
    for folder in home.glob(_SCRATCH.format("*")):
        with suppress(OSError), ExitStack() as lock:
            if folder.is_dir() and claim(folder, lock):
                shutil.rmtree(folder, ignore_errors=True)


def _new_name(home: Path) -> Path:
    return home / _SCRATCH.format(secrets.token_hex(8))
