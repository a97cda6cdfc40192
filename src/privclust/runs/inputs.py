"""What a command is told about its table, and about the labels that it writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from privclust.engines import Engine
from privclust.errors import ParameterError
from privclust.schema.schema import Schema
from privclust.support.progress import Notify
from privclust.tables.options import ReadOptions, Use
from privclust.tables.read import TableFile, open_table


@dataclass(frozen=True)
class TableInput:
    """A table that is not yet opened, and where the notices about it go."""

    source: str | Path
    reading: ReadOptions
    engine: Engine
    notify: Notify

    def open(self, *also: str | None, saved: Schema | None = None) -> TableFile:
        """To read the columns that the options or a `saved` schema choose, and `also` these."""
        use = Use(list(filter(None, also)), saved)
        return open_table(self.source, self.reading, self.engine, use)


@dataclass(frozen=True)
class LabelOptions:
    keep: Sequence[str] = ()
    """The table's columns to write beside the labels."""
    per_person: bool = False
    skip: bool = False

    def __post_init__(self) -> None:
        if self.skip and self.keep:
            raise ParameterError("--keep adds to the labels, which --no-labels skips. Drop one.")
        if self.skip and self.per_person:
            raise ParameterError(
                "--per-person shapes the labels, which --no-labels skips. Drop one."
            )
