"""`privclust cluster`: a table in, segments out."""

from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import (
    Bounds,
    Clusters,
    Delta,
    Epsilon,
    Follow,
    Force,
    Keep,
    LedgerPath,
    NoLabels,
    OutFolder,
    PerPerson,
    Seed,
    Settings,
    TablePath,
    reads_table,
    runs_anywhere,
    split_names,
)
from privclust.runs.parameters import parse_settings
from privclust.runs.registry import DEFAULT_METHOD, PERTURBING, PRIVATE

if TYPE_CHECKING:
    from privclust.cli.options import OpenEngine
    from privclust.tables.options import ReadOptions


@reads_table
@runs_anywhere
def cluster(
    table: TablePath,
    *,
    epsilon: Epsilon,
    clusters: Clusters = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help=f"With differential privacy: {', '.join(PRIVATE)}. "
            f"Perturbation only, NOT for publishing: {', '.join(PERTURBING)}.",
        ),
    ] = DEFAULT_METHOD,
    settings: Settings = None,
    delta: Delta = None,
    bounds: Bounds = None,
    ledger: LedgerPath = None,
    seed: Seed = None,
    follow: Follow = None,
    out: OutFolder,
    keep: Keep = None,
    per_person: PerPerson = False,
    no_labels: NoLabels = False,
    force: Force = False,
    reading: "ReadOptions",
    open_engine: "OpenEngine",
) -> None:
    """Find segments in a table, with differential privacy by default."""
    with terminal.progress_bar() as progress, open_engine(progress) as engine:
        from privclust.cli.results import show_result
        from privclust.runs.bounds import parse_bounds
        from privclust.runs.cluster import cluster_table
        from privclust.runs.methods import make_fitter
        from privclust.runs.recluster import release_to_follow

        chosen = make_fitter(
            method,
            parse_settings(settings or ()),
            n_clusters=clusters,
            epsilon=epsilon,
            delta=delta,
            ledger=ledger,
            random_state=seed,
            follow=release_to_follow(follow, out),
        )
        result = cluster_table(
            table,
            chosen,
            out,
            reading=reading,
            bounds=parse_bounds(bounds or ()),
            keep=split_names(keep),
            labels=not no_labels,
            per_person=per_person,
            force=force,
            engine=engine,
            notify=terminal.show_notices,
        )
    show_result(result)
