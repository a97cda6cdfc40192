"""The commands, grouped by what a user wants to do."""

from collections.abc import Callable
from typing import Annotated

import typer

import privclust
from privclust.cli.analyze import analyze
from privclust.cli.check import check
from privclust.cli.cloud import cloud
from privclust.cli.cluster import cluster
from privclust.cli.compare import compare
from privclust.cli.describe import describe
from privclust.cli.ledger import ledger
from privclust.cli.predict import predict
from privclust.cli.preview import preview
from privclust.cli.protect import protect
from privclust.cli.rank import rank
from privclust.cli.recluster import merge, recluster
from privclust.cli.rejoin import rejoin
from privclust.cli.rename import rename
from privclust.cli.schema import schema
from privclust.cli.sql import sql
from privclust.cli.study import site, study

# Typer's tracebacks can show local variables, and ours hold people's rows.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Prepare a table": [schema, check],
    "Plan before you spend privacy": [preview, compare],
    "Find segments": [cluster],
    "Use a release": [predict, sql, describe, rename, recluster, merge],
    "Hand a copy to an analyst": [rank, protect, analyze, rejoin],
}
_SUBCOMMANDS = {
    "Work with other sites or a server": {"study": study, "site": site, "cloud": cloud},
    "Account for privacy": {"ledger": ledger},
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
for panel, groups in _SUBCOMMANDS.items():
    for name, group in groups.items():
        app.add_typer(group, name=name, rich_help_panel=panel)


def _show_version(asked: bool) -> None:
    if asked:
        print("privclust", privclust.__version__)
        raise typer.Exit


@app.callback()
def _privclust(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar="", callback=_show_version, is_eager=True, help="Show the version."
        ),
    ] = False,
) -> None:
    """Cluster tables about people without exposing them."""
