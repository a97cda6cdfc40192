"""`privclust cloud serve` and `privclust cloud token`: the commands of a server's operator."""

from pathlib import Path
from typing import Annotated, Any

import typer

from privclust.cli.paths import output_path
from privclust.cli.terminal import say, show_notices
from privclust.errors import ParameterError

StorePath = Annotated[
    Path,
    typer.Option(
        metavar="DIR",
        parser=output_path,
        help="The folder of the server's tokens, tables and jobs.",
    ),
]
Port = Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")]
Host = Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")]
TlsCert = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A PEM certificate, to serve HTTPS.")
]
TlsKey = Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")]


def _count(help: str) -> Any:
    return typer.Option(metavar="N", min=1, help=help)


def serve(
    store: StorePath,
    port: Port = 8750,
    host: Host = "127.0.0.1",
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    workers: Annotated[int, _count("How many jobs run at once.")] = 2,
    max_table_mb: Annotated[int, _count("The largest ciphertext.")] = 16_000,
    max_request_mb: Annotated[int, _count("The largest request.")] = 2_000,
    max_stored_mb: Annotated[int, _count("What each token may store.")] = 64_000,
    max_queued_jobs: Annotated[int, _count("Each token's unfinished jobs.")] = 32,
) -> None:
    """Run a server that clusters ciphertext. It holds no key."""
    from privclust.cloud.api import Limits
    from privclust.cloud.server import run

    def ready(url: str, notices: list[str]) -> None:
        show_notices(notices)
        say(f"Serving on {url}")

    limits = Limits(
        table_bytes=max_table_mb * 10**6,
        request_bytes=max_request_mb * 10**6,
        stored_bytes=max_stored_mb * 10**6,
        queued_jobs=max_queued_jobs,
    )
    run.serve(
        store,
        host=host,
        port=port,
        workers=workers,
        limits=limits,
        certificate=tls_cert,
        key=tls_key,
        ready=ready,
    )


def token(
    store: StorePath,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Whose token it is.")] = None,
    revoke: Annotated[
        bool,
        typer.Option(
            "--revoke", metavar="", help="End NAME's token, and delete its tables and jobs."
        ),
    ] = False,
    show: Annotated[
        bool, typer.Option("--list", metavar="", help="List the tokens' names.")
    ] = False,
) -> None:
    """Print a new token, which is shown only once. Clients read it from PRIVCLUST_TOKEN."""
    from privclust.cloud.server import tokens
    from privclust.cloud.server.store import Store

    if show == (name is not None) or (show and revoke):
        raise ParameterError("Give a NAME, a NAME with --revoke, or --list alone.")
    if (show or revoke) and not store.is_dir():
        raise ParameterError(f"There is no store at {store}. Check --store.")
    if name is None:
        for holder, issued in tokens.issued(Store(store)):
            say(f"{issued[:10]}  {holder}")
    elif revoke:
        tokens.revoke(Store(store), name)
        say(f"Revoked the token of {name}, and deleted its tables and jobs.")
    else:
        print(tokens.issue(Store(store), name))  # never wrapped or styled
