"""A result folder: the files it can hold, and the one rule for which of them are confidential."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from privclust.jobs.methods import Convergence
from privclust.release import Release
from privclust.report.segments import segments_page
from privclust.tables.output import CONFIDENTIAL, DraftFolder, write_file

RELEASE = "release.json"
REPORT = "report.html"
LABELS = "labels.csv"
LABEL_PARTS = "labels"
NOTES = "notes.txt"
FILES = (RELEASE, REPORT, LABELS, LABEL_PARTS, NOTES)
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
        return cls(
            release,
            shareable=tuple(folder / file for file in files if file.parts[0] != CONFIDENTIAL),
            confidential=tuple(folder / file for file in files if file.parts[0] == CONFIDENTIAL),
            convergence=convergence,
        )


def write_release(draft: DraftFolder, release: Release) -> None:
    """Only a release and its report can lie outside `confidential/`, if the guarantee allows."""
    shareable = release.guarantee.shareable
    release.save(draft.path(RELEASE, shareable=shareable))
    try:
        page = segments_page(release).encode(errors="replace")
    except Exception as error:  # the release was paid for, and must outlive a bug in drawing it
        logging.getLogger(__name__).warning(
            "%s could not be drawn, which is a bug in privclust (%r). %s is unaffected.",
            REPORT,
            error,
            RELEASE,
        )
        return
    with write_file(draft.path(REPORT, shareable=shareable), private=not shareable) as file:
        file.write(page)


def write_notes(draft: DraftFolder, notices: Sequence[str]) -> None:
    if notices:
        with write_file(draft.path(NOTES), private=True) as file:
            file.write("".join(f"{notice}\n" for notice in notices).encode(errors="replace"))
