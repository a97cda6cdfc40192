"""`privclust schema`: a table in, a draft of its schema out."""

from typing import TYPE_CHECKING

import typer

from privclust.cli import terminal
from privclust.cli.options import TablePath, reads_table

if TYPE_CHECKING:
    from privclust.tables.options import ReadOptions


@reads_table
def schema(table: TablePath, *, reading: "ReadOptions") -> None:
    """Print a draft schema with a table's layout and columns, and none of its values."""
    with terminal.progress_bar() as progress:
        from privclust.engines.threads import Threads
        from privclust.tables.drafting.draft import draft_schema

        draft = draft_schema(
            table, reading=reading, engine=Threads(progress=progress), notify=terminal.show_notices
        )
    # Bytes, since TOML is UTF-8 whatever the terminal's encoding. The draft escapes its names.
    typer.echo(draft.encode(), nl=False)
