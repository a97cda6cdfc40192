"""`privclust describe`: a release and a table in, the same segments with new figures out."""

from typing import TYPE_CHECKING

from privclust.cli.options import (
    Delta,
    Epsilon,
    Follow,
    Force,
    LedgerPath,
    OutFolder,
    ReleasePath,
    Seed,
    TablePath,
    presents,
    reads_table,
    runs_anywhere,
    table_input,
    writes_labels,
)

if TYPE_CHECKING:
    from privclust.cli.options import OpenEngine
    from privclust.runs.inputs import LabelOptions
    from privclust.runs.views import Presentation
    from privclust.tables.options import ReadOptions


@reads_table
@runs_anywhere
@writes_labels
@presents
def describe(
    release: ReleasePath,
    table: TablePath,
    *,
    epsilon: Epsilon,
    delta: Delta = None,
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
    """Describe a release's segments on new columns or a new table. This spends more privacy."""
    with table_input(table, reading, open_engine) as given:
        from privclust.cli.results import show_result
        from privclust.curator.curator import Terms
        from privclust.runs.describe import describe_table

        terms = Terms.of(epsilon, delta, "describe", ledger, seed)
        result = describe_table(
            release, given, terms, out, labels=labels, follow=follow, force=force, shown=shown
        )
    show_result(result)
