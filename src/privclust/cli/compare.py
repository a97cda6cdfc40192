"""`privclust compare`: what each method keeps of a table, and what it leaks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import Clusters, Force, OutFolder, TablePath, reads_table

if TYPE_CHECKING:
    from privclust.evaluate.compare.comparison import Comparison
    from privclust.tables.options import ReadOptions


@reads_table
def compare(
    table: TablePath,
    *,
    label: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Classes to score against. Plain k-means if absent."),
    ] = None,
    clusters: Clusters = None,
    rows: Annotated[int, typer.Option(metavar="N", help="Sample a larger table to this.")] = 2000,
    repeats: Annotated[int, typer.Option(metavar="N", help="Runs at each setting.")] = 5,
    trials: Annotated[
        int, typer.Option(metavar="N", help="Trials of the membership test; 0 for none.")
    ] = 100,
    ckks: Annotated[
        bool, typer.Option("--ckks", metavar="", help="Run CKKS too. It takes minutes.")
    ] = False,
    out: OutFolder = Path("comparison"),
    force: Force = False,
    reading: "ReadOptions",
) -> None:
    """Measure what each method keeps of a table and what it leaks. The result is confidential."""
    with terminal.progress_bar() as progress:
        from privclust.cli.results import show_files
        from privclust.engines.threads import Threads
        from privclust.evaluate.compare.run import Effort, compare_table

        comparison, files = compare_table(
            table,
            out,
            reading=reading,
            label=label,
            clusters=clusters,
            effort=Effort(rows, repeats, trials, ckks),
            force=force,
            engine=Threads(progress=progress),
            progress=progress,
            notify=terminal.show_notices,
        )
    _show(comparison)
    show_files((), files)


def _show(comparison: "Comparison") -> None:
    from privclust.evaluate.compare.advice import advise
    from privclust.evaluate.compare.page import FAMILIES, OUTSIDE, reasons

    for family, heading in FAMILIES.items():
        if entries := comparison.ranked(family):
            terminal.say(heading, "bold")
        for entry in entries:
            name = f"{entry.method.name} {entry.label}"
            leak = f"  {entry.leak.measure}: {entry.leak.value:.2f}" if entry.leak else ""
            terminal.say(f"  {name:<21}ARI {entry.ari:5.2f}{leak}")
    for reason in reasons(comparison):
        terminal.say(f"Not run, {reason}", "yellow")
    terminal.say()
    for purpose, advice in advise(comparison).items():
        terminal.show_bullet(f"{purpose}: {advice}")
    terminal.say()
    terminal.say(OUTSIDE, "bold red")
