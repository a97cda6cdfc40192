"""`privclust recluster` and `merge`: releases in, other segments out."""

from pathlib import Path
from typing import Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import Clusters, Follow, Force, OutFolder, ReleasePath, Rules, Settings
from privclust.errors import ParameterError
from privclust.runs.parameters import parse_settings
from privclust.runs.registry import PRIVATE

Method = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help=f"One of: {', '.join(PRIVATE)}. The release's own if absent."
    ),
]


def recluster(
    release: ReleasePath,
    *,
    clusters: Clusters = None,
    method: Method = None,
    rules: Rules = None,
    settings: Settings = None,
    follow: Follow = None,
    out: OutFolder,
    force: Force = False,
) -> None:
    """Try another method or number of segments on a release. This spends no privacy."""
    _run([release], clusters, method, rules, settings, follow, out, force)


def merge(
    releases: Annotated[
        list[Path], typer.Argument(metavar="RELEASE...", help="Two or more, or their folders.")
    ],
    *,
    disjoint: Annotated[
        bool,
        typer.Option(
            "--disjoint",
            help="Affirm that nobody is in two of them, for their largest ε and δ and not the sum.",
        ),
    ] = False,
    clusters: Clusters = None,
    method: Method = None,
    rules: Rules = None,
    settings: Settings = None,
    follow: Follow = None,
    out: OutFolder,
    force: Force = False,
) -> None:
    """Pool releases that were made apart. This spends no privacy."""
    if len(releases) < 2:
        raise ParameterError("Merging takes two releases or more. For one, use `recluster`.")
    _run(releases, clusters, method, rules, settings, follow, out, force, disjoint=disjoint)


def _run(
    releases: list[Path],
    clusters: int | None,
    method: str | None,
    rules: int | None,
    settings: list[str] | None,
    follow: Path | None,
    out: Path,
    force: bool,
    *,
    disjoint: bool = False,
) -> None:
    with terminal.progress_bar():
        from privclust.cli.results import show_result
        from privclust.runs.recluster import recluster_releases

        result = recluster_releases(
            releases,
            out,
            method=method,
            clusters=clusters,
            rules=rules,
            settings=parse_settings(settings or ()),
            follow=follow,
            force=force,
            disjoint=disjoint,
        )
    show_result(result)
