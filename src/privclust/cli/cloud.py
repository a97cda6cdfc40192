"""`privclust cloud`: have a server cluster a table that it gets only in encrypted form."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privclust.cli import remote, terminal
from privclust.cli.options import (
    OUTPUT_PANEL,
    Force,
    Keep,
    OutFolder,
    OutTable,
    Settings,
    TablePath,
    reads_table,
    split_names,
)
from privclust.cli.paths import output_path
from privclust.cli.remote import AllowHttp, CaFile, Ciphertext, connect, tell
from privclust.cli.serve import serve, token
from privclust.cli.terminal import say
from privclust.runs.parameters import parse_settings

if TYPE_CHECKING:
    from privclust.tables.options import ReadOptions

KeyPath = Annotated[Path, typer.Option(metavar="FILE", help="The table's key.")]
AnyServer = Annotated[
    str | None, typer.Option(metavar="URL", help="Without one, the work is done here.")
]
OutFile = Annotated[
    Path,
    typer.Option(
        metavar="FILE", parser=output_path, help="The file to write.", rich_help_panel=OUTPUT_PANEL
    ),
]


@reads_table
def encrypt(
    table: TablePath,
    *,
    key: Annotated[
        Path, typer.Option(metavar="FILE", parser=output_path, help="Where to write the new key.")
    ],
    scheme: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="ckks (encryption; k-means), or ppcm (obfuscation only)."
        ),
    ] = None,
    no_scale: Annotated[
        bool, typer.Option("--no-scale", metavar="", help="Cluster in the columns' own units.")
    ] = False,
    settings: Settings = None,
    out: OutFile,
    keep: Keep = None,
    force: Force = False,
    reading: "ReadOptions",
) -> None:
    """Encrypt a table under a new key, and say what a server can learn from it."""
    with terminal.progress_bar() as progress:
        from privclust.cli.results import show_files, show_guarantee
        from privclust.cloud.outsourcing import in_bytes
        from privclust.cloud.runs import encrypt_file
        from privclust.engines.threads import Threads
        from privclust.support.names import listed

        made = encrypt_file(
            table,
            key,
            out,
            scheme=scheme,
            scale=not no_scale,
            settings=parse_settings(settings or ()),
            reading=reading,
            keep=split_names(keep),
            force=force,
            engine=Threads(progress=progress),
            notify=terminal.show_notices,
        )
    units = "rows" if made.facts.declared.person is None else "people"
    say(f"Encrypted {made.facts.units:,} {units} with {made.scheme}: {listed(made.columns)}.")
    say()
    show_guarantee(made.side.GUARANTEE)
    say()
    say("For the server, under this guarantee:", "bold")
    say(f"  {out} ({in_bytes(out.stat().st_size)})")
    show_files([], [key])
    say("Back the key up: you cannot decrypt the table or a result without it.")


def cluster(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="The encrypted table, unless the server has it."),
    ] = None,
    *,
    key: KeyPath,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="kmeans, hierarchical, dbscan, or all.")
    ] = "kmeans",
    clusters: Annotated[
        int | None, typer.Option("-k", "--clusters", metavar="K", help="How many segments.")
    ] = None,
    settings: Settings = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seeds k-means' start.")] = None,
    server: AnyServer = None,
    allow_http: AllowHttp = False,
    ca_file: CaFile = None,
    no_wait: Annotated[
        bool,
        typer.Option("--no-wait", metavar="", help="Leave the job; the same command collects it."),
    ] = False,
    out: OutFolder,
    force: Force = False,
) -> None:
    """Cluster an encrypted table, uploading it if need be, and decrypt the result."""
    from privclust.cli.results import show_clusters, show_files, show_guarantee
    from privclust.cloud.outsourcing import Observer, PendingError
    from privclust.cloud.runs import cluster_ciphertext

    connection = nullcontext() if server is None else connect(server, allow_http, ca_file)
    try:
        with connection as client, terminal.progress_bar() as progress:
            result = cluster_ciphertext(
                file,
                key,
                out,
                method=method,
                flags={"n_clusters": clusters, "random_state": seed},
                settings=parse_settings(settings or ()),
                client=client,
                wait=not no_wait,
                force=force,
                observer=Observer(tell, progress),
            )
    except PendingError as pending:
        for job in pending.jobs:
            say(f"Left on the server: job {job}")
        say("Run the same command again to collect the result.")
        return
    for name, found in result.segments.items():
        say(name, "bold")
        if found.release:
            convergence = (found.iterations, found.converged) if found.iterations else None
            show_clusters(found.release, convergence)
        else:
            say("".join(f"Note: {note}\n" for note in found.notes), "yellow")
    show_guarantee(result.guarantee)
    say()
    show_files([], result.files)


@reads_table
def neighbours(
    file: Ciphertext,
    queries: Annotated[
        str, typer.Argument(metavar="QUERIES", help="A table of points, with the same columns.")
    ],
    *,
    key: KeyPath,
    k: Annotated[
        int | None, typer.Option("-k", metavar="K", help="Find each query's K nearest rows.")
    ] = None,
    radius: Annotated[
        float | None,
        typer.Option(metavar="R", help="Or all within R. A column's range is 1, if it was scaled."),
    ] = None,
    server: AnyServer = None,
    allow_http: AllowHttp = False,
    ca_file: CaFile = None,
    out: OutTable,
    force: Force = False,
    reading: "ReadOptions",
) -> None:
    """Find the rows of a PPCM table that are nearest to some points."""
    from privclust.cli.results import show_files, show_guarantee
    from privclust.cloud.outsourcing import Observer
    from privclust.cloud.runs import search_ciphertext
    from privclust.cloud.schemes import owner_side

    connection = nullcontext() if server is None else connect(server, allow_http, ca_file)
    with connection as client, terminal.progress_bar() as progress:
        found = search_ciphertext(
            file,
            queries,
            key,
            out,
            k=k,
            radius=radius,
            reading=reading,
            client=client,
            force=force,
            observer=Observer(tell, progress),
            notify=terminal.show_notices,
        )
    say(f"Neighbours found: {len(found):,}. Queries with any: {found['query'].n_unique():,}.")
    say()
    show_guarantee(owner_side("ppcm").GUARANTEE)
    say()
    show_files([], [out])


def decrypt(file: Ciphertext, *, key: KeyPath, out: OutTable, force: Force = False) -> None:
    """Turn an encrypted table back into a CSV, Parquet or Excel file."""
    from privclust.cli.results import show_files
    from privclust.cloud.runs import decrypt_file

    decrypt_file(file, key, out, force=force, notify=terminal.show_notices)
    show_files([], [out])


cloud = typer.Typer(no_args_is_help=True, help="Have a server cluster an encrypted table.")
for command in (encrypt, remote.upload, cluster, neighbours, remote.jobs, decrypt, remote.delete):
    cloud.command(rich_help_panel="For the table's owner")(command)
for command in (serve, token):
    cloud.command(rich_help_panel="For the server's operator")(command)
