"""`privclust cluster`: a table in, segments out."""

from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli.options import (
    Bounds,
    Clusters,
    Delta,
    Epsilon,
    Follow,
    Force,
    LedgerPath,
    OutFolder,
    Rules,
    Seed,
    Settings,
    TablePath,
    presents,
    reads_table,
    runs_anywhere,
    table_input,
    writes_labels,
)
from privclust.runs.parameters import parse_settings
from privclust.runs.registry import AUTOMATIC, PERTURBING, PRIVATE

if TYPE_CHECKING:
    from privclust.cli.options import OpenEngine
    from privclust.runs.inputs import LabelOptions
    from privclust.runs.views import Presentation
    from privclust.tables.options import ReadOptions


@reads_table
@runs_anywhere
@writes_labels
@presents
def cluster(
    table: TablePath,
    *,
    epsilon: Epsilon,
    clusters: Clusters = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help=f"With differential privacy: {', '.join(PRIVATE)}; {AUTOMATIC} is mixture "
            "for categories and flags, and otherwise kmeans. "
            f"Perturbation only, NOT for publishing: {', '.join(PERTURBING)}.",
        ),
    ] = AUTOMATIC,
    rules: Rules = None,
    settings: Settings = None,
    delta: Delta = None,
    bounds: Bounds = None,
    ledger: LedgerPath = None,
    seed: Seed = None,
    follow: Follow = None,
    out: OutFolder,
    labels: "LabelOptions",
    shown: "Presentation",
    force: Force = False,
    reading: "ReadOptions",
    open_engine: "OpenEngine",
) -> None:
    """Find segments in a table, with differential privacy by default."""
    with table_input(table, reading, open_engine) as given:
        from privclust.cli.results import show_result
        from privclust.runs.bounds import parse_bounds
        from privclust.runs.cluster import cluster_table
        from privclust.runs.methods import make_fitter
        from privclust.runs.recluster import release_to_follow

        chosen = make_fitter(
            method,
            parse_settings(settings or ()),
            n_clusters=clusters,
            rules=rules,
            epsilon=epsilon,
            delta=delta,
            ledger=ledger,
            random_state=seed,
            follow=release_to_follow(follow, out),
        )
        if clusters and not follow:
            shown.check_reference(range(clusters))
        declared = parse_bounds(bounds or ())
        result = cluster_table(
            given, chosen, out, bounds=declared, labels=labels, force=force, shown=shown
        )
    show_result(result)
