"""`privclust protect`: a table in, a copy for an analyst out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import (
    Force,
    Keep,
    Label,
    OutFolder,
    Settings,
    TablePath,
    reads_table,
    split_names,
)
from privclust.jobs.methods import GROUPING, OBFUSCATING, make_protector
from privclust.jobs.parameters import parse_settings

if TYPE_CHECKING:
    from privclust.jobs.protect import Protected
    from privclust.tables.options import ReadOptions


@reads_table
def protect(
    table: TablePath,
    *,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help=f"With k-anonymity: {', '.join(GROUPING)}. "
            f"Obfuscation only, which a few known rows undo: {', '.join(OBFUSCATING)}.",
        ),
    ],
    group_size: Annotated[
        int | None,
        typer.Option(metavar="K", help="The k of k-anonymity: the smallest group. 5 if absent."),
    ] = None,
    label: Label = None,
    key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier copy's key, to protect a later batch."),
    ] = None,
    settings: Settings = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", help="A repeatable key, for tests. The copy is NOT protected."),
    ] = None,
    out: OutFolder,
    keep: Keep = None,
    force: Force = False,
    reading: "ReadOptions",
) -> None:
    """Make a protected copy of a table, for an outside analyst to cluster."""
    with terminal.progress_bar() as progress:
        from privclust.engines.threads import Threads
        from privclust.jobs.protect import protect_table

        estimator = make_protector(
            method,
            parse_settings(settings or ()),
            group_size=group_size,
            key=key,
            random_state=seed,
        )
        result = protect_table(
            table,
            method,
            estimator,
            out,
            reading=reading,
            label=label,
            keep=split_names(keep),
            force=force,
            engine=Threads(progress=progress),
            notify=terminal.show_notices,
        )
    _show(result)


def _show(result: "Protected") -> None:
    from privclust.cli.results import show_files, show_guarantee
    from privclust.tables.names import listed

    say = terminal.say
    kept, later = result.units - result.dropped, " `privclust rejoin` labels them too."
    say(
        f"The copy has {kept:,} of {result.units:,} {result.unit}. "
        f"Dropped: {result.dropped:,}.{later if result.dropped else ''}"
    )
    say(f"Columns used, {len(result.selected):,} of {result.columns:,}: {listed(result.selected)}.")
    for measure, loss in result.losses.items():
        say(f"Information lost, as {measure}: {loss:.3f} (0 is none).")
    say()
    show_guarantee(result.guarantee)
    say()
    show_files(result.shareable, result.confidential)
