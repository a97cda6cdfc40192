"""`privclust rename`: a release in, the same segments under other names or numbers out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import OUTPUT_PANEL, Follow, Force, ReleasePath, presents
from privclust.cli.paths import output_path

if TYPE_CHECKING:
    from privclust.runs.views import Presentation


@presents
def rename(
    release: ReleasePath,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="NUMBER=NAME...", help='Such as 0="Young and well".'),
    ] = None,
    *,
    follow: Follow = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            parser=output_path,
            help="A new folder. If absent, the release and its report are rewritten in place.",
            rich_help_panel=OUTPUT_PANEL,
        ),
    ] = None,
    force: Force = False,
    shown: "Presentation",
) -> None:
    """Name or renumber a release's segments, or change its reference. This spends no privacy."""
    from privclust.cli.results import show_result
    from privclust.runs.rename import rename_release

    show_result(
        rename_release(release, names or (), follow=follow, out=out, force=force, shown=shown)
    )
    if follow:
        terminal.show_notices(["The numbers may have changed. `privclust predict` labels by them."])
    elif not out and (names or shown.reference is not None):
        terminal.show_notices(["release.json has a new SHA-256, so sign the new report."])
