"""The one atomic writer: a file, or a folder of results, appears whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from privclust.errors import OutputError
from privclust.support.scratch import claim as claim
from privclust.support.scratch import scratch_folder

CONFIDENTIAL = "confidential"
UNFINISHED = Path(CONFIDENTIAL, "unfinished")
"""Where a result that was paid for lies, until its folder is complete."""


@contextmanager
def write_file(
    path: str | os.PathLike[str],
    *,
    private: bool = False,
    overwrite: bool = True,
    make_folders: bool = True,
    rows: bool = False,
) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` if the block ends well.

    A private file can be read by its owner alone, from its first byte on. A file of `rows`
    is drafted in a scratch folder, so that what a killed run wrote is removed by the next.
    """
    path = Path(path)
    with explained(path), ExitStack() as cleanup:
        check_vacant(path, overwrite)
        target = Path(os.path.realpath(path))  # write through a link instead of replacing it
        if make_folders:
            _make_folders(target.parent, cleanup)
        home = cleanup.enter_context(scratch_folder(target.parent)) if rows else target.parent
        draft = _draft_in(home)
        cleanup.callback(draft.unlink, missing_ok=True)
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        check_vacant(path, overwrite)
        draft.replace(target)


@contextmanager
def write_parts(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield the name for a folder of parts, which takes the place of `path` if all ends well."""
    with explained(path), ExitStack() as cleanup:
        check_vacant(path, overwrite)
        _make_folders(path.parent, cleanup)
        room = cleanup.enter_context(scratch_folder(path.parent))
        yield room / "new"
        check_vacant(path, overwrite)
        _move_all([*([(path, room / "old")] if path.exists() else []), (room / "new", path)])


@dataclass(frozen=True)
class DraftFolder:
    """A result that is still being written."""

    root: Path
    files: list[Path] = field(default_factory=list)
    """The files so far, relative to the result's folder."""

    def path(self, name: str, *, shareable: bool = False) -> Path:
        """Where to write the file `name`. It is confidential unless said otherwise."""
        self.files.append(Path(name) if shareable else Path(CONFIDENTIAL, name))
        return self.root / self.files[-1]


@contextmanager
def write_folder(
    folder: Path, names: Sequence[str], *, overwrite: bool = False
) -> Iterator[DraftFolder]:
    """Yield a draft whose files move into `folder` if the block ends well.

    `names` are all that a result can hold. Files so named, in the folder or in its `confidential/`,
    are an earlier result, which `overwrite` replaces as a whole. No other file is touched.
    A folder that is occupied, unwritable, unfinished or in use by another run is refused on entry.
    """
    with locked_folder(folder):
        check_finished(folder)
        with draft_folder(folder, names, overwrite) as draft:
            yield draft


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Keep other runs out of a result's folder. One that is new goes again if it stays empty."""
    with explained(folder), ExitStack() as lock, ExitStack() as cleanup:
        _make_folders(folder / CONFIDENTIAL, cleanup)
        if not claim(folder / CONFIDENTIAL, lock):
            cleanup.pop_all()  # the folders are the other run's now
            raise OutputError(
                f"Another run is writing to {folder}. Wait for it, or choose another --out."
            )
        yield


@contextmanager
def draft_folder(folder: Path, names: Sequence[str], overwrite: bool) -> Iterator[DraftFolder]:
    """As `write_folder`, for a folder that is locked already."""
    check_slots(folder, names, overwrite)
    (folder / CONFIDENTIAL).chmod(0o700)
    if not os.access(folder, os.W_OK):
        raise PermissionError("Permission denied")
    # Drafts lie under confidential/, so that even a killed run leaves nothing in the open.
    with scratch_folder(folder / CONFIDENTIAL) as root:
        (root / CONFIDENTIAL).mkdir()
        yield (draft := DraftFolder(root))
        check_slots(folder, names, overwrite)
        _move_in(draft, folder, slots_of(folder, names))


def slots_of(folder: Path, names: Sequence[str]) -> list[Path]:
    """The places that a result with these names can take."""
    return [home / name for home in (folder, folder / CONFIDENTIAL) for name in names]


def check_slots(folder: Path, names: Sequence[str], overwrite: bool) -> None:
    for slot in slots_of(folder, names):
        check_vacant(slot, overwrite)


def check_finished(folder: Path) -> None:
    if (folder / UNFINISHED).exists():
        raise unfinished_error(folder)


def unfinished_error(folder: Path, difference: str = "") -> OutputError:
    return OutputError(
        f"{folder / UNFINISHED} holds a result that an earlier run paid for and did not finish."
        f"{difference} Run that command again, which finishes it at no new cost, or choose another "
        "--out. To give the result up, delete that folder."
    )


def _move_in(draft: DraftFolder, folder: Path, slots: Sequence[Path]) -> None:
    # Shareable files leave first and arrive last, so they never stand beside another result.
    arrivals = sorted(draft.files, key=lambda file: file.parent.name != CONFIDENTIAL)
    # The earlier files wait outside the scratch folder, where no sweep after a kill takes them.
    retired = {slot: _draft_in(folder / CONFIDENTIAL) for slot in slots if slot.exists()}
    _move_all([*retired.items(), *((draft.root / file, folder / file) for file in arrivals)])
    for old in retired.values():
        shutil.rmtree(old) if old.is_dir() else old.unlink()


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Make every move, or undo those made."""
    with ExitStack() as undo:
        for source, target in moves:
            undo.callback(_move_back, source, target)
            source.replace(target)
        undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if target.exists():
        target.replace(source)


def check_vacant(path: Path, overwrite: bool) -> None:
    if not path.exists():
        return
    if not (path.is_file() or _holds_parts(path)):
        raise OutputError(f"Cannot write {path}: it is not a regular file. Choose another place.")
    if not overwrite:
        raise OutputError(
            f"{path} already exists. Choose another --out, or add --force to replace it."
        )


def _holds_parts(path: Path) -> bool:
    """Whether this is a folder of Parquet parts, as workers write them, and of nothing else."""
    names = [entry.name for entry in path.iterdir()] if path.is_dir() else []
    return bool(names) and all(re.fullmatch(r"part-\d{6}\.parquet", name) for name in names)


def _make_folders(folder: Path, cleanup: ExitStack) -> None:
    """Create the missing folders, and have `cleanup` remove those that stay empty."""
    if scheme := next((part for part in folder.parts if re.fullmatch(r"[\w+:.-]{2,}:", part)), ""):
        raise OutputError(f"Cannot write to a URL ({scheme}//). Give a path on this machine.")
    for step in (*reversed(folder.parents), folder):
        if step.is_dir():
            continue
        if step.exists():
            raise NotADirectoryError(f"{step} is not a folder")
        cleanup.callback(_remove_if_empty, step)
        step.mkdir(exist_ok=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _draft_in(folder: Path) -> Path:
    return folder / f".privclust-{secrets.token_hex(8)}.partial"


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write {path}: {error.strerror or error}. Put that right, or choose another "
            "place."
        ) from error
