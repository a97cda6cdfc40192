"""The one form in which every route sees a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import polars as pl

from privclust.engines import Blocks
from privclust.schema.columns import Column, Columns, items_to_discover, to_discover
from privclust.schema.schema import Schema
from privclust.support.arrays import Floats, Ints
from privclust.tables.cells.numbers import Style
from privclust.tables.people.cohort import Step
from privclust.tables.people.levels import Levels
from privclust.tables.repeats.search import RepeatSearch


class Undiscovered(NamedTuple):
    levels: Blocks[Levels]
    declared: Callable[[Columns], "Table"]
    """The same table, once these columns have their levels."""


class People(NamedTuple):
    """For the holder alone, where each unit is a person."""

    total: int
    unnamed_rows: int
    lines: Callable[[Sequence[str], Blocks[pl.DataFrame]], Blocks[pl.DataFrame]]
    """From a header and a line for each input row, a line for each person: see `person_lines`."""


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    """The columns in use, in order, with what the schema declares about each."""

    blocks: Blocks[Floats]
    """float64 arrays of (rows, columns), in input order. A missing or unreadable cell is NaN.

    A category is its place in the declared list. With `person`, each row is one person, and the
    order means nothing. With `rows_per_person` too, they are the rows that were kept.
    """

    inferred: tuple[str, ...] = ()
    """Each choice of layout or column kind that came from the data. The guarantee lists them."""

    notices: tuple[str, ...] = ()
    """Sentences for the holder alone. They may hold exact facts, so they are never released."""

    input_sizes: Sequence[int] = ()
    """For a table read from files, the exact number of input rows in each block. Confidential."""

    style: Style | None = None
    """The marks by which text was read as numbers, if any was."""

    person: str | None = None
    """The column that said which rows are one person's."""

    label_by_person: Callable[[Callable[[Floats], Ints]], Blocks[Ints]] | None = None
    """How `row_labels` finds its way from people back to their rows."""

    tied_blocks: Blocks[Floats] | None = None
    """`blocks`, where a person's level also has their tied levels packed into its fraction."""

    schema: Schema = field(default_factory=Schema)
    """What else was declared. Its `columns` and `person` give way to those above."""

    undiscovered: Undiscovered | None = None
    """For the columns whose levels are yet to be found."""

    people: People | None = None

    cohort: Sequence[Step] = ()

    repeats: RepeatSearch | None = None
    """Where the columns have names and no unit is stated."""

    @property
    def units(self) -> int:
        """How many people, or else rows, were read from files. Confidential."""
        return self.people.total if self.people else sum(self.input_sizes)

    def with_levels(self, columns: Columns) -> "Table":
        """The table, once these columns have the levels that were discovered."""
        table = self.undiscovered.declared(columns) if self.undiscovered else self
        left = self.undiscovered if to_discover(columns) or items_to_discover(columns) else None
        return replace(table, columns=dict(columns), undiscovered=left)

    def row_labels(self, label: Callable[[Floats], Ints]) -> Blocks[Ints]:
        """A label for each input row, in the input's blocks, from `label` on blocks as read.

        With `person`, a row has its person's label, or -1 if it names nobody. With
        `rows_per_person`, every row is labelled by its own values.
        """
        return (self.label_by_person or self.blocks.map)(label)
