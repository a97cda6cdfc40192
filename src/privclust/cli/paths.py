"""No URL is taken for a path, which would turn `s3://bucket/labels.csv` into a local folder."""

from pathlib import Path

import typer


def output_path(given: str | Path) -> Path:
    """The `parser` of every path that a command writes to."""
    from privclust.support.names import is_url

    if is_url(given):  # which is not repeated, as it may hold a password
        raise typer.BadParameter("Give a path on this machine, and not a URL.")
    return Path(given)
