"""`privclust site` and `privclust study`: several holders, one release."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import (
    Force,
    LedgerPath,
    OutFolder,
    TablePath,
    reads_table,
    writes_labels,
)
from privclust.cli.paths import output_path
from privclust.cli.remote import AllowHttp, CaFile, tell
from privclust.cli.serve import Host, Port, TlsCert, TlsKey

if TYPE_CHECKING:
    from privclust.runs.inputs import LabelOptions
    from privclust.tables.options import ReadOptions

StudyPath = Annotated[
    Path, typer.Argument(metavar="STUDY", help="The TOML file that all sites agreed on.")
]

site = typer.Typer(no_args_is_help=True, help="Take part in a study of several sites.")
study = typer.Typer(no_args_is_help=True, help="Coordinate a study of several sites.")


@site.command()
def key(
    out: Annotated[
        Path, typer.Option(metavar="FILE", parser=output_path, help="Where the secret key goes.")
    ],
) -> None:
    """Make this site's key, and print its public half for the study file."""
    from privclust.sites import SiteKey

    print(SiteKey.create(out).public)  # never wrapped or styled


@site.command()
@reads_table
@writes_labels
def join(
    study: StudyPath,
    table: TablePath,
    *,
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="This site's, in the study.")],
    key: Annotated[Path, typer.Option(metavar="FILE", help="This site's secret key.")],
    server: Annotated[str, typer.Option(metavar="URL", help="The coordinator.")],
    ledger: LedgerPath = None,
    allow_http: AllowHttp = False,
    ca_file: CaFile = None,
    out: OutFolder,
    labels: "LabelOptions",
    force: Force = False,
    reading: "ReadOptions",
) -> None:
    """Answer a study from this site's table. Run it again, with the same --out, to resume."""
    from privclust.cli.results import show_result
    from privclust.engines.threads import Threads
    from privclust.privacy.ledger import Ledger
    from privclust.runs.inputs import TableInput
    from privclust.sites import SiteKey, Study
    from privclust.sites.joining import Member, line_to
    from privclust.sites.runs import join_study

    line, charged = line_to(server, allow_http, ca_file), Ledger(ledger) if ledger else None
    member = Member(Study.load(study), name, SiteKey.load(key), line, charged, tell)
    given = TableInput(table, reading, Threads(), terminal.show_notices)
    result = join_study(given, member, out, labels=labels, force=force)
    show_result(result)


@study.command()
def run(
    study: StudyPath,
    *,
    port: Port = 8760,
    host: Host = "127.0.0.1",
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    out: OutFolder,
    force: Force = False,
) -> None:
    """Serve a study until every site has its release. Run it again to resume."""
    from privclust.cli.results import show_result
    from privclust.sites import Study
    from privclust.sites.runs import run_study

    address = {"host": host, "port": port, "tls_cert": tls_cert, "tls_key": tls_key}
    show_result(run_study(Study.load(study), out, force, tell=tell, **address))
