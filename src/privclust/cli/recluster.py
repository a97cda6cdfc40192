"""`privclust recluster`: a release in, other segments out."""

from typing import Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import Clusters, Force, OutFolder, ReleasePath, Settings
from privclust.jobs.methods import PRIVATE
from privclust.jobs.parameters import parse_settings


def recluster(
    release: ReleasePath,
    *,
    clusters: Clusters = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help=f"One of: {', '.join(PRIVATE)}. The release's own if absent."
        ),
    ] = None,
    settings: Settings = None,
    out: OutFolder,
    force: Force = False,
) -> None:
    """Try another method or number of segments on a release. This spends no privacy."""
    with terminal.progress_bar():
        from privclust.cli.results import show_result
        from privclust.jobs.recluster import recluster_release

        result = recluster_release(
            release,
            out,
            method=method,
            clusters=clusters,
            settings=parse_settings(settings or ()),
            force=force,
        )
    show_result(result)
