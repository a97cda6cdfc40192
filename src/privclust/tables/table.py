"""The one form in which every route sees a table."""

from dataclasses import dataclass

from privclust.arrays import Floats
from privclust.engines import Blocks
from privclust.tables.schema import Column


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    """The columns in use, in order, with what the schema declares about each."""

    blocks: Blocks[Floats]
    """float64 arrays of (rows, columns), in input order. A missing or unreadable cell is NaN."""

    inferred: tuple[str, ...] = ()
    """Each choice of layout or column kind that came from the data. The guarantee lists them."""

    notices: tuple[str, ...] = ()
    """Sentences for the holder alone. They may hold exact facts, so they are never released."""
