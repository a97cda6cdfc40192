"""The list of commands."""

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
from privclust.cli.study import site, study

# Typer's tracebacks can show local variables, and ours hold people's rows.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(cluster)
app.command()(preview)
app.command()(recluster)
app.command()(merge)
app.command()(describe)
app.command()(rename)
app.command()(predict)
app.command()(rank)
app.command()(protect)
app.command()(analyze)
app.command()(rejoin)
app.command()(compare)
app.command()(schema)
app.command()(check)
app.add_typer(cloud, name="cloud")
app.add_typer(site, name="site")
app.add_typer(study, name="study")
app.add_typer(ledger, name="ledger")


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
