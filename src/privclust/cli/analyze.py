"""`privclust analyze`: the analyst's side, from a protected copy to labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import Force, OutTable, Settings, reads_table
from privclust.runs.parameters import parse_settings

if TYPE_CHECKING:
    from privclust.tables.options import ReadOptions


@reads_table
def analyze(
    copy: Annotated[
        Path, typer.Argument(metavar="COPY", help="A protected.csv from `protect`, or its folder.")
    ],
    *,
    clusters: Annotated[
        int, typer.Option("-k", "--clusters", metavar="K", help="How many segments.")
    ],
    settings: Settings = None,
    out: OutTable,
    force: Force = False,
    reading: "ReadOptions",
) -> None:
    """Cluster a protected copy by density-seeded k-means. This needs no key."""
    with terminal.progress_bar() as progress:
        from privclust.cli.segments import show_table
        from privclust.engines.threads import Threads
        from privclust.handover.analyze import analyze_copy
        from privclust.runs.methods import make_analyzer

        estimator = make_analyzer(parse_settings(settings or ()), n_clusters=clusters)
        sizes = analyze_copy(
            copy,
            estimator,
            out,
            reading=reading,
            force=force,
            engine=Threads(progress=progress),
            notify=terminal.show_notices,
        )
    show_table([["segment", *map(str, range(len(sizes)))], ["size", *map("{:,}".format, sizes)]])
    terminal.say("Send to the table's holder, for `privclust rejoin`:", "bold")
    terminal.say(f"  {out}")
