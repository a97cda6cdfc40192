"""`privclust sql`: a release in, a query that scores a database's table out."""

from pathlib import Path
from typing import Annotated

import typer

from privclust.cli import terminal
from privclust.cli.options import ReleasePath, further_tables


def sql(
    release: ReleasePath,
    *,
    dialect: Annotated[str, typer.Option(metavar="NAME", help="postgresql, sqlite or duckdb.")],
    table: Annotated[str, typer.Option(metavar="NAME", help="The main table or view.")],
    further: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="NAME=TABLE", help="A further table's name. Repeatable."),
    ] = None,
    key: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="To put beside the labels. The person's if absent."),
    ] = None,
    schema: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A later schema, to move the period.")
    ] = None,
) -> None:
    """Print a query that labels a database's table with a release. This spends no privacy."""
    from privclust.release import Release
    from privclust.schema.schema import Schema

    tables = further_tables(further, "NAME=TABLE, as in --with orders=sales.orders")
    loaded, later = Release.load(release), Schema.load(schema) if schema else None
    typer.echo(loaded.to_sql(dialect, table, tables, key=key, schema=later).encode())
    if not loaded.guarantee.shareable:
        terminal.show_notices(["The release is not private, and nor is this query."])
