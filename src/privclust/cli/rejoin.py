"""`privclust rejoin`: an analyst's labels back on the original rows."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import Force, reads_table

if TYPE_CHECKING:
    from privclust.tables.options import ReadOptions


@reads_table
def rejoin(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder from `protect`.")],
    labels: Annotated[
        Path, typer.Argument(metavar="LABELS", help="The analyst's table of labels.")
    ],
    *,
    force: Force = False,
    reading: "ReadOptions",
) -> None:
    """Put an analyst's labels on the original rows, and show the segments in their own units."""
    with terminal.progress_bar() as progress:
        from privclust.cli.results import show_files
        from privclust.cli.segments import show_exact_segments
        from privclust.engines.threads import Threads
        from privclust.handover.rejoin import rejoin_labels

        result = rejoin_labels(
            folder, labels, reading=reading, force=force, engine=Threads(progress=progress)
        )
    show_exact_segments(result.segments, result.spans)
    terminal.say(f"Rows labelled: {result.rows:,}.")
    if result.by_nearest:
        terminal.say(f"Not in the copy, and so given the nearest centre: {result.by_nearest:,}.")
    if result.agreement is not None:
        terminal.say(
            "Each has the label of its nearest synthetic lines. On the copy itself, that rule "
            f"gives {result.agreement:.0%} of the lines the analyst's own label."
        )
    terminal.say()
    show_files((), result.confidential)
