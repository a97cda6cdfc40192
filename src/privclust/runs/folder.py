"""A result folder: the files it can hold, and the one rule for which of them are confidential."""

import filecmp
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from polars.exceptions import PanicException

from privclust.errors import OutputError
from privclust.release import Release
from privclust.runs.methods import Convergence
from privclust.runs.receipt import OtherTableError, Receipt
from privclust.runs.views import (
    CHANGES,
    CONTRASTS,
    LINES,
    OVERALL,
    REPORT,
    RULES,
    WORKBOOK,
    plot_files,
    views_of,
)
from privclust.support.files import (
    CONFIDENTIAL,
    DraftFolder,
    check_slots,
    draft_folder,
    locked_folder,
    slots_of,
    write_file,
)
from privclust.support.progress import Notify

RELEASE = "release.json"
LABELS = "labels.csv"
LABEL_PARTS = "labels"
NOTES = "notes.txt"
RELEASE_FILES = (RELEASE, REPORT, LINES, WORKBOOK)
FILES = (
    *RELEASE_FILES,
    OVERALL,
    CONTRASTS,
    CHANGES,
    RULES,
    *plot_files(),
    LABELS,
    LABEL_PARTS,
    NOTES,
)
"""Every name that a result can hold, and so all that `--force` may remove."""


@dataclass(frozen=True)
class Result:
    release: Release
    shareable: tuple[Path, ...]
    confidential: tuple[Path, ...]
    convergence: Convergence | None = None

    @classmethod
    def of(
        cls,
        release: Release,
        folder: Path,
        files: Sequence[Path],
        convergence: Convergence | None = None,
    ) -> Self:
        return cls(release, *sort_files(folder, files), convergence)


def sort_files(folder: Path, files: Sequence[Path]) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """A draft's files at their final places: the shareable ones, and the confidential ones."""
    return (
        tuple(folder / file for file in files if file.parts[0] != CONFIDENTIAL),
        tuple(folder / file for file in files if file.parts[0] == CONFIDENTIAL),
    )


def find_file(given: Path, name: str) -> Path:
    """The file `name` if `given` is a result's folder that holds it, and otherwise `given`."""
    return next(filter(os.path.isfile, (given / name, given / CONFIDENTIAL / name)), given)


def only_confidential(*names: str) -> tuple[str, ...]:
    """Names for `write_folder` that leave a user's file of the same name in the folder alone."""
    return tuple(f"{CONFIDENTIAL}/{name}" for name in names)


def spare_inputs(outputs: Iterable[Path], inputs: Sequence[Path]) -> None:
    """Even --force must not replace what the command reads."""
    for out in outputs:
        if out.exists() and any(map(out.samefile, inputs)):
            raise OutputError(f"{out} is an input of this command. Move it, or write elsewhere.")


@contextmanager
def paid_folder(
    receipt: Receipt,
    names: Sequence[str],
    essential: str,
    saved: str,
    *,
    force: bool,
    notify: Notify,
) -> Iterator[DraftFolder]:
    """As `write_folder`, but what the block pays for outlives any failure, in `receipt`.

    Once the file `essential` is written, the files so far arrive too. `saved` is what to say then.
    """
    out, failure, said = receipt.out, None, []
    with locked_folder(out):
        receipt.check_settings()
        overwrite, resumed = force or receipt.delivering, receipt.paid
        try:
            with draft_folder(out, names, overwrite) as draft:
                try:
                    yield draft
                except BaseException as error:
                    # Files appear whole or not at all, which a folder of parts does not.
                    draft.files[:] = [name for name in draft.files if (draft.root / name).is_file()]
                    if essential not in (name.name for name in draft.files):
                        raise
                    failure = error
                    if receipt.delivering:
                        _keep_delivered(draft, out, names, essential)
                check_slots(out, names, overwrite)
                receipt.note_delivery()
            if failure:
                said.append(saved)
                said += ["It is of the table that an earlier run paid for."] * resumed
                raise failure
        except BaseException as error:
            if isinstance(error, OtherTableError):
                raise
            if receipt.paid and (said or not resumed):
                said.append(
                    f"What was paid for is kept in {receipt.file}. Run the same command again, "
                    "which finishes the result at no new cost."
                )
            if said and isinstance(error, Exception | PanicException):
                raise OutputError(f"{' '.join(said)} The cause: {_cause(error)}") from error
            notify(said)
            raise
        receipt.discard()
    if resumed:
        notify(["This finished the result that an earlier run paid for. Nothing more was spent."])


def _keep_delivered(draft: DraftFolder, out: Path, names: Sequence[str], essential: str) -> None:
    """Add the files that an earlier attempt made of this very result, and this one did not."""
    name = next(name for name in draft.files if name.name == essential)
    if not (out / name).is_file() or not filecmp.cmp(out / name, draft.root / name, shallow=False):
        return
    for slot in slots_of(out, names):
        if slot.is_file() and (name := slot.relative_to(out)) not in draft.files:
            shutil.copy(slot, draft.path(slot.name, shareable=name.parts[0] != CONFIDENTIAL))


def _cause(error: BaseException) -> str:
    """Without the name of any draft, which is gone."""
    return getattr(error.__cause__ or error, "strerror", None) or str(error) or repr(error)


def write_release(
    draft: DraftFolder, release: Release, folder: Path = Path(), plots: Sequence[str] = ()
) -> None:
    """Only a release and its views can lie outside `confidential/`, if the guarantee allows."""
    shareable = release.guarantee.shareable
    release.save(draft.path(str(folder / RELEASE), shareable=shareable))
    failures = {}
    for name, write in views_of(release, plots).items():
        path = draft.path(str(folder / name), shareable=shareable)
        try:
            with write_file(path, private=not shareable) as file:
                write(file, release)
        except Exception as error:  # one failure must not keep the other files of a paid result
            failures[name] = error
    if failures:
        cause = _cause(next(iter(failures.values())))
        raise OutputError(
            f"Cannot write {', '.join(failures)}: {cause}. Put that right, or choose another place."
        )


def write_notes(draft: DraftFolder, notices: Sequence[str]) -> None:
    if notices:
        with write_file(draft.path(NOTES), private=True) as file:
            file.write("".join(f"{notice}\n" for notice in notices).encode(errors="replace"))
