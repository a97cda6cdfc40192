"""`privclust preview`: what each budget would buy, before any is spent."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import (
    OUTPUT_PANEL,
    Bounds,
    Clusters,
    Force,
    Settings,
    reads_table,
    split_names,
)
from privclust.cli.paths import output_path
from privclust.runs.parameters import parse_settings
from privclust.runs.registry import AUTOMATIC, PRIVATE

if TYPE_CHECKING:
    from privclust.evaluate.preview.command import Wanted
    from privclust.evaluate.preview.result import Preview
    from privclust.tables.options import ReadOptions

MOST_FIGURES = 30


@reads_table
def preview(
    *,
    people: Annotated[
        int | None,
        typer.Option(metavar="N", help="About how many the real table has. Give a round number."),
    ] = None,
    clusters: Clusters = None,
    like: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE",
            help="A PUBLIC OR SYNTHETIC table to draw rows from. Nothing protects it.",
        ),
    ] = None,
    precision: Annotated[
        str,
        typer.Option(
            metavar="P", help="The ± wanted: a share of the range, or a column's, as in age=1.5."
        ),
    ] = "2%",
    epsilon: Annotated[
        list[str] | None, typer.Option(metavar="E,F", help="The budgets to try, if not the usual.")
    ] = None,
    delta: Annotated[
        float | None,
        typer.Option(metavar="D", help="The budget's δ: 0 for pure ε; 1e-6 if absent."),
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help=f"One of {', '.join(PRIVATE)}.")
    ] = AUTOMATIC,
    settings: Settings = None,
    bounds: Bounds = None,
    runs: Annotated[int, typer.Option(metavar="N", help="Runs for each figure.")] = 20,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the rows and the noise.")] = 0,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            parser=output_path,
            help="Draw it, as .png, .svg or .pdf.",
            rich_help_panel=OUTPUT_PANEL,
        ),
    ] = None,
    force: Force = False,
    reading: "ReadOptions",
) -> None:
    """Show what each ε would buy, from a --schema. It reads no private table and spends nothing."""
    with terminal.progress_bar() as progress:
        from privclust.evaluate.preview.command import (
            parse_epsilons,
            parse_precision,
            preview_files,
        )
        from privclust.evaluate.preview.plan import PreviewPlan
        from privclust.runs.bounds import parse_bounds

        wanted, epsilons = parse_precision(precision), parse_epsilons(split_names(epsilon))
        parameters = parse_settings(settings or ())
        found = preview_files(
            PreviewPlan.checked(method, parameters, clusters, delta, epsilons, runs, seed),
            like,
            people=people,
            reading=reading,
            bounds=parse_bounds(bounds or ()),
            wanted=wanted,
            plot=plot,
            force=force,
            progress=progress,
            notify=terminal.show_notices,
        )
    _show(found, wanted)
    if plot:
        terminal.say(f"The plot is in {plot}.")


def _show(found: "Preview", wanted: "Wanted") -> None:
    from privclust.cli.segments import show_table
    from privclust.evaluate.preview.text import MEANING, PUBLIC_ONLY, by_column, overview

    terminal.say(f"Preview of {found.title}\n", "bold")
    show_table(overview(found.lines))
    strips = by_column(found.lines, found.recommend(*wanted) or found.lines[-1].epsilon)
    show_table([strip[: 1 + MOST_FIGURES] for strip in strips])
    if (count := len(strips[0]) - 1) > MOST_FIGURES:
        terminal.say(f"These are the first {MOST_FIGURES} of {count:,} figures.", "dim")
    terminal.say(f"{MEANING}\n", "dim")
    for note in found.notes:
        terminal.say(f"Note: {note}", "bold red" if note == PUBLIC_ONLY else "yellow")
    terminal.say(f"\n{found.advise(*wanted)}", "bold")
