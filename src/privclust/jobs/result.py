"""A result folder: the files it can hold, and the one rule for which of them are confidential."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from privclust.release import Release
from privclust.tables.output import CONFIDENTIAL, DraftFolder, write_file

RELEASE = "release.json"
LABELS = "labels.csv"
NOTES = "notes.txt"
FILES = (RELEASE, LABELS, NOTES)
"""Every name that a result can hold, and so all that `--force` may remove."""


@dataclass(frozen=True)
class Result:
    release: Release
    shareable: tuple[Path, ...]
    confidential: tuple[Path, ...]

    @classmethod
    def of(cls, release: Release, folder: Path, files: Sequence[Path]) -> Self:
        return cls(
            release,
            shareable=tuple(folder / file for file in files if file.parts[0] != CONFIDENTIAL),
            confidential=tuple(folder / file for file in files if file.parts[0] == CONFIDENTIAL),
        )


def write_release(draft: DraftFolder, release: Release) -> None:
    """Only a release can lie outside `confidential/`, and only when its guarantee allows."""
    release.save(draft.path(RELEASE, shareable=release.guarantee.shareable))


def write_notes(draft: DraftFolder, notices: Sequence[str]) -> None:
    if notices:
        with write_file(draft.path(NOTES), private=True) as file:
            file.write("".join(f"{notice}\n" for notice in notices).encode(errors="replace"))
