"""The same segments under other names or numbers, with no data and no budget."""

from collections.abc import Sequence
from pathlib import Path

from privclust.errors import ParameterError
from privclust.jobs.recluster import release_to_follow, spare_release
from privclust.jobs.result import (
    CHANGES,
    FILES,
    RELEASE,
    RELEASE_FILES,
    Result,
    find_file,
    write_release,
)
from privclust.release import Release
from privclust.tables.output import CONFIDENTIAL, write_folder


def rename_release(
    source: Path, names: Sequence[str], *, follow: Path | None, out: Path | None, force: bool
) -> Result:
    """Without `out`, in place: the numbers stay, and so do the labels beside it."""
    if not names and not follow:
        raise ParameterError('Give a name, as in 0="Young and well", or a release to --follow.')
    if follow and not out:
        raise ParameterError(
            "--follow changes the numbers, which would leave this result's labels wrong. Add "
            "--out, and label the rows again with `privclust predict`."
        )
    file = find_file(source, RELEASE)
    release = Release.load(file)
    if earlier := out and release_to_follow(follow, out):
        release = release.follow(earlier)
    if names:
        release = release.rename(_parsed(names, release))
    if out:
        spare_release(file, out)
        folder, slots = out, list(FILES)
    elif file.name == RELEASE:
        folder = file.absolute().parent
        folder = folder.parent if folder.name == CONFIDENTIAL else file.parent
        slots, force = [*RELEASE_FILES, *[CHANGES] * bool(release.earlier)], True
    else:
        raise ParameterError(f"{file} is not a result's {RELEASE}. Add --out, for a new folder.")
    with write_folder(folder, slots, overwrite=force) as draft:
        write_release(draft, release)
    return Result.of(release, folder, draft.files)


def _parsed(texts: Sequence[str], release: Release) -> dict[int | str, str]:
    numbers = {str(number): number for number in release.numbers}
    names: dict[int | str, str] = {}
    for text in texts:
        number, sign, name = text.partition("=")
        if not sign:
            raise ParameterError(f'Cannot read {text!r}. Write NUMBER=NAME, as in 0="Frail".')
        segment = numbers.get(number.strip(), number)
        if segment in names:
            raise ParameterError(f"Segment {segment} is given two names. Drop one.")
        names[segment] = name
    return names
