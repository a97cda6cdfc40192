"""Messages advise the command line's options, which are the main table's. Others need a schema."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from privclust.errors import TableError
from privclust.schema.schema import Layout

_OPTION = re.compile(
    rf"(?<!\S)--(table|{'|'.join(Layout.model_fields)})\b"
    r"(?: ([0-9]+\b|[.,](?= |$)|(?:comma|semicolon|tab|bar|space|none)\b))?"
)


def reworded(message: str, further: str | None) -> str:
    """For this further table, or with None for a main table that Python's user names by its path.

    >>> reworded("Give --header 0, or choose with --table.", "visits")
    'Give `header = 0` under [tables.visits.layout], or choose with `name` under [tables.visits].'
    """

    def setting(option: re.Match[str]) -> str:
        key, value = option.groups()
        if key == "table":
            in_python = "the command line's --table, or read it into a data frame"
            return in_python if further is None else f"`name` under [tables.{further}]"
        if value:
            key += f" = {value}" if value.isdigit() else f' = "{value}"'
        layout = "in the schema's layout" if further is None else f"under [tables.{further}.layout]"
        return f"`{key}` {layout}"

    return _OPTION.sub(setting, message)


@contextmanager
def advising(further: str | None) -> Iterator[None]:
    try:
        yield
    except TableError as error:
        error.args = (reworded(str(error), further),)
        raise
