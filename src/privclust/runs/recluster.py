"""Other segments from saved releases, with no data and no budget."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from privclust.errors import OutputError, ParameterError
from privclust.model.parts import Decrypted
from privclust.release import Release, as_release
from privclust.runs.folder import FILES, RELEASE, Result, find_file, write_release
from privclust.runs.methods import make_reclusterer
from privclust.runs.registry import PERTURBING, PRIVATE
from privclust.support.files import CONFIDENTIAL, write_folder


def recluster_releases(
    sources: Sequence[Path],
    out: Path,
    *,
    method: str | None,
    clusters: int | None,
    settings: Mapping[str, Any],
    force: bool,
    follow: Path | None = None,
    rules: int | None = None,
    disjoint: bool = False,
) -> Result:
    """One release is clustered again, and several are merged."""
    files = [find_file(source, RELEASE) for source in sources]
    first, *others = map(_summarised, files)
    flags = {"n_clusters": clusters, "rules": rules, "follow": release_to_follow(follow, out)}
    publisher = make_reclusterer(method or first.method, settings, **flags)
    for file in files:
        spare_release(file, out)
    with write_folder(out, FILES, overwrite=force) as draft:
        if others:
            release = as_release(publisher.merge([first, *others], disjoint=disjoint))
        else:
            release = as_release(publisher.recluster(first))
        write_release(draft, release)
    return Result.of(release, out, draft.files)


def _summarised(source: Path) -> Release:
    original = Release.load(source)
    decrypted = isinstance(original.guarantee, Decrypted)
    if decrypted or original.method in PERTURBING:
        origin = "`privclust cloud`" if decrypted else original.method
        raise ParameterError(
            f"{source} comes from {origin}, and holds no private summary to recluster. "
            f"Run `privclust cluster` on the table, with one of: {', '.join(PRIVATE)}."
        )
    return original


def release_to_follow(given: Path | None, out: Path) -> Release | None:
    if given is None:
        return None
    earlier = Release.load(file := find_file(given, RELEASE))
    spare_release(file, out)
    return earlier


def spare_release(source: Path, out: Path) -> None:
    """Even --force must not replace a release that was paid for, or the labels beside it."""
    homes = (source.parent, source.resolve().parent)  # they differ for a link
    if any(_folders(home) & _folders(out) for home in homes):
        raise OutputError(
            f"A result in {out} would replace {source} or the files beside it. "
            "Choose another --out."
        )


def _folders(result: Path) -> set[tuple[int, int]]:
    """The identities of a result's folders, since one folder can go by many names."""
    result = Path(os.path.realpath(result))
    found = map(os.stat, filter(os.path.isdir, (result, result / CONFIDENTIAL)))
    return {(folder.st_dev, folder.st_ino) for folder in found}
