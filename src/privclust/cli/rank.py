"""`privclust rank`: which columns tell most."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import OUTPUT_PANEL, Force, Label, TablePath, reads_table
from privclust.cli.paths import output_path

if TYPE_CHECKING:
    from privclust.tables.options import ReadOptions


@reads_table
def rank(
    table: TablePath,
    *,
    label: Label = None,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            parser=output_path,
            help="Draw them, as HTML.",
            rich_help_panel=OUTPUT_PANEL,
        ),
    ] = None,
    force: Force = False,
    reading: "ReadOptions",
) -> None:
    """Rank a table's columns by symmetric uncertainty, PCA and LDA. The result is confidential."""
    with terminal.progress_bar() as progress:
        from privclust.cli.results import show_files
        from privclust.cli.segments import show_table
        from privclust.engines.threads import Threads
        from privclust.handover.rank import rank_table
        from privclust.support.html import shortened

        ranking = rank_table(
            table,
            reading=reading,
            label=label,
            plot=plot,
            force=force,
            engine=Threads(progress=progress),
            notify=terminal.show_notices,
        )
    strips = [["column", *(shortened(name, 32) for name in ranking.columns)]]
    for measure, *scores in zip(ranking.measures, *ranking.columns.values(), strict=True):
        strips.append([measure, *(f"{score.value:.3f} ({score.rank})" for score in scores)])
    show_table(strips)
    terminal.say(ranking.legend, "dim")
    terminal.say("These scores are exact, and so confidential.", "bold red")
    show_files((), [plot] if plot else [])
