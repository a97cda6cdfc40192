"""`privclust describe`: a release and a table in, the same segments with new figures out."""

from typing import TYPE_CHECKING

from privclust.cli import terminal
from privclust.cli.options import (
    Delta,
    Epsilon,
    Follow,
    Force,
    Keep,
    LedgerPath,
    NoLabels,
    OutFolder,
    PerPerson,
    ReleasePath,
    Seed,
    TablePath,
    reads_table,
    runs_anywhere,
    split_names,
)

if TYPE_CHECKING:
    from privclust.cli.options import OpenEngine
    from privclust.tables.options import ReadOptions


@reads_table
@runs_anywhere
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
    keep: Keep = None,
    per_person: PerPerson = False,
    no_labels: NoLabels = False,
    force: Force = False,
    reading: "ReadOptions",
    open_engine: "OpenEngine",
) -> None:
    """Describe a release's segments on new columns or a new table. This spends more privacy."""
    with terminal.progress_bar() as progress, open_engine(progress) as engine:
        from privclust.cli.results import show_result
        from privclust.curator.curator import Terms
        from privclust.runs.describe import describe_table

        result = describe_table(
            release,
            table,
            Terms.of(epsilon, delta, "describe", ledger, seed),
            out,
            reading=reading,
            keep=split_names(keep),
            labels=not no_labels,
            per_person=per_person,
            follow=follow,
            force=force,
            engine=engine,
            notify=terminal.show_notices,
        )
    show_result(result)
