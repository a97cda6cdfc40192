"""The same segments under other names or numbers, with no data and no budget."""

from collections.abc import Sequence
from pathlib import Path

from privclust.errors import OutputError, ParameterError
from privclust.release import Release
from privclust.runs.folder import (
    FILES,
    RELEASE,
    Result,
    find_file,
    write_release,
)
from privclust.runs.recluster import release_to_follow, spare_release
from privclust.runs.views import PLAIN, REPORT, Presentation, plot_files, views_of
from privclust.support.files import CONFIDENTIAL, explained, write_folder


def rename_release(
    source: Path,
    names: Sequence[str],
    *,
    follow: Path | None,
    out: Path | None,
    force: bool,
    shown: Presentation = PLAIN,
) -> Result:
    """Without `out`, in place: the numbers stay, and so do the labels beside it."""
    if not names and not follow and shown == PLAIN:
        raise ParameterError(
            'Give a name, as in 0="Young and well", or --follow, --reference or --plots.'
        )
    if follow and not out:
        raise ParameterError(
            "--follow changes the numbers, which would leave this result's labels wrong. Add "
            "--out, and label the rows again with `privclust predict`."
        )
    file = find_file(source, RELEASE)
    release = original = Release.load(file)
    if earlier := out and release_to_follow(follow, out):
        release = release.follow(earlier)
    if names:
        release = release.rename(_parsed(names))
    shown.check_reference(release.numbers)
    release = shown.applied(release, lambda _: None)
    drawn = (form for name, (_, form) in plot_files().items() if (file.parent / name).exists())
    plots = list(dict.fromkeys((*shown.plots, *drawn)))  # they would show the old names
    if out:
        spare_release(file, out)
    folder, slots = (out, FILES) if out else _own_place(file, original, plots, force)
    modes = {} if out else {path: path.stat().st_mode for path in _existing(file.parent, slots)}
    with write_folder(folder, slots, overwrite=force or not out) as draft:
        write_release(draft, release, plots=plots)
        for path in draft.files:
            if mode := modes.get(file.parent / path.name):
                (draft.root / path).chmod(mode)
    return Result.of(release, folder, draft.files)


def _own_place(
    file: Path, release: Release, plots: Sequence[str], force: bool
) -> tuple[Path, tuple[str, ...]]:
    """The result's folder and the names to rewrite, if nothing else would be moved or replaced."""
    names = (RELEASE, *views_of(release, plots))
    home, shareable = file.absolute().parent, release.guarantee.shareable
    misplaced = file.name != RELEASE or (home.name == CONFIDENTIAL) == shareable
    if misplaced or _existing(home / CONFIDENTIAL if shareable else home.parent, names):
        raise ParameterError(
            f"{file} does not lie as in a result's own folder. Add --out, for a new one."
        )
    others = [path for path in _existing(home, names) if path.name != RELEASE]
    if shareable and others and not force and not _is_report_on(home / REPORT, release):
        raise OutputError(
            f"{others[0]} may not belong to this release. Add --force to replace the files of a "
            "result there, or --out for a new folder."
        )
    return (file.parent if shareable else home.parent), names


def _existing(folder: Path, names: Sequence[str]) -> list[Path]:
    return [folder / name for name in names if (folder / name).exists()]


def _is_report_on(report: Path, release: Release) -> bool:
    with explained(report):
        return report.is_file() and release.digest.encode() in report.read_bytes()


def _parsed(texts: Sequence[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for text in texts:
        number, sign, name = text.partition("=")
        if not sign:
            raise ParameterError(f'Cannot read {text!r}. Write NUMBER=NAME, as in 0="Frail".')
        segment = number.strip()
        if segment in names:
            raise ParameterError(f"Segment {segment} is given two names. Drop one.")
        names[segment] = name
    return names
