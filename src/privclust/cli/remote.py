"""`privclust cloud upload`, `jobs` and `delete`: look after what a server holds."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import terminal
from privclust.cli.terminal import say
from privclust.errors import ParameterError

if TYPE_CHECKING:
    from privclust.cloud.client import Client

Ciphertext = Annotated[Path, typer.Argument(metavar="FILE", help="An encrypted table.")]
Server = Annotated[
    str, typer.Option(metavar="URL", help="The server. Its token is read from PRIVCLUST_TOKEN.")
]
AllowHttp = Annotated[
    bool, typer.Option("--allow-http", metavar="", help="Allow plain HTTP to another machine.")
]
CaFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A certificate to trust the server by.")
]


def connect(server: str, allow_http: bool, ca_file: Path | None) -> "Client":
    from privclust.cloud.client import Client

    return Client(server, allow_http=allow_http, ca_file=ca_file)


def tell(sentence: str) -> None:
    say(sentence, console=terminal.stderr)


def upload(
    file: Ciphertext, server: Server, allow_http: AllowHttp = False, ca_file: CaFile = None
) -> None:
    """Send an encrypted table to a server, unless it is there already."""
    from privclust.cloud import outsourcing
    from privclust.cloud.package import Package

    with connect(server, allow_http, ca_file) as client, terminal.progress_bar() as progress:
        digest = Package.open(file, "ciphertext").digest
        outsourcing.upload(client, file, digest, outsourcing.Observer(tell, progress))
    say(f"The server holds table {digest}")


def jobs(
    server: Server,
    cancel: Annotated[str | None, typer.Option(metavar="ID", help="Stop this job.")] = None,
    forget: Annotated[
        str | None, typer.Option(metavar="ID", help="Remove this job and its answer.")
    ] = None,
    allow_http: AllowHttp = False,
    ca_file: CaFile = None,
) -> None:
    """List your tables and jobs on a server, or cancel a job."""
    from privclust.cloud.outsourcing import in_bytes

    with connect(server, allow_http, ca_file) as client:
        if cancel is not None:
            client.cancel(cancel)
        if forget is not None:
            client.forget(forget)
        tables, listed = client.tables(), client.jobs()
    if not tables:
        say("The server holds nothing under this token.")
    for table in tables:
        say(f"Table {table.digest}  {table.scheme}, {in_bytes(table.size)}", "bold")
        for job in (job for job in listed if job.table == table.digest):
            state = f"running, {job.progress:.0%}" if job.state == "running" else job.state
            when = f"{job.submitted:%Y-%m-%d %H:%M %Z}"
            say(f"  Job {job.id}  {when}  {state}  {job.error or ''}".rstrip())


def delete(
    table: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="The encrypted table, or its id from `jobs`."),
    ] = None,
    *,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Or else, its key.")] = None,
    server: Server,
    allow_http: AllowHttp = False,
    ca_file: CaFile = None,
) -> None:
    """Remove a table and its jobs from a server. Your own files stay."""
    from privclust.cloud.keys import Key
    from privclust.cloud.package import Package

    digests = set() if key is None else {Key.load(key).digest}
    if table is not None:
        is_id = re.fullmatch("[0-9a-f]{64}", table)
        digests.add(table if is_id else Package.open(Path(table), "ciphertext").digest)
    if len(digests) != 1:
        raise ParameterError("Name one table to delete: by its FILE, its id, or its --key.")
    with connect(server, allow_http, ca_file) as client:
        client.delete(digest := digests.pop())
    say(f"Deleted table {digest} and its jobs from the server.")
