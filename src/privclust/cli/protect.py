"""`privclust protect`: a table in, a copy for an analyst out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from privclust.cli import terminal
from privclust.cli.options import (
    OUTPUT_PANEL,
    Bounds,
    Delta,
    Force,
    Keep,
    Label,
    LedgerPath,
    OutFolder,
    Settings,
    TablePath,
    reads_table,
    runs_anywhere,
    split_names,
    table_input,
)
from privclust.errors import ParameterError
from privclust.runs.parameters import parse_settings
from privclust.runs.registry import GROUPING, OBFUSCATING, SYNTHETIC

if TYPE_CHECKING:
    from privclust.cli.options import OpenEngine
    from privclust.handover.protect import Protected
    from privclust.handover.synthesize import Synthesized
    from privclust.tables.options import ReadOptions


@reads_table
@runs_anywhere
def protect(
    table: TablePath,
    *,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help=f"With differential privacy, and the first choice: {SYNTHETIC}. "
            f"With k-anonymity: {', '.join(GROUPING)}. "
            f"Obfuscation only, which a few known rows undo: {', '.join(OBFUSCATING)}.",
        ),
    ],
    epsilon: Annotated[
        float | None,
        typer.Option(metavar="E", help="A synthetic copy's privacy budget; 1 is usual."),
    ] = None,
    delta: Delta = None,
    bounds: Bounds = None,
    ledger: LedgerPath = None,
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
        typer.Option(metavar="N", help="A repeatable run, for tests. The copy is NOT protected."),
    ] = None,
    out: OutFolder,
    keep: Keep = None,
    copy_only: Annotated[
        bool,
        typer.Option(
            "--copy-only",
            metavar="",
            help="For synthetic, skip your page and the way back, which load the whole table.",
            rich_help_panel=OUTPUT_PANEL,
        ),
    ] = False,
    force: Force = False,
    reading: "ReadOptions",
    open_engine: "OpenEngine",
) -> None:
    """Make a protected copy of a table, for an outside analyst to cluster."""
    from privclust.cli.results import show_files, show_guarantee
    from privclust.handover.protect import protect_table
    from privclust.handover.synthesize import synthesize_table
    from privclust.runs.bounds import parse_bounds
    from privclust.runs.methods import make_protector

    estimator = make_protector(
        method,
        parse_settings(settings or ()),
        epsilon=epsilon,
        delta=delta,
        ledger=ledger,
        group_size=group_size,
        key=key,
        random_state=seed,
    )
    with table_input(table, reading, open_engine) as given:
        shared: dict[str, Any] = {"label": label, "keep": split_names(keep), "force": force}
        result: Protected | Synthesized
        if method == SYNTHETIC:
            declared = parse_bounds(bounds or ())
            result = synthesize_table(
                given, estimator, out, bounds=declared, way_back=not copy_only, **shared
            )
            lines = _of_synthetic(result)
        elif bounds or copy_only or given.engine.remote:
            raise ParameterError(
                f"--bounds, --copy-only and --scheduler are for --method {SYNTHETIC} alone. Drop "
                "them. A schema can declare bounds for any method."
            )
        else:
            result = protect_table(given, method, estimator, out, **shared)
            lines = _of_protected(result)
    for line in (*lines, ""):
        terminal.say(line)
    show_guarantee(estimator.guarantee_)
    terminal.say()
    show_files(result.shareable, result.confidential)


def _of_synthetic(result: "Synthesized") -> list[str]:
    from privclust.support.html import counted
    from privclust.support.names import listed

    model = result.model
    parts = counted(len(model.population_.sizes), "part")
    return [
        f"The copy has {counted(model.n_lines_, 'made-up line')}, drawn from {parts} of the table.",
        f"Its columns, {len(model.columns_):,} in all: {listed(list(model.columns_))}.",
        *(f"Note: {note}" for note in model.notes_),
    ]


def _of_protected(result: "Protected") -> list[str]:
    from privclust.support.names import listed

    kept, later = result.units - result.dropped, " `privclust rejoin` labels them too."
    return [
        f"The copy has {kept:,} of {result.units:,} {result.unit}. "
        f"Dropped: {result.dropped:,}.{later if result.dropped else ''}",
        f"Columns used, {len(result.selected):,} of {result.columns:,}: {listed(result.selected)}.",
        *(
            f"Information lost, as {of}: {loss:.3f} (0 is none)."
            for of, loss in result.losses.items()
        ),
    ]
