"""`privclust compare`: what each method keeps of a table, and what it leaks."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import Bounds, Clusters, Force, OutFolder, TablePath, reads_table

if TYPE_CHECKING:
    from privclust.evaluate.compare.run import Compared
    from privclust.tables.options import ReadOptions

_OWN = {"table", "label", "clusters", "bounds", "rows", "repeats", "trials", "ckks", "out", "force"}
"""The parameters that do not say how to read the table."""


@reads_table
def compare(
    table: TablePath,
    *,
    context: typer.Context,
    label: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Classes to score against. Plain k-means if absent."),
    ] = None,
    clusters: Clusters = None,
    bounds: Bounds = None,
    rows: Annotated[int, typer.Option(metavar="N", help="The most rows to score on.")] = 2000,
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
        from privclust.runs.inputs import TableInput

        compared = compare_table(
            TableInput(table, reading, Threads(progress=progress), terminal.show_notices),
            out,
            typed=list(_reading_options(context)),
            bounds=bounds or (),
            label=label,
            clusters=clusters,
            effort=Effort(rows, repeats, trials, ckks),
            force=force,
            progress=progress,
        )
    _show(compared)
    show_files((), compared.files)


def _reading_options(context: typer.Context) -> Iterator[str]:
    """As they were given, for the commands that the advice prints."""
    for option in context.command.params:
        given = context.params.get(option.name or "")
        if option.name in _OWN or given is None or given is False:
            continue
        for value in given if isinstance(given, list | tuple) else [given]:
            yield from [option.opts[0]] if value is True else [option.opts[0], str(value)]


def _show(compared: "Compared") -> None:
    from privclust.evaluate.compare.advice import DOING_WELL
    from privclust.evaluate.compare.page import FAMILIES, OUTSIDE, reasons

    comparison = compared.comparison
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
    for purpose, (words, command) in compared.advice.items():
        terminal.show_bullet(f"{purpose}: {words}")
        if command:  # on one line, so that it can be copied
            terminal.stdout.print(terminal.plain(f"    {command}", "bold"), soft_wrap=True)
    terminal.say(DOING_WELL, "dim")
    terminal.say()
    terminal.say(OUTSIDE, "bold red")
